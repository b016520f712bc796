"""A crack from its two ends: the cheapest path between them, where thin dark lines cost least."""

import math
from pathlib import Path

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from skimage.graph import route_through_array

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.cutouts import box_around, read_cutout
from lithoscope.imagery.orthophoto import open_orthophoto
from lithoscope.outlines.cutouts import outline_on_map

Pixel = tuple[int, int]

LONGEST_PX = 2500
MOST_PX = 9_000_000
# A crack strays from the straight line by up to this share of its length.
STRAY = 0.55
WIDEST_PX = 31
# The path is first found on a picture of about this size, and then refined along itself.
COARSE_PX = 120_000
SNAP_PX = 3
SOUND_COST = 100


def follow_crack(image: str, start: list[float], end: list[float]) -> str:
    with open_orthophoto(Path(image)) as opened:
        chord = shapely.LineString([start, end])
        length = opened.grid.to_pixels(chord).length
        if not 2 <= length <= LONGEST_PX:
            raise LithoscopeError(
                f"Click two ends from 2 to {LONGEST_PX:,} pixels apart. Follow a longer crack in "
                "stretches, which are joined."
            )
        margin = WIDEST_PX + min(round(STRAY * length), 400)
        cutout = read_cutout(opened, box_around(opened, chord, margin), MOST_PX)
    depth = line_depth(cutout.rgb) * cutout.valid
    path = cheapest_path(depth, cutout.pixel(*start), cutout.pixel(*end))
    return outline_on_map(cutout, crack_mask(depth, path)).wkb_hex


def line_depth(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """How much darker each pixel is than the wall on both sides of it."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    brush = np.ones((WIDEST_PX, WIDEST_PX), np.uint8)
    wall = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_CLOSE, brush)
    return cv2.GaussianBlur(cv2.subtract(wall, grey).astype(np.float32), (3, 3), 0.6)


def cheapest_path(depth: NDArray[np.float32], start: Pixel, end: Pixel) -> NDArray[np.intp]:
    """Its pixels as (row, column). The ends come as (column, row), and snap to the line."""
    ends = np.array([_deepest_near(depth, *one) for one in (start, end)])
    full = max(float(np.quantile(depth[::2, ::2], 0.995)), depth[*ends.T].max(), 1)
    cost = SOUND_COST ** (1 - np.minimum(depth / full, 1))
    step = math.ceil(math.sqrt(cost.size / COARSE_PX))
    if step > 1:
        cheapest = cv2.erode(cost, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
        corridor = np.zeros(cheapest.shape, np.uint8)
        corridor[*_route(cheapest, ends // step).T] = 1
        corridor = cv2.dilate(corridor, np.ones((7, 7), np.uint8))
        cost[corridor.repeat(step, 0).repeat(step, 1)[: len(cost), : cost.shape[1]] == 0] = -1
    return _route(cost, ends)


def _deepest_near(depth: NDArray[np.float32], column: int, row: int) -> Pixel:
    """A click that is on the line already stays where it is."""
    top, left = max(0, row - SNAP_PX), max(0, column - SNAP_PX)
    near = depth[top : row + SNAP_PX + 1, left : column + SNAP_PX + 1]
    deep = np.argwhere(near >= 0.8 * near.max()) + np.array([top, left])
    return tuple(deep[np.hypot(*(deep - (row, column)).T).argmin()])


def _route(cost: NDArray[np.floating], ends: NDArray[np.intp]) -> NDArray[np.intp]:
    """A negative cost bars a pixel."""
    return np.array(route_through_array(cost, *map(tuple, ends))[0])


def crack_mask(depth: NDArray[np.float32], path: NDArray[np.intp]) -> NDArray[np.bool_]:
    """The path, and the pixels beside it that are at least half as deep as it is there."""
    off_path = np.ones(depth.shape, np.uint8)
    off_path[*path.T] = 0
    distance, nearest = cv2.distanceTransformWithLabels(
        off_path, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    along = depth[*path.T]
    level = np.zeros(nearest.max() + 1, np.float32)
    level[nearest[*path.T]] = np.maximum(along, np.median(along)) / 2
    dark = (distance <= WIDEST_PX / 2) & (depth > level[nearest])
    _, pieces = cv2.connectedComponents((dark | (off_path == 0)).view(np.uint8))
    joined = pieces == pieces[*path[0]]
    # Joints and pits that touch the crack are dark too, and are cut off near its usual width.
    clearance = cv2.distanceTransform(joined.view(np.uint8), cv2.DIST_L2, 3)[*path.T]
    return joined & (distance <= 2 * np.quantile(clearance, 0.75))
