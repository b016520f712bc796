"""The figures of the starter's card, through the same masks that `segment` makes."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lithoscope.datasets.examples import UNKNOWN, YES, Example
from lithoscope.inference.careful import CarefulSegmenter, OnnxJudge
from lithoscope.inference.loading import load_segmenter
from lithoscope.inference.segmenter import Segmenter
from lithoscope.inference.tiling import picture_masks
from lithoscope.packs.loading import load_pack
from lithoscope.scoring.counts import CentreLineCounts, PixelCounts, skeleton
from lithoscope.training.exams import in_parallel

from . import sources
from .sources_photos import read_set
from .sources_walls import CLASSES, Wall, read_walls
from .train import DATA

SCORED = {
    "crack-seg": ("crack",),
    "dais-masonry": ("crack",),
    "concrete-spalling": ("loss",),
    "tunnel": ("moisture", "deposit"),
    "graffiti": ("graffiti",),
    "weeds": ("plant",),
}
# A class counts as found on a wall, rightly or not, from this share of it.
FOUND_SHARE = 0.001


def score_set(segmenter: Segmenter, name: str, examples: Sequence[Example]) -> None:
    found = in_parallel(lambda one: picture_masks(segmenter, one.rgb), examples)
    for key in set(SCORED[name]) & set(segmenter.pack.keys):
        pixels, lines = PixelCounts(), CentreLineCounts()
        for example, masks in zip(examples, found, strict=True):
            labels, mask = example.target[CLASSES.index(key)], masks[segmenter.pack.keys.index(key)]
            truth, known = labels == YES, labels != UNKNOWN
            pixels += PixelCounts.of(mask, truth, known)
            if key == "crack":
                lines += CentreLineCounts.of_skeletons(skeleton(mask), skeleton(truth), known)
        counts = lines if key == "crack" else pixels
        score = f"F1 {lines.f1:.3f}" if key == "crack" else f"IoU {pixels.iou or 0:.3f}"
        rates = f"precision {counts.precision or 0:.2f}, recall {counts.recall or 0:.2f}"
        print(f"{name} ({len(examples)}), {key}: {score}, {rates}", flush=True)


def score_walls(segmenter: Segmenter, walls: Sequence[Wall]) -> None:
    keys = segmenter.pack.keys
    flagged, invented, present, missed = [], Counter[str](), 0, []
    found = in_parallel(lambda wall: picture_masks(segmenter, wall.example.rgb), walls)
    for wall, masks in zip(walls, found, strict=True):
        shown = {key for key, mask in zip(keys, masks, strict=True) if mask.mean() > FOUND_SHARE}
        if wall.sound:
            flagged.append(masks.any(axis=0).mean())
            invented.update(shown)
        else:
            present += len(wall.tags)
            missed += [f"{key} on {wall.example.name}" for key in sorted(wall.tags - shown)]
    print(
        f"Sound walls ({len(flagged)}): {np.mean(flagged):.2%} flagged, {max(flagged):.1%} at most"
    )
    print(f"  Walls on which a class is invented: {dict(invented)}")
    print(
        f"Kinds of decay found: {present - len(missed)} of {present}. Missed: {', '.join(missed)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path, nargs="?")
    parser.add_argument("--split", choices=("val", "test"), default="val")
    parser.add_argument("--mode", choices=("default", "fast", "everywhere"), default="default")
    parser.add_argument("--sets", nargs="*", default=[*SCORED, "walls"])
    parser.add_argument("--data", type=Path, default=DATA)
    given = parser.parse_args()
    pack = load_pack(given.pack)
    segmenter = load_segmenter(pack, "cpu", fast=given.mode != "default")
    if given.mode == "everywhere":
        segmenter = CarefulSegmenter(segmenter, OnnxJudge(pack), everywhere=True)
    held_out = sources.validation(given.data)
    for name in given.sets:
        if name == "walls":
            score_walls(segmenter, read_walls(given.data, held_out=True))
        elif given.split == "test":
            score_set(segmenter, name, read_set(given.data, name, "test"))
        elif name in held_out:
            score_set(segmenter, name, held_out[name])


if __name__ == "__main__":
    main()
