"""Training examples: square crops with a yes, no or unknown for every class and pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

NO = 0
YES = 1
UNKNOWN = 255  # The loss is masked here.

Pixels = NDArray[np.uint8]
Plane = Pixels | int
"""One class's labels: an H x W array, or one value that holds for the whole picture."""


@dataclass(frozen=True)
class Crop:
    """`rgb` is H x W x 3 and `target` is classes x H x W, holding NO, YES or UNKNOWN."""

    rgb: Pixels
    target: Pixels


class Source(Protocol):
    """An endless supply of crops. `weight` is its share of a batch, relative to other sources."""

    @property
    def name(self) -> str: ...

    @property
    def weight(self) -> float: ...

    def draw(self, rng: np.random.Generator, size: int) -> Crop: ...


@dataclass(frozen=True)
class Example:
    """A whole picture with one plane of labels per class."""

    name: str
    rgb: Pixels
    planes: tuple[Plane, ...]

    @property
    def target(self) -> Pixels:
        """The planes as one classes x H x W array."""
        shape = self.rgb.shape[:2]
        return np.stack([np.broadcast_to(np.asarray(p, np.uint8), shape) for p in self.planes])

    @cached_property
    def damage_spots(self) -> list[NDArray[np.int32]]:
        """For each class that is present, an even sample of its pixels as (column, row)."""
        spots = []
        for plane in self.planes:
            if isinstance(plane, np.ndarray) and (found := np.flatnonzero(plane == YES)).size:
                rows, columns = np.divmod(found[:: 1 + found.size // 512], plane.shape[1])
                spots.append(np.stack([columns, rows], axis=1).astype(np.int32))
        return spots


@dataclass(frozen=True)
class PictureSource:
    """Crops from labelled pictures, at random scales, turns and flips.

    `scales` is the range of magnification, drawn log-uniformly. `on_damage` is the share of
    crops placed on a labelled defect, and `upright` the share that is never given a quarter turn.
    """

    name: str
    examples: Sequence[Example]
    weight: float = 1.0
    scales: tuple[float, float] = (0.5, 2.0)
    on_damage: float = 0.6
    upright: float = 0.5

    def draw(self, rng: np.random.Generator, size: int) -> Crop:
        example = self.examples[int(rng.integers(len(self.examples)))]
        extent = np.array(example.rgb.shape[1::-1])
        # Past this, a crop would be more mirror image than picture.
        smallest = max(self.scales[0], 0.7 * size / extent.min())
        scale = log_uniform(rng, smallest, max(smallest, self.scales[1]))
        half = np.minimum(size / scale, extent) / 2
        if example.damage_spots and rng.random() < self.on_damage:
            spots = example.damage_spots[rng.integers(len(example.damage_spots))]
            centre = spots[rng.integers(len(spots))] + rng.uniform(-0.7, 0.7, 2) * half
        else:
            centre = rng.uniform(0, extent)
        column, row = np.clip(centre, half, extent - half)
        degrees = rng.uniform(-20, 20) if rng.random() < 0.3 else 0.0
        crop = cut(example, (column, row), size, scale, degrees)
        quarters = 0 if rng.random() < self.upright else int(rng.integers(4))
        return turn(crop, quarters, mirrored=bool(rng.integers(2)))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def turn(crop: Crop, quarters: int, *, mirrored: bool) -> Crop:
    rgb, target = np.rot90(crop.rgb, quarters), np.rot90(crop.target, quarters, axes=(1, 2))
    if mirrored:
        rgb, target = rgb[:, ::-1], target[:, :, ::-1]
    return Crop(np.ascontiguousarray(rgb), np.ascontiguousarray(target))


def cut(
    example: Example, centre: tuple[float, float], size: int, scale: float, degrees: float = 0.0
) -> Crop:
    """The square around `centre` (column, row), magnified and rotated; mirrored past the edges."""
    angle = math.radians(degrees)
    side = math.ceil(size * (abs(math.cos(angle)) + abs(math.sin(angle))))
    span = max(1, round(side / scale))
    height, width = example.rgb.shape[:2]
    left, top = round(centre[0] - span / 2), round(centre[1] - span / 2)
    margins = [max(0, m) for m in (-top, top + span - height, -left, left + span - width)]
    rotation = cv2.getRotationMatrix2D(((side - 1) / 2, (side - 1) / 2), degrees, 1.0)
    rotation[:, 2] -= (side - size) / 2

    def window(image: Pixels) -> Pixels:
        inside = image[max(top, 0) : top + span, max(left, 0) : left + span]
        above, below, before, after = margins
        padded = cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REFLECT)
        return np.asarray(padded, np.uint8)

    def resample(image: Pixels) -> Pixels:
        method = cv2.INTER_AREA if span > side else cv2.INTER_LINEAR
        resized = cv2.resize(image, (side, side), interpolation=method)
        if degrees:
            resized = cv2.warpAffine(resized, rotation, (size, size), borderMode=cv2.BORDER_REFLECT)
        return np.asarray(resized, np.uint8)

    # A line one pixel wide covers only `scale` of a reduced pixel, and may be split over two.
    enough = 255 * (0.5 if scale >= 1 else 0.45 * scale)
    target = np.zeros((len(example.planes), size, size), np.uint8)
    for plane, out in zip(example.planes, target, strict=True):
        if not isinstance(plane, np.ndarray):
            out[:] = plane
            continue
        labels = window(plane)
        for value, threshold in ((UNKNOWN, 127), (YES, enough)):
            if (marked := labels == value).any():
                out[resample(marked.view(np.uint8) * np.uint8(255)) > threshold] = value
    return Crop(resample(window(example.rgb)), target)
