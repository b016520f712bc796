"""How much area polygons share, for very many pairs at once.

Building each intersection is what makes an overlay slow, and a quantity needs only its area. That
is a sum over pairs of edges: the area between two edges, where one lies above the other, signed
by their directions and halved.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from lithoscope.imagery.layers import Geometries
from lithoscope.outlines.runs import Indices

Values = NDArray[Any]

# Larger shapes are cut up, so that a stain over a whole wall is not walked again for each brick.
MOST_VERTICES = 600
# Past this product of vertex counts, building the intersection is quicker than the sum.
MOST_EDGE_PAIRS = 20_000
BATCH_EDGE_PAIRS = 1_000_000
# Of the smaller polygon. Less than this is rounding, as between two that only touch.
NOTHING = 1e-7
# Off the middle, so that a cut does not run along a line of pixels.
CUT_AT = 0.4983


class Edges(NamedTuple):
    """Those that are not vertical, by part. `height` is at `left`. `sign` is the inside's side."""

    first: Indices
    left: Values
    right: Values
    height: Values
    slope: Values
    sign: Values


@dataclass(frozen=True)
class Parts:
    """Shapes of a bounded size. `owner` is the index of the shape that each was cut from."""

    shapes: Geometries
    owner: Indices

    @cached_property
    def bounds(self) -> Values:
        return shapely.bounds(self.shapes)

    @cached_property
    def area(self) -> Values:
        return shapely.area(self.shapes)

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)

    @cached_property
    def fills_bounds(self) -> NDArray[np.bool_]:
        return self.area >= np.prod(self.bounds[:, 2:] - self.bounds[:, :2], axis=1) * (1 - NOTHING)


class Shared(NamedTuple):
    """Pairs of parts that overlap, and by how much."""

    one: Indices
    other: Indices
    area: Values

    def where(self, chosen: NDArray[np.bool_]) -> "Shared":
        return Shared(*(column[chosen] for column in self))


def split(shapes: Geometries) -> Parts:
    """Valid polygons, or lines, cut in halves until each part is small."""
    owner = np.flatnonzero(~(shapely.is_missing(shapes) | shapely.is_empty(shapes)))
    shapes = shapes[owner]
    done: list[tuple[Geometries, Indices]] = []
    for _ in range(40):
        large = shapely.get_num_coordinates(shapes) > MOST_VERTICES
        done.append((shapes[~large], owner[~large]))
        shapes, owner = shapes[large], owner[large]
        if not len(shapes):
            break
        shapes, owner = _halves(shapes), np.tile(owner, 2)
        filled = ~shapely.is_empty(shapes)
        shapes, owner = shapes[filled], owner[filled]
    return Parts(*map(np.concatenate, zip(*done, (shapes, owner), strict=True)))


def _halves(shapes: Geometries) -> Geometries:
    bounds = shapely.bounds(shapes)
    sides = bounds[:, 2:] - bounds[:, :2]
    rows, axis = np.arange(len(shapes)), sides.argmax(axis=1)
    low = bounds + sides.max(axis=1, keepdims=True) * (-1, -1, 1, 1)
    high = low.copy()
    low[rows, axis + 2] = high[rows, axis] = bounds[rows, axis] + sides[rows, axis] * CUT_AT
    return shapely.intersection(np.tile(shapes, 2), shapely.box(*np.concatenate([low, high]).T))


def overlaps(ones: Parts, others: Parts) -> Shared:
    """Of parts with themselves, each pair is given once, with the later owner first."""
    one, other = others.tree.query(ones.shapes)
    if ones is others:
        later = ones.owner[one] > ones.owner[other]
        one, other = one[later], other[later]
    inner, outer = ones.bounds[one], others.bounds[other]
    apart = (np.maximum(inner, outer)[:, :2] >= np.minimum(inner, outer)[:, 2:]).any(axis=1)
    inside = others.fills_bounds[other] & within(inner, outer)
    around = ones.fills_bounds[one] & within(outer, inner)
    area = np.where(inside, ones.area[one], np.where(around, others.area[other], 0))
    cut = ~(apart | inside | around)
    area[cut] = shared_areas(ones.shapes, others.shapes, one[cut], other[cut])
    smaller = np.minimum(ones.area[one], others.area[other])
    real = area > NOTHING * smaller
    return Shared(one[real], other[real], np.minimum(area, smaller)[real])


def within(inner: Values, outer: Values) -> NDArray[np.bool_]:
    return np.all((inner[:, :2] >= outer[:, :2]) & (inner[:, 2:] <= outer[:, 2:]), axis=1)


