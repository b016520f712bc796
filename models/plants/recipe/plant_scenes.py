"""The plant detector's pictures: real weeds on soil, and synthetic scenes of plants on real walls.

Everything here is at the network's own scale, half that of the photos.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.datasets.examples import Pixels, log_uniform
from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.datasets.pictures import LabelledPicture, Split
from lithoscope.detectors.foregrounds import lay_over
from lithoscope.detectors.pictures import BoxedPicture, boxed, boxes_of

KEY = "plant"
REDUCTION = 2
SIDE = 288
WEEDS_SHARE = 0.25
BARE_SHARE = 0.15
PLANT_SIDES = (18, 170)
# The starter, whose encoder this detector starts from, never saw these walls either.
HELD_OUT_WALLS = {
    "val": (
        "castle_brick_07", "clay_roof_tiles_03", "damaged_plaster", "medieval_blocks_03",
        "plastered_wall", "rock_wall_04", "wooden_garage_door",
    ),
    "test": (
        "black_painted_planks", "medieval_red_brick", "plaster_brick_01", "plastered_wall_03",
        "red_brick_plaster_patch_02", "rock_wall_16", "roof_3", "roof_slates_03",
        "rough_block_wall", "rough_plaster_brick", "scuffed_cement", "whitewashed_brick",
    ),
}  # fmt: skip
# Field photos with no plant marked, and the most to take from each set.
PHOTO_SETS = {"concrete-spalling": 24, "crack-seg": 30, "dais-masonry": 40, "graffiti": 230}
LEAF_GREENNESS = 0.09
GREENS = ((60, 130, 70), (90, 120, 50), (40, 90, 60), (120, 170, 90), (70, 150, 130))

Alpha = NDArray[np.float32]


def read_set(data: Path, name: str, split: Split) -> Sequence[LabelledPicture]:
    folder = data / "damage" / name
    return read_labelled_folder(folder).in_split(split) if (folder / split).is_dir() else ()


def read_weeds(data: Path, split: Split) -> list[BoxedPicture]:
    """At full size. The set's crops and weeds are both plants."""
    labelled = read_labelled_folder(data / "damage" / "weeds")
    labelled = labelled.renamed(dict.fromkeys(labelled.classes, KEY))
    return [boxed(picture, [KEY]) for picture in labelled.in_split(split)]


def read_walls(data: Path, split: Split) -> list[Pixels]:
    """At full size. Moss and algae are on some, and are not plants here."""
    sides = {name: side for side, names in HELD_OUT_WALLS.items() for name in names}
    with (data / "walls" / "index.csv").open(encoding="utf-8", newline="") as index:
        files = [Path(row["file"]) for row in csv.DictReader(index) if KEY not in row["tags"]]
    return [
        cv2.imread(str(data / "walls" / file), cv2.IMREAD_COLOR_RGB)
        for file in files
        if sides.get(file.stem, "train") == split
    ]


