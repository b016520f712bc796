"""Skeleton pixels with their widths, found window by window as if on the whole mask."""

import numpy as np
from numpy.typing import NDArray

from lithoscope.cracks.shades import Shades
from lithoscope.cracks.thinning import thin
from lithoscope.cracks.widths import widths
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import ROW, Runs

# `width` is NaN where it was not measured. `angle` is the line's direction in pixel space.
POINT = np.dtype([("key", "i8"), ("radius", "f4"), ("width", "f4"), ("angle", "f4")])
Points = NDArray[np.void]
NO_POINTS: Points = np.empty(0, POINT)

# Context on each side of a skeleton pixel, which bounds a crack's half width.
HALO = 64
DIRECTION_RADIUS = 5
WIDTH_EVERY = 2
WINDOW = 1536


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


def skeleton_of(runs: Runs, shades: Shades, extent: Box) -> Points:
    """The points of whole cracks in reading order, which do not depend on where windows fall."""
    if not len(runs):
        return NO_POINTS
    left, top = int(runs.columns.min()), int(runs.rows[0])
    bounds = Box(left, top, int((runs.stop % ROW).max()), int(runs.rows[-1]) + 1)
    moved = Runs(runs.start - top * ROW - left, runs.stop - top * ROW - left, runs.weight)
    found = []
    for key in moved.cells(WINDOW).tolist():
        x, y = left + key % ROW * WINDOW, top + key // ROW * WINDOW
        core = Box(x, y, x + WINDOW, y + WINDOW).clipped(bounds)
        box = core.grown(HALO).clipped(extent)
        found.append(skeleton_points(runs.paint(box), shades.paint(box), box, core))
    points = np.concatenate(found)
    return points[np.argsort(points["key"], kind="stable")]
