"""Skeleton pixels with their widths, found tile by tile as if on the whole mask."""

import numpy as np
from numpy.typing import NDArray

from lithoscope.cracks.thinning import thin
from lithoscope.cracks.widths import widths
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import ROW

# `width` is NaN where it was not measured. `angle` is the line's direction in pixel space.
POINT = np.dtype([("key", "i8"), ("radius", "f4"), ("width", "f4"), ("angle", "f4")])
Points = NDArray[np.void]
NO_POINTS: Points = np.empty(0, POINT)

# Context on each side of a skeleton pixel, which bounds a crack's half width.
HALO = 64
DIRECTION_RADIUS = 5
WIDTH_EVERY = 2


def skeleton_points(
    mask: NDArray[np.bool_], grey: NDArray[np.uint8], box: Box, wanted: Box
) -> Points:
    """The skeleton of a mask that covers `box`, inside `wanted`."""
    rows, columns, radius = thin(mask, HALO)
    skeleton = np.zeros(np.add(mask.shape, 2 * DIRECTION_RADIUS), bool)
    skeleton[rows + DIRECTION_RADIUS, columns + DIRECTION_RADIUS] = True
    x, y = columns + box.left, rows + box.top
    kept = (x >= wanted.left) & (x < wanted.right) & (y >= wanted.top) & (y < wanted.bottom)
    rows, columns, radius, x, y = rows[kept], columns[kept], radius[kept], x[kept], y[kept]
    angle = _directions(skeleton, rows, columns)
    points = np.empty(len(rows), POINT)
    points["key"], points["radius"], points["angle"] = y * ROW + x, radius, angle
    points["width"] = np.nan
    chosen = np.where(np.abs(angle) < np.pi / 4, x, y) % WIDTH_EVERY == 0
    if chosen.any():
        places = (values[chosen].astype(np.float32) for values in (columns, rows, angle, radius))
        points["width"][chosen] = widths(grey, *places)
    return points


def _directions(
    padded: NDArray[np.bool_], rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> NDArray[np.float32]:
    """The principal axis of the skeleton around each of its pixels."""
    side = 2 * DIRECTION_RADIUS + 1
    around = np.lib.stride_tricks.sliding_window_view(padded, (side, side))[rows, columns]
    y, x = (np.indices((side, side), np.float32) - DIRECTION_RADIUS).reshape(2, -1)
    terms = np.stack([np.ones_like(x), x, y, x * x - y * y, 2 * x * y])
    present = around.reshape(-1, side * side).astype(np.float32)
    count, sx, sy, stretch, shear = np.einsum("np,tp->tn", present, terms)
    return np.arctan2(shear - 2 * sx * sy / count, stretch - (sx * sx - sy * sy) / count) / 2


class SeamlessSkeleton:
    """Takes tiles in reading order.

    It works a halo behind them, where the mask is final on every side, and so keeps only a strip
    of the tiles above and to the left. The result does not depend on where the seams fall.
    """

    def __init__(self, extent: Box) -> None:
        self._extent = extent
        self._above: dict[int, NDArray[np.uint8] | None] = {}
        self._beside: NDArray[np.uint8] | None = None

    def add(
        self, core: Box, mask: NDArray[np.bool_] | None, grey: NDArray[np.uint8] | None
    ) -> Points:
        """`grey` is None for a tile of nodata, and `mask` for one without cracks."""
        strip, extent = 2 * HALO, self._extent
        box = Box(core.left - strip, core.top - strip, core.right, core.bottom)
        above = self._above.get(core.left)
        beside = self._beside if core.left > extent.left else None
        planes = np.zeros((2, box.height, box.width), np.uint8)
        if above is not None:
            planes[:, :strip] = above
        if beside is not None:
            planes[:, :, :strip] = beside
        for plane, values in zip(planes, (mask, grey), strict=True):
            if values is not None:
                plane[strip:, strip:] = values
        self._above[core.left], self._beside = planes[:, -strip:].copy(), planes[:, :, -strip:]
        if not planes[0].any():
            return NO_POINTS
        wanted = Box(
            core.left - HALO,
            core.top - HALO,
            core.right - HALO * (core.right < extent.right),
            core.bottom - HALO * (core.bottom < extent.bottom),
        )
        inside = box.clipped(extent)
        whole_mask, whole_grey = (plane[inside.within(box)] for plane in planes)
        return skeleton_points(whole_mask.view(bool), whole_grey, inside, wanted)
