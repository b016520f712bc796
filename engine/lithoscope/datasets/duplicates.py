"""Find pictures that show the same ground: copies, crops, turned, mirrored or recoloured ones.

Corner features vote for a few candidates per picture, so time grows with the pictures and not
with their pairs. A candidate counts only if its fine texture matches once it is laid on top,
because two brick walls share plenty of corners.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from lithoscope.datasets.pictures import Rgb

SAME_GROUND = 0.45
"""Two shots of one crack are about 0.6 alike, and different walls about 0."""

_FEATURE_SIDE = 320
_FEATURES = 200
_REDUCTION = 0.4  # Texture is compared at this fraction of the size that features are found at.
_CANDIDATES = 3
_COMMON = 8
_LEAST_VOTES = 4
_LEAST_INLIERS = 8
_LEAST_OVERLAP = 0.25


@dataclass(frozen=True)
class _View:
    points: NDArray[np.float32]
    descriptors: NDArray[np.uint8]
    thumbnail: NDArray[np.uint8]


@dataclass(frozen=True)
class Fingerprint:
    plain: _View
    mirrored: _View


def fingerprint(rgb: Rgb) -> Fingerprint:
    scale = _FEATURE_SIDE / np.sqrt(rgb.shape[0] * rgb.shape[1])
    size = [max(64, round(side * scale)) for side in rgb.shape[1::-1]]
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    stretched = np.empty(grey.shape, np.uint8)
    cv2.normalize(grey, stretched, 0, 255, cv2.NORM_MINMAX)
    return Fingerprint(_view(stretched), _view(np.ascontiguousarray(stretched[:, ::-1])))


def _view(grey: NDArray[np.uint8]) -> _View:
    corners, descriptors = cv2.ORB.create(_FEATURES, nlevels=4).detectAndCompute(grey, None)
    thumbnail = cv2.resize(grey, None, fx=_REDUCTION, fy=_REDUCTION, interpolation=cv2.INTER_AREA)
    return _View(
        np.array([corner.pt for corner in corners], np.float32) * np.float32(_REDUCTION),
        np.asarray(descriptors if corners else np.empty((0, 32)), np.uint8),
        np.asarray(thumbnail, np.uint8),
    )


def near_duplicates(prints: Sequence[Fingerprint]) -> dict[tuple[int, int], float]:
    """Pairs of indices, the lower first, with their likeness: from `SAME_GROUND` to 1."""
    if len(prints) < 2:
        return {}
    views = [view for each in prints for view in (each.plain, each.mirrored)]
    compared = [
        (one, other, _likeness_in_place(prints[one].plain.thumbnail, prints[other].plain.thumbnail))
        for one, other in _alike_at_a_glance(prints)
    ] + [
        (one // 2, other // 2, _likeness_overlaid(views[one], views[other]))
        for one, other in _sharing_features(views)
    ]
    return {
        (min(one, other), max(one, other)): likeness
        for one, other, likeness in sorted(compared, key=lambda entry: entry[2])
        if likeness >= SAME_GROUND
    }


def _alike_at_a_glance(prints: Sequence[Fingerprint]) -> Iterator[tuple[int, int]]:
    """For plain walls, which have too few corners to vote with."""
    glances = np.array(
        [cv2.resize(each.plain.thumbnail, (4, 4), interpolation=cv2.INTER_AREA) for each in prints],
        np.float32,
    ).reshape(len(prints), -1)
    glances -= glances.mean(axis=1, keepdims=True)
    _, nearest = KDTree(glances).query(glances, min(len(prints), _CANDIDATES + 1), eps=1)
    for one, others in enumerate(np.asarray(nearest).tolist()):
        yield from ((one, other) for other in others if other != one)


def _sharing_features(views: Sequence[_View]) -> Iterator[tuple[int, int]]:
    """Each plain view, with the views whose descriptors most often share four bytes with its."""
    owners = np.repeat(np.arange(len(views)), [len(view.descriptors) for view in views])
    ballots = []
    for words in np.concatenate([view.descriptors for view in views]).view(np.uint32).T:
        order = np.argsort(words, kind="stable")
        _, repeats = np.unique(words[order], return_counts=True)
        # A plain edge looks the same in every picture, and says nothing.
        order = order[np.repeat(repeats <= _COMMON, repeats)]
        word, owner = words[order], owners[order]
        for step in range(1, _COMMON):
            same = (word[step:] == word[:-step]) & (owner[step:] // 2 != owner[:-step] // 2)
            first, second = owner[step:][same], owner[:-step][same]
            # Mirroring both views gives the same pair of pictures.
            for one, other in ((first, second), (second, first)):
                ballots.append((one & ~1) * len(views) + (other ^ (one & 1)))
    pairs, votes = np.unique(np.concatenate(ballots), return_counts=True)
    taken = np.zeros(len(views), int)
    for pair in pairs[np.argsort(-votes, kind="stable")][: np.sum(votes >= _LEAST_VOTES)].tolist():
        one, other = divmod(pair, len(views))
        taken[one] += 1
        if taken[one] <= _CANDIDATES:
            yield one, other


def _likeness_overlaid(one: _View, other: _View) -> float:
    if min(len(one.points), len(other.points)) < _LEAST_INLIERS:
        return 0.0
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    matches = [m for m in matcher.match(one.descriptors, other.descriptors) if m.distance < 64]
    if len(matches) < _LEAST_INLIERS:
        return 0.0
    start = one.points[[match.queryIdx for match in matches]]
    end = other.points[[match.trainIdx for match in matches]]
    motion, inliers = cv2.findHomography(start, end, cv2.USAC_FAST, 1.5, maxIters=300)
    if motion is None or inliers.sum() < _LEAST_INLIERS:
        return 0.0
    size = other.thumbnail.shape[::-1]
    laid = cv2.warpPerspective(one.thumbnail, motion, size, borderMode=cv2.BORDER_REFLECT)
    shared = cv2.warpPerspective(np.ones_like(one.thumbnail), motion, size) > 0
    if shared.mean() < _LEAST_OVERLAP:
        return 0.0
    return _correlation(np.asarray(laid, np.uint8), other.thumbnail, shared)


def _likeness_in_place(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> float:
    laid = np.asarray(cv2.resize(one, other.shape[::-1]), np.uint8)
    return _correlation(laid, other, np.ones(other.shape, np.bool_))


def _correlation(
    one: NDArray[np.uint8], other: NDArray[np.uint8], where: NDArray[np.bool_]
) -> float:
    """Of fine texture, evened out so that one strong edge, such as a frame, cannot decide."""

    def texture(grey: NDArray[np.uint8]) -> NDArray[np.float32]:
        values = grey.astype(np.float32)
        detail = cv2.GaussianBlur(values, (0, 0), 0.8) - cv2.GaussianBlur(values, (0, 0), 2.5)
        return np.asarray(np.tanh(detail / (np.median(np.abs(detail)) + 0.1)), np.float32)[where]

    first, second = texture(one), texture(other)
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))
