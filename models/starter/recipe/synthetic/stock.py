"""The real pictures that synthetic scenes are made of."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from skimage.filters import threshold_otsu

from lithoscope.datasets.examples import Example, PictureSource, Pixels

from ..fields import Field, blur, field, lab, ramp, shrink
from .canvas import Canvas

PAINTS = (
    (225, 222, 212), (215, 200, 165), (200, 160, 95), (190, 120, 100), (150, 170, 185),
    (170, 170, 168), (200, 195, 185), (140, 60, 50), (70, 100, 130), (110, 140, 120),
)  # fmt: skip
MORTARS = ((190, 182, 168), (150, 145, 138), (175, 160, 135), (105, 100, 95), (210, 205, 198))


@dataclass(frozen=True)
class Stock:
    """`masonry` pictures carry their joints as a fourth band; cut-outs are RGBA."""

    masonry: PictureSource
    smooth: PictureSource
    other: PictureSource
    stone: PictureSource
    wood: PictureSource
    algae: PictureSource
    cracks: PictureSource
    spalls: Sequence[Pixels]
    plants: Sequence[Pixels]
    tags: Sequence[Pixels]
    course_heights: tuple[float, float] = (16, 120)

    def render(self, canvas: Canvas) -> Field:
        """Real sound plaster or concrete, usually in another colour."""
        rgb = field(self.smooth.draw(canvas.rng, canvas.size).rgb)
        if canvas.chance(0.25):
            return rgb
        return rgb * (canvas.colour_near(PAINTS, 0.04) / field(cv2.mean(rgb)[:3]))

    def grain(self, canvas: Canvas, source: PictureSource) -> Field:
        """The light and shade of a real surface, around 1, as H x W x 1."""
        grey = field(cv2.cvtColor(source.draw(canvas.rng, canvas.size).rgb, cv2.COLOR_RGB2GRAY))
        contrast = float(grey.std() / (grey.mean() + 1))
        gain = min(canvas.between(0.05, 0.2) / (contrast + 0.01), 2.5)
        return field(np.clip(1 + gain * (grey / (grey.mean() + 1) - 1), 0.3, 1.7))[..., None]


def with_joints(example: Example, relief: Pixels | None = None, *, clear: bool = False) -> Example:
    """The example with the depth of its joints as a fourth band, from relief or else colour.

    Joints that are only guessed get under half the depth: enough to steer a crack, but no shadow
    is drawn in them. `clear` vouches for the guess.
    """
    colour = blur(lab(example.rgb), 1.5)
    if relief is not None:
        joints = _grooves(field(relief), straight=False)
    elif (mortar := _mortar(colour[..., 1])) is not None:
        joints = mortar
    else:
        # Mortar is less red than brick; on other walls the joints are the dark lines.
        surface = colour[..., 1] if colour[..., 1].mean() > 5 else colour[..., 0]
        joints = _grooves(surface, straight=True) * (1 if clear else 0.45)
    band = (255 * joints).astype(np.uint8)
    return Example(example.name, np.dstack([example.rgb, band]), example.planes)


def _grooves(surface: Field, *, straight: bool) -> Field:
    depth = cv2.morphologyEx(surface, cv2.MORPH_BLACKHAT, np.ones((27, 27), np.uint8))
    if straight:
        runs = [np.ones(shape, np.uint8) for shape in ((1, 25), (19, 1))]
        depth = np.maximum(*(cv2.morphologyEx(depth, cv2.MORPH_OPEN, run) for run in runs))
    low, high = np.quantile(depth[::2, ::2], [0.62, 0.84])
    return ramp(depth, low, high + 0.01)


def _mortar(redness: Field) -> Field | None:
    """Where grey mortar is, if it forms one thin network between plainly red bricks."""
    level = float(threshold_otsu(redness))
    grey = redness < level
    distinct = redness[~grey].mean() - redness[grey].mean() > 3 * redness[~grey].std()
    areas = cv2.connectedComponentsWithStats(grey.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    thin = shrink(grey, 14).mean() < 0.002
    if distinct and thin and 0.1 < grey.mean() < 0.4 and areas.max() > 0.6 * areas.sum():
        return 1 - ramp(redness, level - 2, level + 2)
    return None


def cut_outs(rgb: Pixels, alpha: Pixels, smallest: int, gap: int = 3) -> list[Pixels]:
    """Each separate thing in `alpha` that the picture's edge does not cut, as RGBA."""
    joined = cv2.dilate((alpha > 127).astype(np.uint8), np.ones((gap, gap), np.uint8))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(joined)
    found = []
    for label, (left, top, width, height, area) in enumerate(boxes[1:], start=1):
        box = np.s_[top : top + height, left : left + width]
        whole = left and top and left + width < rgb.shape[1] and top + height < len(rgb)
        if whole and area >= smallest:
            found.append(np.dstack([rgb[box], alpha[box] * (labels[box] == label)]))
    return found


def place(
    canvas: Canvas,
    pieces: Sequence[Pixels],
    length: float,
    centre: np.ndarray,
    degrees: float = 180,
) -> tuple[Field, Field]:
    """Colour and alpha of a random cut-out, `length` pixels long and turned by up to `degrees`."""
    piece = pieces[int(canvas.rng.integers(len(pieces)))]
    scale = min(length / max(piece.shape[:2]), 2.5)
    shape = [max(2, round(side * scale)) for side in piece.shape[1::-1]]
    scaled = cv2.resize(piece, shape, interpolation=cv2.INTER_AREA if scale < 1 else 1)
    middle = np.array(shape) / 2
    move = cv2.getRotationMatrix2D(middle.tolist(), canvas.rng.uniform(-degrees, degrees), 1)
    move[:, 2] += centre - middle
    placed = cv2.warpAffine(scaled, move, (canvas.size, canvas.size))
    return field(placed[..., :3]), field(placed[..., 3]) / 255
