"""Trains a detector on 160 small synthetic pictures of an easy object, and counts what it finds on
a large image. The objects are blue plaques on real walls, and the large image's walls are new."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from benchmarking import DATA, print_table, scratch

import lithoscope
from lithoscope.datasets.examples import Pixels
from lithoscope.detection.boxes import Boxes
from lithoscope.detection.loading import load_detector
from lithoscope.detection.pictures import picture_boxes
from lithoscope.packs.loading import load_pack
from lithoscope.scoring.box_scores import box_scores, rank_boxes

PICTURES = 160
SIDE = 256
CELL = 128
WALL = 1024


def set_plaques(rgb: Pixels, rng: np.random.Generator, share: float) -> list[list[int]]:
    """In that share of the cells. The cells' grid is shifted, so tile seams cut some plaques."""
    boxes = []
    shift = CELL // 3 if len(rgb) > SIDE else 0
    for row, column in np.ndindex(*((side - shift) // CELL for side in rgb.shape[:2])):
        if rng.random() < share:
            radii = rng.integers(12, 30, 2)
            centre = shift + CELL * np.array([column, row]) + rng.integers(radii, CELL - radii)
            colour = rng.integers((10, 50, 150), (60, 110, 230)).tolist()
            cv2.ellipse(rgb, centre.tolist(), radii.tolist(), 0, 0, 360, colour, -1, cv2.LINE_AA)
            boxes.append([*(centre - radii), *(centre + radii + 1)])
    return boxes


def write_pictures(folder: Path, walls: list[Pixels], rng: np.random.Generator) -> None:
    for kind in ("images", "labels"):
        (folder / kind).mkdir(parents=True)
    (folder / "classes.txt").write_text("plaque\n")
    for number in range(PICTURES):
        top, left = rng.integers(WALL - SIDE, size=2)
        rgb = walls[number % len(walls)][top : top + SIDE, left : left + SIDE].copy()
        boxes = np.reshape(set_plaques(rgb, rng, 0.5), (-1, 2, 2)) / SIDE
        rows = np.hstack([boxes.mean(axis=1), boxes[:, 1] - boxes[:, 0]])
        np.savetxt(folder / "labels" / f"{number}.txt", rows, "0 %.5f %.5f %.5f %.5f")
        cv2.imwrite(str(folder / "images" / f"{number}.jpg"), rgb[..., ::-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default="yolo11")
    parser.add_argument("--minutes", type=float, default=4)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--model", type=Path)
    given = parser.parse_args()
    rng = np.random.default_rng(0)
    walls = [
        cv2.resize(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), (WALL, WALL))
        for path in sorted((DATA / "walls" / "photos").iterdir())
    ]
    rng.shuffle(walls)
    large = np.vstack([np.hstack(walls[first : first + 4]) for first in (0, 4, 8)])
    corners = np.array(set_plaques(large, rng, 0.3), float)
    true = Boxes(corners, np.ones(len(corners)), np.zeros(len(corners), np.int64))
    with scratch() as name:
        folder = Path(name)
        write_pictures(folder / "pictures", walls[12:], rng)
        started = time.monotonic()
        result = lithoscope.train(folder / "pictures", output=folder / "pack", **vars(given))
        seconds = time.monotonic() - started
        found = picture_boxes(load_detector(load_pack(result.output), "cpu"), large)
    # A second box on an object counts as a false one.
    scores = box_scores(rank_boxes([found], [true], [0]))
    heading = ["Architecture", "Training", "Steps", "Objects", "Found", "False or repeated"]
    figures = [len(true), scores.right, scores.found - scores.right]
    print_table([heading, [given.arch, f"{seconds:.0f} s", *result.steps.values(), *figures]])


if __name__ == "__main__":
    main()
