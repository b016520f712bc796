"""Ranking quality and speed on synthetic carvings, and the Yungang study's table of hashes."""

import argparse
from collections.abc import Callable
from pathlib import Path

import imagehash
import numpy as np
import synthetic_statues as carver
from benchmarking import LITHOSCOPE, best_time, command_cost, print_table, scratch
from PIL import Image, ImageEnhance, ImageFilter

from lithoscope.statues.hashes import BITS, HASHES
from lithoscope.statues.ranking import catalogue
from lithoscope.statues.sources import statues_in

CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "light": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "resize": lambda image: image.resize((image.width // 2, image.height // 3)),
    "contrast": lambda image: ImageEnhance.Contrast(image).enhance(1.5),
    "sharp": lambda image: ImageEnhance.Sharpness(image).enhance(4),
    "blur": lambda image: image.filter(ImageFilter.GaussianBlur(6)),
    "colour": lambda image: ImageEnhance.Color(image).enhance(2),
    "rotate": lambda image: image.rotate(45),
}


def hash_table() -> None:
    original = Image.fromarray(carver.sibling(carver.designs(256)[0], np.random.default_rng(0)))
    rows = [["Change", *HASHES]]
    for name, change in CHANGES.items():
        gaps = (one(original) - one(change(original)) for one in HASHES.values())
        rows.append([name, *(f"{100 - gap * 100 / BITS:.1f}" for gap in gaps)])
    print_table(rows)


def carve(folder: Path, count: int) -> None:
    """Each design has siblings of many sizes, and a fifth of them lack a third."""
    designs, random = carver.designs(96, 16, (-25, 0, 25)), np.random.default_rng(7)
    folder.mkdir()
    for number in range(count):
        design = number % len(designs)
        variation = carver.Variation(0.02, 6, 0.04, 45, 1.6, (random.random() < 0.2) / 3)
        picture = Image.fromarray(carver.sibling(designs[design], random, variation))
        side = int(random.integers(50, 200))
        picture.resize((side, side)).save(folder / f"{design}_{number}.jpg", quality=85)


def first_is_right(results: Path) -> str:
    rows = [line.split(",") for line in (results / "references.csv").read_text().splitlines()]
    right = [row[0].split("_")[0] == row[2].split("_")[0] for row in rows if row[1] == "1"]
    return f"{np.mean(right):.1%}"


def beside_imagehash(folder: Path) -> None:
    def theirs() -> None:
        hashes = [imagehash.phash(Image.open(path)) for path in sorted(folder.iterdir())]
        [
            [100 - (one - other) * 100 / BITS for other in hashes[:at]]
            for at, one in enumerate(hashes)
        ]

    def ours() -> None:
        found = catalogue(statues_in(folder), "phash", "never", mirror=False, outlined=False)
        found.scores(*[np.arange(len(found.statues))] * 2)

    one, other = best_time(ours, 2), best_time(theirs, 1)
    figures = [f"{one:.1f} s", f"{other:.1f} s", f"{other / one:.1f}×"]
    print_table([["All pairs by pHash", "A loop over imagehash", "Ratio"], figures])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=4000)
    count = parser.parse_args().count
    hash_table()
    with scratch() as name:
        photos, results = Path(name) / "photos", Path(name) / "results"
        carve(photos, count)
        rows = [["Method", "First is a sibling", f"{count:,} pictures"]]
        for method in ("fused", "phash", "phash-mean") if count <= 10_000 else ("fused",):
            cost = command_cost(
                *LITHOSCOPE, "similarity", photos, "-o", results, "--method", method
            )
            rows.append([method, first_is_right(results), str(cost)])
        print_table(rows)
        if count <= 10_000:
            beside_imagehash(photos)


if __name__ == "__main__":
    main()
