"""Courses from the foot of the wall, and positions from its left."""

import math

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import coo_array, csgraph

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.grid import Grid
from lithoscope.imagery.layers import Geometries

MOST_CELLS = 1_000_000
Numbers = NDArray[np.intp]


def number_units(shapes: Geometries) -> tuple[Numbers, Numbers]:
    """Shapes are on the map. Neighbours at one level form a course, even if it slopes."""
    left, bottom, right, top = shapely.bounds(shapes).T
    x, y, usual = (left + right) / 2, (bottom + top) / 2, float(np.median(top - bottom))
    reach = shapely.box(right, y - usual / 100, right + usual / 2, y + usual / 100)
    one, other = shapely.STRtree(shapes).query(reach)
    level = np.maximum(np.abs(top[one] - top[other]), np.abs(bottom[one] - bottom[other]))
    beside = level < 0.35 * usual
    links = coo_array((np.ones(beside.sum()), (one[beside], other[beside])), (len(x),) * 2)
    count, chain = csgraph.connected_components(links, directed=False)
    heights = np.bincount(chain, y) / np.bincount(chain)
    course_of, course, base = np.empty(count, np.intp), 0, -math.inf
    for index in np.argsort(heights):
        if heights[index] - base > usual / 2:
            course, base = course + 1, heights[index]
        course_of[index] = course
    courses = course_of[chain]
    order = np.lexsort((x, courses))
    positions = np.empty_like(courses)
    positions[order] = np.arange(len(x)) - np.searchsorted(courses[order], courses[order]) + 1
    return courses, positions


def grid_cells(grid: Grid, side_px: float) -> tuple[Geometries, Numbers, Numbers]:
    """Squares on the map from its lower left, cut to the image, with their rows and columns."""
    frame = grid.to_map(shapely.box(0, 0, grid.width, grid.height))
    west, south, east, north = frame.bounds
    centre = np.array([[grid.width / 2, grid.height / 2]])
    # In degrees, a square on the ground is no square on the map.
    metric = grid.scale.at(centre)[0] @ np.linalg.inv(np.reshape(grid.transform, (3, 3))[:2, :2])
    pixel = math.sqrt(abs(np.linalg.det(grid.scale.at(centre)[0])))
    across, up = side_px * pixel / np.linalg.norm(metric, axis=0)
    shape = math.ceil((north - south) / up - 1e-6), math.ceil((east - west) / across - 1e-6)
    if math.prod(shape) > MOST_CELLS:
        raise LithoscopeError(f"That grid has over {MOST_CELLS:,} cells. Choose larger ones.")
    rows, columns = np.indices(shape).reshape(2, -1)
    corners = [(west + across * (columns + at), south + up * (rows + at)) for at in (0, 1)]
    cells = shapely.intersection(shapely.box(*corners[0], *corners[1]), frame)
    kept = shapely.area(cells) > 1e-6 * across * up
    return cells[kept], rows[kept] + 1, columns[kept] + 1