def read_bare_photos(data: Path, split: Split) -> list[Pixels]:
    """At full size: those with nothing leaf-green outside their own labels, such as green paint."""
    photos = []
    for name, most in PHOTO_SETS.items():
        pictures = read_set(data, name, split)
        for picture in pictures[:: 1 + len(pictures) // (most + 1)]:
            green = greenness(rgb := picture.read_rgb()) > LEAF_GREENNESS
            if name == "graffiti":
                for left, top, right, bottom in boxes_of(picture, picture.classes)[0].astype(int):
                    green[top:bottom, left:right] = False
            if green.mean() < 0.001:
                photos.append(rgb)
    return photos


def read_facades(data: Path, split: Split) -> list[Pixels]:
    """The quarters of street views with no vegetation marked: windows, shutters and balconies."""
    quarters = []
    for picture in read_set(data, "facades", split):
        rgb, grown = picture.read_rgb(), picture.read_labels().masks["vegetation"]
        halves = [(slice(side // 2), slice(side // 2, side)) for side in grown.shape]
        quarters += [rgb[one] for one in product(*halves) if not grown[one].any()]
    return quarters


def greenness(rgb: Pixels) -> Alpha:
    red, green, blue = cv2.split(cv2.GaussianBlur(rgb, (0, 0), 1).astype(np.float32))
    return (2 * green - red - blue) / (red + green + blue + 60)


def leaves_of(picture: BoxedPicture) -> list[Pixels]:
    """As RGBA, the green in each box that the picture's edge does not cut."""
    alpha = np.clip((greenness(picture.rgb) - 0.06) / 0.04, 0, 1)
    rgba = np.dstack([picture.rgb, (255 * cv2.medianBlur(alpha, 5)).astype(np.uint8)])
    pieces = [
        rgba[top:bottom, left:right]
        for left, top, right, bottom in picture.corners.astype(int)
        if min(left, top, rgba.shape[1] - right, len(rgba) - bottom) > 3
    ]
    return [one for one in pieces if min(one.shape[:2]) > 50 and _is_one_plant(one[..., 3])]


def _is_one_plant(alpha: Pixels) -> bool:
    """Not a row of seedlings, and not foliage that its box cuts square."""
    rim = np.concatenate([alpha[0], alpha[-1], alpha[:, 0], alpha[:, -1]])
    joined = cv2.dilate((alpha > 127).view(np.uint8), np.ones((7, 7), np.uint8))
    areas = cv2.connectedComponentsWithStats(joined)[2][1:, cv2.CC_STAT_AREA]
    return bool(alpha.mean() > 30 and rim.mean() < 90 and areas.max() > 0.75 * areas.sum())


def picture_of(rgb: Pixels, corners: Sequence[Sequence[int]] = ()) -> BoxedPicture:
    boxes = np.array(corners, np.float32).reshape(-1, 4)
    return BoxedPicture(rgb, boxes, np.zeros(len(boxes), np.intp), np.ones(1, np.bool_))


@dataclass(frozen=True)
class Scenes:
    """As many pictures as anyone asks for, each made from its number."""

    weeds: Sequence[BoxedPicture]
    walls: Sequence[Pixels]
    photos: Sequence[Pixels]
    plants: Sequence[Pixels]

    @classmethod
    def of(cls, data: Path, split: Split) -> "Scenes":
        weeds = read_weeds(data, split)
        plants = [piece for picture in weeds for piece in leaves_of(picture)]
        if split == "train":
            for path in sorted((data / "walls" / "cutouts").glob("grass*.png")):
                plants += [cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3]]] * 8
        photos = read_bare_photos(data, split) + read_facades(data, split)
        return cls(
            [picture.zoomed(1 / REDUCTION) for picture in weeds],
            [_fitted(rgb, 512) for rgb in read_walls(data, split)],
            [_fitted(rgb, 400) for rgb in photos],
            [_fitted(rgba, 160) for rgba in plants],
        )

    def __len__(self) -> int:
        return 2**31

    def __getitem__(self, index: int) -> BoxedPicture:
        rng = np.random.default_rng(index)
        if rng.random() < WEEDS_SHARE:
            return self.weeds[int(rng.integers(len(self.weeds)))]
        return self.scene(rng)

    def scene(self, rng: np.random.Generator) -> BoxedPicture:
        rgb = self._ground(rng)
        if rng.random() < 0.35:
            _paint_green(rgb, rng)
        boxes: list[list[int]] = []
        for _ in range(0 if rng.random() < BARE_SHARE else 1 + rng.poisson(2)):
            sprite = self._plant(rng)
            height, width = sprite.shape[:2]
            left, top = rng.integers([SIDE - width + 1, SIDE - height + 1]).tolist()
            box = [left, top, left + width, top + height]
            if any(_meet(box, other) for other in boxes):
                continue
            if rng.random() < 0.12:
                # A plant's shape in stone, so that a pasted edge is no sign of a plant.
                sprite[..., :3] = self._ground(rng)[:height, :width]
            else:
                boxes.append(box)
            _cast_shadow(rgb, sprite, left, top, rng)
            lay_over(rgb[top : top + height, left : left + width], sprite)
        return picture_of(cv2.GaussianBlur(rgb, (3, 3), rng.uniform(0.2, 0.55)), boxes)

    def _ground(self, rng: np.random.Generator) -> Pixels:
        kind = self.walls if rng.random() < 0.5 else self.photos
        rgb = kind[int(rng.integers(len(kind)))]
        span = round(min(rgb.shape[:2]) * rng.uniform(0.5, 1))
        top, left = rng.integers(np.array(rgb.shape[:2]) - span + 1)
        return cv2.resize(rgb[top : top + span, left : left + span], (SIDE, SIDE))

    def _plant(self, rng: np.random.Generator) -> Pixels:
        """One plant, or a clump of one kind like a creeper, as RGBA that it fills."""
        side = round(log_uniform(rng, *PLANT_SIDES))
        count = 1 if rng.random() < 0.6 or side < 30 else int(log_uniform(rng, 3, 22))
        piece = _fitted(self.plants[int(rng.integers(len(self.plants)))], side / count**0.3)
        spread = np.array([side - max(piece.shape[:2]), side - max(piece.shape[:2])]) / 4
        spread *= rng.uniform(0.5, 1.2, 2)
        canvas = np.zeros((side * 3 // 2, side * 3 // 2, 4), np.uint8)
        middle = np.array(piece.shape[1::-1]) / 2
        for _ in range(count):
            move = cv2.getRotationMatrix2D(middle.tolist(), rng.uniform(-70, 70), 1)
            move[:, 2] += len(canvas) / 2 - middle + spread * rng.normal(size=2).clip(-2, 2)
            shoot = cv2.warpAffine(piece, move, canvas.shape[:2])
            shoot = cv2.multiply(shoot, (*[rng.uniform(0.65, 1.15)] * 3, 1))
            np.copyto(canvas, shoot, where=shoot[..., 3:] > 0.8 * canvas[..., 3:])
        left, top, width, height = cv2.boundingRect((canvas[..., 3] > 127).view(np.uint8))
        if min(width, height) < 6:
            return self._plant(rng)
        tint = rng.normal(1, 0.08, 3) * (1, 1, rng.uniform(0.5, 1)) * rng.uniform(0.5, 1.15)
        return cv2.multiply(canvas[top : top + height, left : left + width], (*tint, 1))


def _fitted(image: Pixels, longest: float) -> Pixels:
    zoom = longest / max(image.shape[:2])
    size = [max(2, round(side * zoom)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def _meet(one: Sequence[int], other: Sequence[int]) -> bool:
    return all(min(one[i + 2], other[i + 2]) > max(one[i], other[i]) for i in (0, 1))


def _cast_shadow(
    rgb: Pixels, sprite: Pixels, left: int, top: int, rng: np.random.Generator
) -> None:
    right, down = (rng.uniform((-1, 0), 1) * len(sprite) / 10).astype(int)
    ground = rgb[top + down :, max(0, left + right) :][: len(sprite), : sprite.shape[1]]
    shade = np.zeros((*ground.shape[:2], 4), np.uint8)
    alpha = cv2.blur(sprite[..., 3], (int(rng.integers(1, 6)),) * 2) * rng.uniform(0, 0.6)
    shade[..., 3] = alpha[: len(ground), : ground.shape[1]]
    lay_over(ground, shade)


def _paint_green(rgb: Pixels, rng: np.random.Generator) -> None:
    """A film of algae, a painted panel or a sprayed line: green, and no plant."""
    alpha = np.zeros((SIDE, SIDE), np.uint8)
    if (kind := rng.integers(3)) == 0:
        grids = (rng.standard_normal((n, n), np.float32) / n**0.6 for n in (4, 12, 48))
        blotches = sum(cv2.resize(one, alpha.shape, interpolation=cv2.INTER_CUBIC) for one in grids)
        alpha = np.clip((blotches - rng.uniform(0, 0.5)) * 500, 0, 190).astype(np.uint8)
    elif kind == 1:
        start = rng.integers(-30, SIDE, 2)
        cv2.rectangle(alpha, start.tolist(), (start + rng.integers(20, 160, 2)).tolist(), 255, -1)
    else:
        knots = rng.uniform(0, SIDE, 2) + rng.normal(0, 35, (rng.integers(4, 12), 2))
        line = cv2.resize(knots, (2, 100), interpolation=cv2.INTER_CUBIC).astype(np.int32)
        cv2.polylines(alpha, [line], False, 230, int(rng.integers(2, 9)), cv2.LINE_AA)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    colour = rng.choice(GREENS) * rng.uniform(0.6, 1.3) / (grey.mean() + 1)
    lay_over(rgb, cv2.merge([*(cv2.convertScaleAbs(grey, alpha=one) for one in colour), alpha]))