def shared_areas(ones: Geometries, others: Geometries, one: Indices, other: Indices) -> Values:
    """The area of `intersection(ones[one], others[other])`."""
    area = np.zeros(len(one))
    work = shapely.get_num_coordinates(ones)[one] * shapely.get_num_coordinates(others)[other]
    slow = work > MOST_EDGE_PAIRS
    area[slow] = shapely.area(shapely.intersection(ones[one[slow]], others[other[slow]]))
    quick = np.flatnonzero(~slow)
    batch = np.cumsum(work[quick]) // BATCH_EDGE_PAIRS
    for pairs in np.split(quick, np.flatnonzero(np.diff(batch)) + 1) if len(quick) else ():
        used, at = np.unique(one[pairs], return_inverse=True)
        other_used, other_at = np.unique(other[pairs], return_inverse=True)
        area[pairs] = _edge_sums(_edges(ones[used]), _edges(others[other_used]), at, other_at)
    return area


def _edges(shapes: Geometries) -> Edges:
    xy, shape = shapely.get_coordinates(shapes, return_index=True)
    steps = np.hypot(*np.diff(xy, axis=0).T) * (np.diff(shape) == 0)
    # Taking shapes apart is slow. One whose vertices walk no further than its outline is one ring.
    lone = np.bincount(shape[1:], steps, len(shapes)) <= shapely.length(shapes) * (1 + 1e-12)
    lone &= shapely.get_type_id(shapes) != shapely.GeometryType.GEOMETRYCOLLECTION
    several = np.flatnonzero(~lone)
    polygons, whose = shapely.get_parts(shapes[several], return_index=True)
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    more, ring = shapely.get_coordinates(rings, return_index=True)
    xy = np.concatenate([xy[lone[shape]], more])
    ring = np.concatenate([shape[lone[shape]], ring + len(shapes)])
    owner = np.concatenate([np.arange(len(shapes)), several[whose[polygon]]])
    hole = np.concatenate([np.zeros(len(shapes), bool), np.diff(polygon, prepend=-1) == 0])

    x, y = xy.T
    start = np.flatnonzero((np.diff(ring) == 0) & (np.diff(x) != 0))
    start = start[np.argsort(owner[ring[start]], kind="stable")]
    ring, run = ring[start], x[start + 1] - x[start]
    level = np.zeros(len(owner))
    level[ring] = y[start]
    turning = np.bincount(ring, run * (y[start] + y[start + 1] - 2 * level[ring]), len(owner))
    sign = np.sign(run) * (np.sign(turning) * np.where(hole, -1, 1))[ring]
    left = start + (run < 0)
    first = np.searchsorted(owner[ring], np.arange(len(shapes) + 1))
    return Edges(
        first, x[left], x[start + (run > 0)], y[left], (y[start + 1] - y[start]) / run, sign
    )


def _each_edge(edges: Edges, shapes: Indices) -> tuple[Indices, Indices]:
    """For every edge of the listed shapes: the position in the list, and the edge."""
    counts = np.diff(edges.first)[shapes]
    position = np.repeat(np.arange(len(shapes)), counts)
    skipped = edges.first[shapes] - (np.cumsum(counts) - counts)
    return position, np.arange(len(position)) + skipped[position]


def _edge_sums(ones: Edges, others: Edges, one: Indices, other: Indices) -> Any:
    pair, e = _each_edge(ones, one)
    position, f = _each_edge(others, other[pair])
    e = e[position]
    left = np.maximum(ones.left[e], others.left[f])
    width = np.minimum(ones.right[e], others.right[f]) - left
    facing = np.flatnonzero(width > 0)
    e, f, left, width = e[facing], f[facing], left[facing], width[facing]
    gap = ones.height[e] - others.height[f]
    gap += ones.slope[e] * (left - ones.left[e]) - others.slope[f] * (left - others.left[f])
    last = gap + (ones.slope[e] - others.slope[f]) * width
    mean = np.abs(gap + last) / 2
    crossing = np.flatnonzero(gap * last < 0)
    gap, last = gap[crossing], last[crossing]
    mean[crossing] = (gap**2 + last**2) / (2 * np.abs(gap - last))
    signed = ones.sign[e] * others.sign[f] * width * mean
    return -np.bincount(pair[position[facing]], signed, len(one)) / 2


def repeats(parts: Parts, pairs: Shared) -> Parts:
    """What each part shares with its earlier neighbours, which a total must not count again."""
    order = np.argsort(pairs.one, kind="stable")
    later, start, counts = np.unique(pairs.one[order], return_index=True, return_counts=True)
    neighbours = parts.shapes[pairs.other[order]]
    earlier = neighbours[start]
    for count in np.unique(counts[counts > 1]):
        rows = np.flatnonzero(counts == count)
        earlier[rows] = shapely.union_all(neighbours[start[rows, None] + np.arange(count)], axis=1)
    shared = shapely.intersection(parts.shapes[later], earlier)
    filled = shapely.area(shared) > 0
    return Parts(shared[filled], parts.owner[later[filled]])
