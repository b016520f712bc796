from types import SimpleNamespace

import numpy as np
import pytest
from faster_coco_eval import COCO, COCOeval_faster

from lithoscope.scoring.box_scores import box_scores, rank_boxes

CLASSES = 4


def boxes(corners, labels, scores=None):
    corners = np.array(corners, float).reshape(-1, 4)
    return SimpleNamespace(corners=corners, labels=np.array(labels, int), scores=np.array(scores))


def crowded_picture(rng):
    """Whole numbers and few scores, so that both tie. The last class is never true."""
    count = rng.integers(0, 40)
    starts = rng.integers(0, 40, (count, 2))
    corners = np.hstack([starts, starts + rng.integers(6, 20, (count, 2))])
    labels = rng.integers(0, CLASSES - 1, count)
    picks = rng.integers(0, max(1, count), rng.integers(0, 12 * count + 1))
    wrong = rng.random(len(picks)) < 0.2
    found = boxes(
        corners[picks] + rng.integers(-2, 3, (len(picks), 4)),
        np.where(wrong, rng.integers(0, CLASSES, len(picks)), labels[picks]),
        rng.integers(1, 30, len(picks)) / 30,
    )
    return found, boxes(corners, labels)


def crowds_on_picture(rng):
    starts = rng.integers(0, 30, (count := rng.integers(0, 4), 2))
    return boxes(np.hstack([starts, starts + 25]), rng.integers(0, CLASSES, count))


def coco_evaluation(found, true, crowds):
    def rows(pictures):
        for number, one in enumerate(pictures):
            for index, (x0, y0, x1, y1) in enumerate(one.corners.tolist()):
                row = {"image_id": number, "category_id": int(one.labels[index])}
                row["iscrowd"] = int(pictures is crowds)
                row |= {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0)}
                yield row | ({"score": one.scores[index]} if pictures is found else {})

    labelled = [*rows(true), *rows(crowds)]
    truth = COCO(
        {
            "images": [{"id": number} for number in range(len(true))],
            "categories": [{"id": label} for label in range(CLASSES)],
            "annotations": [row | {"id": number} for number, row in enumerate(labelled, 1)],
        }
    )
    peer = COCOeval_faster(truth, truth.loadRes(list(rows(found))), "bbox")
    peer.params.maxDets = [1000]
    peer.evaluate()
    peer.accumulate()
    return peer.eval["precision"][..., 0, 0], peer.eval["recall"][..., 0, 0]


@pytest.mark.parametrize("seed", range(20))
def test_scores_equal_a_coco_evaluators(seed):
    rng = np.random.default_rng(seed)
    found, true = zip(*(crowded_picture(rng) for _ in range(5)), strict=True)
    crowds = [crowds_on_picture(rng) for _ in found] if seed % 2 else []
    precision, recall = coco_evaluation(found, true, crowds)
    rankings = rank_boxes(found, true, [0] * CLASSES, crowds)
    for label, ranking in enumerate(rankings[:-1]):
        scores = box_scores([ranking])
        assert ranking.precision_by_recall() == pytest.approx(precision[0, :, label])
        assert scores.map50_95 == pytest.approx(precision[..., label].mean())
        assert scores.recall == pytest.approx(recall[0, label])
    assert box_scores(rankings[-1:]).map50 is None
    assert box_scores(rankings).map50 == pytest.approx(precision[0, :, :-1].mean())
    assert box_scores(rankings).map50_95 == pytest.approx(precision[..., :-1].mean())


def test_the_threshold_decides_precision_and_recall_but_not_map():
    true = boxes([[0, 0, 10, 10], [20, 0, 30, 10]], [0, 0])
    corners = [[0, 0, 10, 10], [0, 0, 10, 9], [20, 0, 30, 10]]
    (ranking,) = rank_boxes([boxes(corners, [0, 0, 0], [0.9, 0.6, 0.2])], [true], [0.6])
    scores = box_scores([ranking])
    assert (scores.precision, scores.recall, scores.f1) == (0.5, 0.5, 0.5)
    assert scores.map50 == pytest.approx((51 + 50 * 2 / 3) / 101)


def test_finding_nothing_scores_zero():
    scores = box_scores(rank_boxes([boxes([], [], [])], [boxes([0, 0, 5, 5], [0])], [0.5]))
    assert (scores.precision, scores.recall, scores.map50) == (None, 0, 0)
