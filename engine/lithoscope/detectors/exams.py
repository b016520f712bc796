"""A pack's boxes on validation pictures, found as `detect` finds them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lithoscope.detection.detector import Detector
from lithoscope.detection.pictures import picture_boxes
from lithoscope.detectors.pictures import BoxedPicture
from lithoscope.inference.loading import load_runtime
from lithoscope.packs.manifest import Pack
from lithoscope.scoring.box_scores import Ranking, rank_boxes

LEAST_SCORE = 0.005
THRESHOLDS = np.linspace(0.05, 0.7, 66)
# Thresholds whose F1 is within this of the best are as good, as far as a few pictures can tell.
AS_GOOD = 0.02


def rankings(pack: Pack, pictures: Iterable[BoxedPicture]) -> list[Ranking]:
    """One for each class. The pictures are at the pack's scale."""
    detector = Detector(pack, load_runtime(replace(pack, network={}), "cpu"))
    found, true = [], []
    for picture in pictures:
        boxes = picture_boxes(detector, picture.rgb, LEAST_SCORE)
        found.append(boxes[picture.known[boxes.labels]])
        true.append(picture)
    return rank_boxes(found, true, [one.threshold for one in pack.classes])


def calibrated(ranking: Ranking) -> Ranking:
    """With the middle one of the best thresholds, which travels better than the very best."""
    if not ranking.right.any():
        return ranking
    f1 = ranking.f1(THRESHOLDS)
    if not f1.any():
        return ranking
    best = THRESHOLDS[f1 >= f1.max() * (1 - AS_GOOD)]
    return replace(ranking, threshold=round(float(best[len(best) // 2]), 2))


def with_thresholds(pack: Pack, ranked: Sequence[Ranking]) -> Pack:
    pairs = zip(pack.classes, ranked, strict=True)
    return replace(pack, classes=tuple(replace(one, threshold=r.threshold) for one, r in pairs))
