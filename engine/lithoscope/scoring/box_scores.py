"""Precision, recall, F1 and mAP of boxes, by COCO's rules but with no limit on their number."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lithoscope.scoring.box_pairs import UNPAIRED, Floats, Found, Labelled, Overlaps, share_in_crowd
from lithoscope.scoring.scores import BoxScores, mean, ratio

IOUS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Ranking:
    """One class's found boxes, surest first, with whether each is right at each of `IOUS`.

    A box that is not right and lies in a crowd is not `counted`. `threshold` is the score from
    which a box is shown to the user.
    """

    scores: Floats
    right: NDArray[np.bool_]
    counted: NDArray[np.bool_]
    true_count: int
    threshold: float

    def precision_by_recall(self, step: int = 0) -> Floats:
        """For each of `RECALLS`, the best precision with at least that recall, at IOUS[step]."""
        right = np.cumsum(self.right[self.counted[:, step], step])
        precision = np.append(right / np.arange(1, len(right) + 1), 0)
        best = np.maximum.accumulate(precision[::-1])[::-1]
        return best[np.searchsorted(right / max(1, self.true_count), RECALLS)]

    @cached_property
    def average_precisions(self) -> list[float]:
        steps = range(len(IOUS) if self.true_count else 0)
        return [float(self.precision_by_recall(step).mean()) for step in steps]

    def counts(self, threshold: Any) -> tuple[Any, Any]:
        """How many boxes reach a threshold, or each of several, and how many of those are right."""
        reach = np.searchsorted(-self.scores, np.negative(threshold), side="right")
        found, right = (np.append(0, np.cumsum(one[:, 0])) for one in (self.counted, self.right))
        return found[reach], right[reach]

    def f1(self, thresholds: Floats) -> Floats:
        found, right = self.counts(thresholds)
        return 2 * right / np.maximum(1, found + self.true_count)


def rank_boxes(
    found: Sequence[Found],
    true: Sequence[Labelled],
    thresholds: Sequence[float],
    crowds: Sequence[Labelled] = (),
) -> list[Ranking]:
    """`thresholds` has an entry for each class, and the others one for each picture.

    Give boxes down to a very low score: mAP counts them all, and precision, recall and F1 only
    those that reach their class's threshold.
    """
    right = [np.zeros((0, len(IOUS)), np.bool_)]
    for ours, theirs in zip(found, true, strict=True):
        pairs = Overlaps.of(ours, theirs)
        partners = [pairs.partners(pairs.same_label & (pairs.iou >= least)) for least in IOUS]
        right.append(np.column_stack(partners) != UNPAIRED)
    scores = np.concatenate([[], *(one.scores for one in found)])
    order = np.argsort(-scores, kind="stable")
    labels = np.concatenate([[], *(one.labels for one in found)])[order]
    true_labels = np.concatenate([[], *(one.labels for one in true)])
    shares = np.concatenate([*map(share_in_crowd, found, crowds)] or [np.zeros(len(scores))])
    scores, rights = scores[order], np.concatenate(right)[order]
    counted = rights | (shares[order, None] < IOUS)
    return [
        Ranking(
            scores[labels == label],
            rights[labels == label],
            counted[labels == label],
            int(np.count_nonzero(true_labels == label)),
            threshold,
        )
        for label, threshold in enumerate(thresholds)
    ]


def box_scores(rankings: Sequence[Ranking]) -> BoxScores:
    """Of one class, or of several: their boxes are pooled, and their mAP is the mean."""
    counts = [one.counts(one.threshold) for one in rankings]
    found, right = (sum(int(pair[side]) for pair in counts) for side in (0, 1))
    true = sum(one.true_count for one in rankings)
    present = [one.average_precisions for one in rankings if one.true_count]
    return BoxScores(
        precision=ratio(right, found),
        recall=ratio(right, true),
        f1=ratio(2 * right, found + true),
        map50=mean(values[0] for values in present),
        map50_95=mean(mean(values) for values in present),
        found=found,
        reference=true,
        right=right,
    )
