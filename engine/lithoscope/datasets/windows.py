"""Cut pictures into parts that never overlap."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely

from lithoscope.inference.tiling import Box


def even_parts(box: Box, longest: int) -> list[Box]:
    """As few parts as possible, all of one size give or take a pixel, in reading order."""

    def spans(start: int, length: int) -> list[tuple[int, int]]:
        count = math.ceil(length / longest)
        return list(pairwise(start + length * step // count for step in range(count + 1)))

    return [
        Box(left, top, right, bottom)
        for top, bottom in spans(box.top, box.height)
        for left, right in spans(box.left, box.width)
    ]


def widened(box: Box, least: int, extent: Box) -> Box:
    """The box, grown to at least `least` a side and moved back inside the extent."""

    def span(low: int, high: int, start: int, stop: int) -> tuple[int, int]:
        length = min(max(high - low, least), stop - start)
        low = min(max((low + high - length) // 2, start), stop - length)
        return low, low + length

    box = box.clipped(extent)
    left, right = span(box.left, box.right, extent.left, extent.right)
    top, bottom = span(box.top, box.bottom, extent.top, extent.bottom)
    return Box(left, top, right, bottom)


def merged(boxes: Sequence[Box]) -> list[Box]:
    """Boxes that touch become the box around them, until none touch."""
    while True:
        clusters = shapely.get_parts(shapely.union_all(shapely.box(*np.transpose(boxes))))
        around = sorted({Box(*map(int, bounds)) for bounds in shapely.bounds(clusters)})
        if len(around) == len(boxes):
            return sorted(around, key=lambda box: (box.top, box.left))
        boxes = around
