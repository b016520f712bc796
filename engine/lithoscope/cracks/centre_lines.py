"""Skeleton pixels become paths, without the spurs and loops that a ragged mask leaves."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from lithoscope.cracks.skeleton import Points
from lithoscope.outlines.runs import ROW, Indices

# In mask radii at the junction, plus pixels: a shorter branch is a bump in the outline.
SPUR = (2.0, 3.0)
# Likewise, a shorter second way between two junctions goes round a pinhole.
LOOP = (6.0, 8.0)
PRUNING_ROUNDS = 3
# Takes out the staircase of pixels, which makes a slanted line up to 8% too long.
STRAIGHTEN_PX = 1.0


@dataclass(frozen=True)
class Paths:
    """Lines through skeleton points. `point` lists them path by path, and `path` says whose."""

    lines: NDArray[np.object_]
    point: Indices
    path: Indices

    @property
    def ends(self) -> Indices:
        """Each path's first and last point."""
        first = np.flatnonzero(np.diff(self.path, prepend=-1))
        last = np.flatnonzero(np.diff(self.path, append=-1))
        return np.stack([self.point[first], self.point[last]], axis=1)


def centre_paths(points: Points, defect: Indices) -> Paths:
    """`points` are in reading order, and `defect` numbers the defect of each."""
    keys = points["key"]
    paths = _merged(shapely.linestrings(places(keys[_links(keys)])), keys)
    for _ in range(PRUNING_ROUNDS):
        keep = _worth_keeping(paths, points, defect)
        if keep.all():
            break
        paths = _merged(paths.lines[keep], keys)
    return paths


def straightened(paths: Paths, points: Points) -> NDArray[np.object_]:
    """The paths without their staircase, and with their free ends drawn out to the crack's tips.

    Thinning eats a mask's radius off each end, of which about half was the crack and half the
    excess of the mask.
    """
    lines = shapely.simplify(paths.lines, STRAIGHTEN_PX, preserve_topology=True)
    coordinates, path = shapely.get_coordinates(lines, return_index=True)
    ends = paths.ends
    free = np.bincount(ends.ravel(), minlength=len(points))[ends] == 1
    tips = (np.diff(path, prepend=-1), np.diff(path, append=-1))
    for side, (changes, inward) in enumerate(zip(tips, (1, -1), strict=True)):
        tip = np.flatnonzero(changes)[free[:, side]]
        outward = coordinates[tip] - coordinates[tip + inward]
        extra = 0.25 + points["radius"][ends[free[:, side], side]] / 2
        coordinates[tip] += outward * (extra / np.hypot(*outward.T))[:, None]
    return shapely.set_coordinates(lines, coordinates)


def places(keys: NDArray[np.int64]) -> NDArray[np.float64]:
    """The centres of pixels as (column, row)."""
    return np.stack([keys % ROW, keys // ROW], axis=-1, dtype=np.float64) + 0.5


def _links(keys: NDArray[np.int64]) -> Indices:
    """Pairs of neighbours, leaving out a diagonal where two straight steps already lead."""

    def neighbour(offset: int) -> Indices:
        index = np.searchsorted(keys, keys + offset).clip(max=len(keys) - 1)
        return np.where(keys[index] == keys + offset, index, -1)

    west, east, south = neighbour(-1), neighbour(1), neighbour(ROW)
    south_east = np.where((east < 0) & (south < 0), neighbour(ROW + 1), -1)
    south_west = np.where((west < 0) & (south < 0), neighbour(ROW - 1), -1)
    other = np.concatenate([east, south, south_east, south_west])
    pairs = np.stack([np.tile(np.arange(len(keys)), 4), other], axis=1)
    return pairs[other >= 0]


def _merged(lines: NDArray[np.object_], keys: NDArray[np.int64]) -> Paths:
    if len(lines):
        lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines)))
    coordinates, path = shapely.get_coordinates(lines, return_index=True)
    x, y = coordinates.astype(np.int64).T
    return Paths(lines, np.searchsorted(keys, y * ROW + x), path)


def _worth_keeping(paths: Paths, points: Points, defect: Indices) -> NDArray[np.bool_]:
    ends = np.sort(paths.ends, axis=1)
    degree = np.bincount(ends.ravel(), minlength=len(points))[ends]
    length = shapely.length(paths.lines)
    radius = points["radius"][ends].max(axis=1, initial=0)
    spur = (degree.min(axis=1) == 1) & (degree.max(axis=1) > 2)
    # A stubby crack is all spurs. Its two longest are the crack.
    spur &= _rank(defect[ends[:, 0]], -length) >= 2
    second_way = _rank(ends[:, 0] * len(points) + ends[:, 1], length) > 0
    second_way |= (ends[:, 0] == ends[:, 1]) & (degree[:, 0] > 2)
    short_spur = spur & (length < SPUR[0] * radius + SPUR[1])
    return ~(short_spur | (second_way & (length < LOOP[0] * radius + LOOP[1])))


def _rank(group: Indices, value: NDArray[np.float64]) -> Indices:
    """Each item's place within its group, from the lowest value up."""
    order = np.lexsort((value, group))
    rank = np.empty(len(order), np.intp)
    rank[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    return rank
