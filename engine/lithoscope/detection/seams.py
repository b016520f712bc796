"""Boxes from overlapping tiles become one box for each object.

Two tiles share a strip, and an object there is seen by both. Their boxes are paired by how well
they agree inside that strip, which also holds for an object far larger than it. Each box takes
one partner from each neighbouring tile, so neighbours stay apart, and so does a small object
inside a large one's box. Only boxes that touch are compared.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from lithoscope.detection.boxes import (
    NO_BOXES,
    Boxes,
    Corners,
    areas,
    bounds_by,
    centres,
    concatenated,
    shared,
)
from lithoscope.inference.tiling import Tile
from lithoscope.outlines.runs import Indices, connect

Flags = NDArray[np.bool_]

# A box that ends this near to its window's edge, as a share of the margin, is cut off by it.
CUT_SHARE = 1 / 6
SAME_IOU = 0.4
# A cut box with this much of it inside another is a part of that one.
PART_SHARE = 0.6
# Two boxes that both cross the whole strip need only share this much, since the box of a slanting
# object is mostly empty.
CROSSING_SHARE = 0.05


class Merged(NamedTuple):
    """`owner` has, for each box that the tiles gave, its place in `boxes`, or -1."""

    boxes: Boxes
    owner: Indices


def merged(tiles: Sequence[Tile], found: Sequence[Boxes], family: NDArray[np.int64]) -> Merged:
    """`found` has each tile's boxes in the image's pixels. `family` numbers like labels."""
    boxes = concatenated(found)
    if not len(boxes):
        return Merged(NO_BOXES, np.empty(0, np.intp))
    tile = np.repeat(np.arange(len(tiles)), [len(one) for one in found])
    window, core = np.array(tiles, float)[tile].swapaxes(0, 1)
    margin = np.abs(window - core)
    cut = (margin > 0) & (np.abs(boxes.corners - window) <= np.maximum(CUT_SHARE * margin, 1))
    one, other = _touching(boxes.corners, 2 * core - window, tile, family[boxes.labels])
    joined = _same_object(boxes.corners, window, cut, tile, one, other)
    group = connect(len(boxes), one[joined], other[joined])

    count, is_cut = group.max() + 1, cut.any(axis=1)
    # An object's label and score are those of the tile that saw all of it, or else most of it.
    merit = np.where(is_cut, areas(boxes.corners), boxes.scores)
    order = np.lexsort((-merit, is_cut, group))
    best = order[np.searchsorted(group[order], np.arange(count))]
    counted = np.union1d(best, np.flatnonzero(is_cut))
    corners = bounds_by(group[counted], boxes.corners[counted], count)
    # What only the margin of a tile shows, and its neighbour's better view does not, is dropped.
    home, middle = bounds_by(group, core, count), centres(corners)
    kept = ((middle >= home[:, :2]) & (middle < home[:, 2:])).all(axis=1)
    whole = Boxes(corners, boxes.scores[best], boxes.labels[best])[kept]
    return Merged(whole, np.where(kept, np.cumsum(kept) - 1, -1)[group])


def _touching(
    corners: Corners, private: Corners, tile: Indices, family: NDArray[np.int64]
) -> tuple[Indices, Indices]:
    """Pairs of like boxes, of an earlier and a later tile. No other tile sees `private`."""
    exposed = np.flatnonzero((shared(corners, private) != corners).any(axis=1))
    shapes = shapely.box(*corners[exposed].T)
    one, other = exposed[shapely.STRtree(shapes).query(shapes)]
    wanted = (tile[one] < tile[other]) & (family[one] == family[other])
    return one[wanted], other[wanted]


def _same_object(
    corners: Corners, window: Corners, cut: Flags, tile: Indices, one: Indices, other: Indices
) -> Flags:
    strip = shared(window[one], window[other])
    sizes = [areas(shared(corners[side], strip)).clip(min=1e-9) for side in (one, other)]
    common = areas(shared(corners[one], corners[other]))
    iou = common / (sizes[0] + sizes[1] - common)
    # A side of the strip that is not a side of the other's window is where this tile stops.
    ends = [
        (cut[side] & (strip != window[facing])).any(axis=1)
        for side, facing in ((one, other), (other, one))
    ]
    parts = [end & (common >= PART_SHARE * size) for end, size in zip(ends, sizes, strict=True)]
    crossing = ends[0] & ends[1] & (common >= CROSSING_SHARE * np.minimum(*sizes))
    abreast = (window[one, :2] == window[other, :2]).any(axis=1)
    # Tiles that share only a corner leave larger objects to the two tiles between them.
    whole_iou = common / (areas(corners[one]) + areas(corners[other]) - common).clip(min=1e-9)
    fitting = (iou >= SAME_IOU) | parts[0] | parts[1] | crossing
    possible = np.flatnonzero(np.where(abreast, fitting, whole_iou >= SAME_IOU))
    possible = possible[np.lexsort((other[possible], one[possible], -iou[possible]))]

    # A box's slot is for its one partner in a given tile.
    count = tile.max() + 1
    slots = [(one * count + tile[other]).tolist(), (other * count + tile[one]).tolist()]
    joined, taken = np.zeros(len(one), bool), set[int]()
    for pair in possible.tolist():
        if slots[0][pair] not in taken and slots[1][pair] not in taken:
            joined[pair] = True
            taken.update((slots[0][pair], slots[1][pair]))
    # One tile may see two arms of what the next sees whole.
    for slot, part in zip(slots, parts, strict=True):
        for pair in possible[part[possible] & ~joined[possible]].tolist():
            if slot[pair] not in taken:
                joined[pair] = True
                taken.add(slot[pair])
    return joined
