"""Scores against answers worked out another way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.spatial.distance import cdist
from scipy.stats.contingency import crosstab
from skimage.morphology import skeletonize

from labelled_files import patch
from lithoscope.scoring.comparison import Comparison, Pair
from lithoscope.scoring.counts import CentreLineCounts, PixelCounts

EVERYWHERE = patch(0, 0, 128, 96)
NOWHERE = ~EVERYWHERE


def test_two_boxes():
    counts = PixelCounts.of(patch(0, 0, 20, 10), patch(10, 0, 40, 10), patch(0, 0, 100, 10))
    assert (counts.iou, counts.precision, counts.recall) == approx((1 / 4, 1 / 2, 1 / 3))
    assert (counts.f1, counts.accuracy) == approx((0.4, 0.7))
    assert (counts.found_percent, counts.reference_percent) == (20, 30)


def test_nothing_against_nothing_has_no_score():
    assert PixelCounts.of(NOWHERE, NOWHERE).iou is None
    assert CentreLineCounts.of(NOWHERE, NOWHERE).f1 is None
    assert CentreLineCounts.of(NOWHERE, patch(0, 5, 50, 6)).f1 == 0


@pytest.mark.parametrize(("shift", "f1"), [(0, 1), (4, 1), (5, 0)])
def test_centre_lines_agree_up_to_the_tolerance(shift, f1):
    found = patch(10, 20 + shift, 110, 21 + shift)
    assert CentreLineCounts.of(found, patch(10, 20, 110, 21)).f1 == f1


def test_width_hardly_counts_for_centre_lines():
    assert CentreLineCounts.of(patch(10, 17, 110, 24), patch(10, 20, 110, 21)).f1 > 0.99


@given(arrays(bool, (2, 14, 17)), st.integers(0, 5))
def test_centre_line_counts_are_those_of_all_pairwise_distances(masks, tolerance):
    near = cdist(*(np.argwhere(skeletonize(mask)) for mask in masks)) <= tolerance
    expected = (near.shape[0], near.any(axis=1).sum(), near.shape[1], near.any(axis=0).sum())
    assert CentreLineCounts.of(*masks, tolerance=tolerance) == CentreLineCounts(*expected)


@pytest.mark.parametrize("seed", range(5))
def test_classes_that_never_overlap_give_the_usual_figures(seed):
    rng = np.random.default_rng(seed)
    reference = rng.choice(4, (30, 40), p=(0.7, 0.15, 0.1, 0.05))
    found = np.where(rng.random((30, 40)) < 0.4, rng.integers(0, 4, (30, 40)), reference)
    known = rng.random((30, 40)) < 0.9
    pairs = {name: Pair(found == n, reference == n, known) for n, name in enumerate("abc", 1)}
    scores = Comparison(pairs, frozenset(), 4).tally().scores("abc")
    matrix = crosstab(reference[known], found[known]).count
    right = matrix.diagonal()
    ious = right / (matrix.sum(axis=0) + matrix.sum(axis=1) - right)
    assert scores.confusion.pixels == matrix.tolist()
    assert (scores.miou, scores.miou_damage) == approx((ious.mean(), ious[1:].mean()))
    assert scores.macc == approx((right / matrix.sum(axis=1)).mean())
    assert scores.accuracy == approx(right.sum() / matrix.sum())


def test_classes_that_rightly_overlap_are_not_confused():
    crack, moss = patch(0, 0, 50, 2), patch(0, 0, 10, 10)
    pairs = {"crack": Pair(crack, crack, EVERYWHERE), "moss": Pair(NOWHERE, moss, EVERYWHERE)}
    scores = Comparison(pairs, frozenset(), 4).tally().scores(["crack", "moss"])
    assert scores.confusion.pixels[1:] == [[0, 100, 0], [100, 0, 0]]
