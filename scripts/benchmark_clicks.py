"""Clicks to an IoU of 0.8 on the spalls of the train split, for three ways to outline a patch.

The simulated surveyor zooms in on each spall and clicks the middle of the largest mistake.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from benchmarking import DATA, print_table
from numpy.typing import NDArray

from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.inference.careful import foundation_runtime
from lithoscope.inference.foundation import WINDOW
from lithoscope.inference.outliner import Click, Outliner
from lithoscope.inference.segmenter import Rgb, normalise
from lithoscope.packs.loading import load_pack

Mask = NDArray[np.bool_]
Answer = Callable[[Sequence[Click]], Mask]
GOAL, MOST_CLICKS, SMALLEST_PX = 0.8, 10, 2500


def grab_cut(rgb: Rgb) -> Answer:
    def answer(clicks: Sequence[Click]) -> Mask:
        zoom = 256 / max(rgb.shape)
        small = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        seeds = np.full(small.shape[:2], cv2.GC_PR_BGD, np.uint8)
        places = [(round(one.column * zoom), round(one.row * zoom)) for one in clicks]
        for place, one in zip(places, clicks, strict=True):
            cv2.circle(seeds, place, 30, (cv2.GC_PR_FGD if one.inside else cv2.GC_PR_BGD,), -1)
        for place, one in zip(places, clicks, strict=True):
            cv2.circle(seeds, place, 5, (cv2.GC_FGD if one.inside else cv2.GC_BGD,), -1)
        cv2.grabCut(small, seeds, (0, 0, 1, 1), np.zeros((1, 65)), np.zeros((1, 65)), 3, 1)
        return cv2.resize((seeds & 1).astype(np.float32), rgb.shape[1::-1]) > 0.5

    return answer


def features(rgb: Rgb) -> Answer:
    """Each place goes to the click, or the corner of the view, whose features it is nearest."""
    pack = load_pack()
    runtime, square = foundation_runtime(pack), cv2.resize(rgb, (2 * WINDOW,) * 2)
    quarters = [np.hsplit(half, 2) for half in np.vsplit(square, 2)]
    tokens = np.block(
        [
            [runtime.run(normalise([one], pack, WINDOW, WINDOW))[0] for one in row]
            for row in quarters
        ]
    )
    tokens -= tokens.mean(axis=(1, 2), keepdims=True)
    tokens /= np.linalg.norm(tokens, axis=0)
    height, width = rgb.shape[:2]
    corners = [Click(x, y, False) for x in (0, width - 1) for y in (0, height - 1)]

    def answer(clicks: Sequence[Click]) -> Mask:
        likeness: dict[bool, list[NDArray[np.float32]]] = {True: [], False: []}
        for one in (*clicks, *corners):
            token = tokens[:, one.row * 32 // height, one.column * 32 // width]
            likeness[one.inside].append(np.tensordot(token, tokens, 1))
        lead = np.max(likeness[True], axis=0) - np.max(likeness[False], axis=0)
        return cv2.resize(lead, (width, height)) > 0

    return answer


def spalls(data: Path) -> Iterator[tuple[Rgb, Mask]]:
    for picture in read_labelled_folder(data / "damage/concrete-spalling/train").pictures:
        masks, rgb = picture.read_labels().masks, picture.read_rgb()
        lost = np.any([masks[key] for key in masks if key != "colour_ff0000"], axis=0)
        count, pieces, stats, _ = cv2.connectedComponentsWithStats(lost.view(np.uint8))
        for piece in range(1, count):
            left, top, width, height, area = stats[piece]
            truth, margin = pieces == piece, max(width, height) // 2
            if area >= SMALLEST_PX and (truth & masks["colour_808080"]).sum() > area / 2:
                down = slice(max(0, top - margin), top + height + margin)
                across = slice(max(0, left - margin), left + width + margin)
                yield np.ascontiguousarray(rgb[down, across]), truth[down, across]


def clicks_needed(answer: Answer, truth: Mask, seconds: list[float]) -> int:
    found, clicks = np.zeros_like(truth), list[Click]()
    while len(clicks) < MOST_CLICKS:
        depths = [
            cv2.distanceTransform(np.pad(wrong, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
            for wrong in (found & ~truth, truth & ~found)
        ]
        inside, row, column = np.unravel_index(np.argmax(depths), (2, *truth.shape))
        clicks.append(Click(int(column), int(row), bool(inside)))
        started = time.perf_counter()
        found = answer(clicks)
        seconds.append(time.perf_counter() - started)
        if (found & truth).sum() >= GOAL * (found | truth).sum():
            return len(clicks)
    return MOST_CLICKS + 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    cases = list(spalls(parser.parse_args().data))
    methods: dict[str, Callable[[Rgb], Answer]] = {
        "SAM 2.1 tiny": lambda rgb: Outliner(rgb).mask,
        "The starter's features": features,
        "GrabCut": grab_cut,
    }
    table = [["Method", "Median clicks", "Within 3", "Within 10", "A view", "A click"]]
    for name, study in methods.items():
        needed, views, seconds = [], [], list[float]()
        for rgb, truth in cases:
            started = time.perf_counter()
            answer = study(rgb)
            views.append(time.perf_counter() - started)
            needed.append(clicks_needed(answer, truth, seconds))
        middle = statistics.median(needed)
        table.append(
            [
                name,
                f"{middle:g}" if middle <= MOST_CLICKS else f"over {MOST_CLICKS}",
                *(f"{sum(n <= most for n in needed)} of {len(cases)}" for most in (3, MOST_CLICKS)),
                f"{statistics.median(views):.1f} s",
                f"{1000 * statistics.median(seconds):.0f} ms",
            ]
        )
    print_table(table)


if __name__ == "__main__":
    main()
