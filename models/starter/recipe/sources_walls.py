"""The sound and decayed wall textures, and which of them are held out."""

import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from lithoscope.datasets.examples import NO, Example, Pixels, Plane

from .regions import marked_planes

CLASSES = ("crack", "loss", "biological", "plant", "moisture", "deposit", "graffiti")

HELD_OUT_SOUND = (
    "black_painted_planks",
    "clay_roof_tiles_03",
    "medieval_blocks_03",
    "medieval_red_brick",
    "plastered_wall",
    "plastered_wall_03",
    "rock_wall_04",
    "rock_wall_16",
    "roof_slates_03",
    "scuffed_cement",
    "whitewashed_brick",
    "wooden_garage_door",
)
HELD_OUT_DECAYED = (
    "castle_brick_07",
    "damaged_plaster",
    "grassy_cobblestone",
    "plaster_brick_01",
    "red_brick_plaster_patch_02",
    "roof_3",
    "rough_block_wall",
    "rough_plaster_brick",
)
HELD_OUT = frozenset(HELD_OUT_SOUND + HELD_OUT_DECAYED)
LARGEST_SIDE = 1448


@dataclass(frozen=True)
class Wall:
    example: Example
    material: str
    tags: frozenset[str]
    relief: Pixels | None

    @property
    def sound(self) -> bool:
        return "sound" in self.tags


def example(name: str, rgb: Pixels, planes: dict[str, Plane], rest: int = NO) -> Example:
    """An example in the starter's class order; classes without a plane are `rest` all over."""
    return Example(name, rgb, tuple(planes.get(key, rest) for key in CLASSES))


def read_walls(data_dir: Path, *, held_out: bool) -> list[Wall]:
    """Either the held-out walls or all the others."""
    folder = data_dir / "walls"
    with (folder / "index.csv").open(encoding="utf-8", newline="") as index:
        rows = list(csv.DictReader(index))
    return [_wall(folder, row) for row in rows if (Path(row["file"]).stem in HELD_OUT) == held_out]


def _wall(folder: Path, row: dict[str, str]) -> Wall:
    side = min(int(row["pixels"]), LARGEST_SIDE)

    def read(column: str, mode: int) -> Pixels:
        image = np.asarray(cv2.imread(str(folder / row[column]), mode))
        return np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), np.uint8)

    name, rgb = Path(row["file"]).stem, read("file", cv2.IMREAD_COLOR_RGB)
    return Wall(
        example(name, rgb, {**marked_planes(name, rgb)}),
        row["material"],
        frozenset(row["tags"].replace("salt", "deposit").split(";")),
        read("relief", cv2.IMREAD_GRAYSCALE) if row["relief"] else None,
    )
