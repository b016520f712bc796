"""Valid polygons along the edges of pixels, straight from runs.

Every run has a left side and a right side, each one pixel tall. On each grid line the ends of
those sides pair up from left to right, and so the sides link into rings.
"""

import numpy as np
import shapely
from numpy.typing import NDArray

from lithoscope.outlines.runs import ROW, Indices, Runs, components


def trace(runs: Runs, group: Indices, piece: Indices) -> NDArray[np.object_]:
    """One MultiPolygon in (column, row) for each group, with one polygon for each of its pieces."""
    if not len(runs):
        return np.empty(0, object)
    corners, ring = _corners(runs, group, piece)
    new_ring = _changes(ring)
    ring_runs = ring[new_ring] // 2
    new_piece = _changes(piece[ring_runs])
    new_group = _changes(group[ring_runs[new_piece]])
    # Each step copies the last, which one name lets go at once.
    shapes = shapely.linearrings(corners, indices=np.repeat(np.cumsum(new_ring) - 1, 2))
    shapes = shapely.polygons(shapes, indices=np.cumsum(new_piece) - 1)
    return shapely.multipolygons(shapes, indices=np.cumsum(new_group) - 1)


def _corners(runs: Runs, group: Indices, piece: Indices) -> tuple[NDArray[np.float64], Indices]:
    """The rings' corners in order, and for each pair of them its ring's first side."""
    sides = np.stack([runs.start, runs.stop], axis=1).ravel()
    following = _following(sides, piece)
    # Left sides are walked downwards and right sides upwards.
    right = np.arange(len(sides)) % 2
    x, y = sides % ROW, sides // ROW + 1 - right
    turns = x != x[following]
    ring, remaining = _cycles(following)
    # A piece's first run lies on its outer ring, which therefore sorts ahead of its holes.
    turning = np.flatnonzero(turns)
    owner = ring[turning] // 2
    turning = turning[np.lexsort((-remaining[turning], ring[turning], piece[owner], group[owner]))]
    corners = [x[turning], y[turning], x[following[turning]], y[turning]]
    return np.stack(corners, axis=1, dtype=float).reshape(-1, 2), ring[turning]


def outline_of(runs: Runs) -> shapely.MultiPolygon:
    """All of the pixels as one shape."""
    _, piece = components(runs)
    return trace(runs, piece * 0, piece)[0]


def _changes(values: Indices) -> NDArray[np.bool_]:
    return np.append(True, values[1:] != values[:-1])


def _following(sides: NDArray[np.int64], piece: Indices) -> Indices:
    """The side that comes after each side, going round its ring."""
    count = len(sides)
    ends = np.concatenate([sides, sides + ROW])
    order = np.argsort(ends, kind="stable")
    side = order % count
    # Where two pixels touch only at a corner, the outline parts them if they are separate
    # pieces, and passes between the two gaps if not. Either way no ring touches itself.
    tie = np.flatnonzero(ends[order[1:]] == ends[order[:-1]])
    first, second = side[tie], side[tie + 1]
    same_piece = piece[first // 2] == piece[second // 2]
    swap = tie[(first % 2 != second % 2) & ((first % 2 == 1) == same_piece)]
    order[swap], order[swap + 1] = order[swap + 1], order[swap]
    one, other = order[::2], order[1::2]
    leaves = (one >= count) == (one % 2 == 0)
    following = np.empty(count, np.intp)
    following[np.where(leaves, one, other) % count] = np.where(leaves, other, one) % count
    return following


def _cycles(following: Indices) -> tuple[Indices, Indices]:
    """For each member of a permutation, its cycle's lowest member and the steps to reach it."""
    lowest, steps = np.arange(len(following)), np.zeros(len(following), np.intp)
    stride = 1
    while (lower := lowest[following] < lowest).any():
        ahead = following[lower]
        lowest[lower], steps[lower] = lowest[ahead], steps[ahead] + stride
        following = following[following]
        stride *= 2
    return lowest, steps
