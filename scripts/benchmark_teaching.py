"""Teaches a pack ten pictures of the masonry set, which it should not have been trained on."""

import argparse
import shutil
import time
from pathlib import Path

import cv2
import numpy as np
from benchmark import walls
from benchmarking import DATA, print_table, scratch

import lithoscope
from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.inference.loading import load_segmenter
from lithoscope.inference.tiling import picture_masks
from lithoscope.packs.loading import load_pack
from lithoscope.scoring.counts import CentreLineCounts, skeleton


def crack_f1(pack: Path, folder: Path, fast: bool) -> str:
    segmenter, counts = load_segmenter(load_pack(pack), "cpu", fast), CentreLineCounts()
    for picture in read_labelled_folder(folder).pictures[:62]:
        found = picture_masks(segmenter, picture.read_rgb())[segmenter.pack.keys.index("crack")]
        truth = np.any(list(picture.read_labels().masks.values()), axis=0)
        counts += CentreLineCounts.of_skeletons(skeleton(found), skeleton(truth))
    return f"{counts.f1:.3f}"


def other_classes(pack: Path) -> np.ndarray:
    segmenter = load_segmenter(load_pack(pack), "cpu")
    photos = (cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in walls(sound=False)[::3])
    return np.array([picture_masks(segmenter, rgb[:512, :512])[1:] for rgb in photos])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path)
    parser.add_argument("--split", default="test")
    given = parser.parse_args()
    with scratch() as name:
        site, taught = Path(name, "site"), Path(name, "taught")
        for kind in ("images", "masks"):
            files = sorted((DATA / "damage/dais-masonry/train" / kind).iterdir())
            (site / kind).mkdir(parents=True)
            for file in files[:: len(files) // 10][:10]:
                shutil.copy(file, site / kind)
        (site / "classes.txt").write_text("crack")
        started = time.perf_counter()
        lithoscope.teach(site, model=given.pack, output=taught)
        print(f"Taught in {time.perf_counter() - started:.0f} s")
        rows = [["Crack F1", "Before", "After"]]
        for data, fast in (("dais-masonry", False), ("dais-masonry", True), ("crack-seg", False)):
            folder = DATA / "damage" / data / given.split
            scores = (crack_f1(pack, folder, fast) for pack in (given.pack, taught))
            rows.append([data + ", --fast" * fast, *scores])
        print_table(rows)
        before, after = other_classes(given.pack), other_classes(taught)
        kept = (before & after).sum() / (before | after).sum()
        print(f"The other classes have an IoU of {kept:.2f} with what they were")


if __name__ == "__main__":
    main()
