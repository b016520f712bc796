"""SIFT correspondences between two statues: a ratio test, then a geometric check."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lithoscope import progress
from lithoscope.statues.fused import Indices
from lithoscope.statues.pictures import Picture
from lithoscope.statues.windows import Floats

RATIO = 0.85
# Two carvings differ by the carver's hand, so a match may miss by this share of the picture.
SLACK = 0.025
# Fewer matches than this agree by chance.
LEAST_MATCHES = 7
# The number of verified matches that scores 50.
HALF_SCORE = 15


@dataclass(frozen=True)
class Keypoints:
    places: Floats
    descriptors: Floats
    side: int

    @classmethod
    def of(cls, picture: Picture, most: int) -> "Keypoints":
        grey = cv2.createCLAHE(2.0, (4, 4)).apply(picture.grey)
        usable = np.ones(grey.shape, bool) if picture.subject is None else picture.subject
        usable = usable if picture.damaged is None else usable & ~picture.damaged
        sift = cv2.SIFT.create(most, contrastThreshold=0.02)
        found, values = sift.detectAndCompute(grey, usable.view(np.uint8))
        if not found or picture.is_blank:
            return cls(np.empty((0, 2), np.float32), np.empty((0, 128), np.float32), 1)
        roots = np.sqrt(values / (values.sum(axis=1, keepdims=True) + 1e-6))
        return cls(np.array([one.pt for one in found], np.float32), roots, max(picture.size))


@dataclass(frozen=True)
class Matches:
    """Those that pass the ratio test. `motion` leads from B to A, or is None if too few agree."""

    in_a: Floats
    in_b: Floats
    ratios: Floats
    verified: Floats
    motion: Floats | None


def correspond(a: Keypoints, b: Keypoints) -> Matches:
    if len(a.places) < 2 or len(b.places) < 2:
        return Matches(a.places[:0], b.places[:0], np.empty(0), np.empty(0, bool), None)
    likeness = a.descriptors @ b.descriptors.T
    best = likeness.argmax(axis=1)
    second, first = np.sqrt(np.maximum(2 - 2 * np.partition(likeness, -2)[:, -2:], 0)).T
    ratios = first / (second + 1e-9)
    kept = np.flatnonzero(
        (ratios < RATIO) & (likeness.argmax(axis=0)[best] == np.arange(len(best)))
    )
    # SIFT gives one place several times, once for each of its directions.
    kept = kept[np.unique(a.places[kept].round(), axis=0, return_index=True)[1]]
    in_a, in_b = a.places[kept], b.places[best[kept]]
    motion, agreeing = None, np.zeros(len(kept), bool)
    if len(kept) >= LEAST_MATCHES:
        fitted, inliers = cv2.estimateAffinePartial2D(
            in_b, in_a, method=cv2.RANSAC, ransacReprojThreshold=SLACK * a.side
        )
        plausible = fitted is not None and 0.2 < np.hypot(*fitted[0, :2]) < 5
        if plausible and inliers.sum() >= LEAST_MATCHES:
            motion, agreeing = fitted, inliers.ravel() > 0
    return Matches(in_a, in_b, ratios[kept], agreeing, motion)


class SiftIndex:
    """Each statue is its keypoints, and those of its mirror image if that counts too."""

    def __init__(self, statues: Sequence[list[Keypoints]]) -> None:
        self._statues = statues

    def between(self, rows: Indices, columns: Indices) -> Floats:
        scores: dict[tuple[int, int], float] = {}
        table = np.empty((len(rows), len(columns)), np.float32)
        for down, row in enumerate(rows):
            for across, column in enumerate(columns):
                pair = (min(row, column), max(row, column))
                if pair not in scores:
                    ours, theirs = self._statues[pair[0]][0], self._statues[pair[1]]
                    count = max(correspond(ours, view).verified.sum() for view in theirs)
                    scores[pair] = 100 * count / (count + HALF_SCORE)
                table[down, across] = scores[pair]
            progress.advance((down + 1) / len(rows))
        return table
