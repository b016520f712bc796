"""Ranking quality and speed on synthetic carvings, and the Yungang study's table of hashes."""

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
import imagehash
import numpy as np
import synthetic_statues as carver
from benchmarking import LITHOSCOPE, best_time, command_cost, print_table, scratch
from PIL import Image, ImageEnhance, ImageFilter

from lithoscope.statues.hashes import BITS, HASHES
from lithoscope.statues.ranking import Catalogue, catalogue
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


def plain_root_sift(folder: Path) -> str:
    """OpenCV's descriptors on a 3 × 3 grid of a 64 px picture: the method to beat."""
    paths, sift = sorted(folder.iterdir()), cv2.SIFT.create()
    grid = [cv2.KeyPoint(x, y, 4, 0) for x in (16, 32, 48) for y in (16, 32, 48)]
    pictures = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths)
    small = (cv2.resize(one, (64, 64), interpolation=cv2.INTER_AREA) for one in pictures)
    values = np.array([sift.compute(one, grid)[1] for one in small])
    roots = np.sqrt(values / (values.sum(axis=2, keepdims=True) + 1e-6)).reshape(len(paths), -1)
    likeness = roots @ roots.T
    np.fill_diagonal(likeness, 0)
    designs = np.array([path.stem.split("_")[0] for path in paths])
    return f"{np.mean(designs[likeness.argmax(axis=1)] == designs):.1%}"


def beside_imagehash(folder: Path) -> None:
    def their_hashes() -> list[imagehash.ImageHash]:
        return [imagehash.phash(Image.open(path)) for path in sorted(folder.iterdir())]

    def our_hashes() -> Catalogue:
        return catalogue(statues_in(folder), "phash", "never", mirror=False, outlined=False)

    hashes, found = their_hashes(), our_hashes()
    everyone = np.arange(len(hashes))
    ours = [best_time(our_hashes, 2), best_time(lambda: found.scores(everyone, everyone))]
    theirs = [
        best_time(their_hashes, 2),
        best_time(lambda: [[one - other for other in hashes] for one in hashes], 1),
    ]
    times = {
        "All pairs": (ours[1], theirs[1]),
        "With reading and hashing": (sum(ours), sum(theirs)),
    }
    rows = [[name, f"{a:.2f} s", f"{b:.1f} s", f"{b / a:.1f}×"] for name, (a, b) in times.items()]
    print_table([["pHash", "Ours", "A loop over imagehash", "Ratio"], *rows])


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
            print(f"Plain dense RootSIFT: {plain_root_sift(photos)}")
            beside_imagehash(photos)


if __name__ == "__main__":
    main()
