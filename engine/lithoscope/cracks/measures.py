"""Length, width and orientation of many cracks at once."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from lithoscope.cracks.centre_lines import Paths, centre_paths, straightened
from lithoscope.cracks.skeleton import Points
from lithoscope.imagery.scale import Matrices, determinants
from lithoscope.outlines.runs import Indices

Values = NDArray[np.float64]

RESOLUTION_PX = 2.0
# Samples over which a width must hold to count as the greatest, so that one pit is not it.
HELD_SAMPLES = 7


@dataclass(frozen=True)
class CrackMeasures:
    """One entry for each defect: NaN, or None for `lines`, where there is nothing to measure.

    `lines` are in (column, row). Measures without `_px` are in the unit of the matrices given.
    Orientation is in degrees anticlockwise from horizontal on the map, from 0 up to 180.
    """

    lines: NDArray[np.object_]
    length_px: Values
    length: Values
    width_px: Values
    width: Values
    max_width_px: Values
    max_width: Values
    orientation_deg: Values


def measure_cracks(points: Points, defect: Indices, matrices: Matrices) -> CrackMeasures:
    """`matrices` takes each defect's pixels to the wall, and `defect` numbers each point's."""
    count = len(matrices)
    lines = np.full(count, None, object)
    paths = centre_paths(points, defect) if len(points) > 1 else None
    if paths is None or not len(paths.lines):
        return CrackMeasures(lines, *np.full((7, count), np.nan))
    owner = defect[paths.ends[:, 0]]
    order = np.argsort(owner, kind="stable")
    straight = straightened(paths, points)
    shapely.multilinestrings(straight[order], indices=owner[order], out=lines)
    length, orientation = _course(straight, owner, matrices)

    sampled, path = _width_samples(paths, points)
    whose, pixels = defect[sampled], points["width"][sampled].astype(float)
    along = np.stack([np.cos(points["angle"][sampled]), np.sin(points["angle"][sampled])], axis=1)
    # A strip keeps its area, so it narrows by as much as it lengthens.
    on_wall = pixels * determinants(matrices)[whose] / np.hypot(*_apply(matrices[whose], along).T)
    width_px, max_width_px = _mean_and_greatest(pixels, path, whose, count)
    width, max_width = _mean_and_greatest(on_wall, path, whose, count)
    return CrackMeasures(
        lines, shapely.length(lines), length, width_px, width, max_width_px, max_width, orientation
    )


def _apply(matrices: Matrices, vectors: Values) -> Values:
    return np.einsum("nij,nj->ni", matrices, vectors)


def _mean(owner: Indices, values: Values, weights: Values, count: int) -> Values:
    total = np.bincount(owner, weights, count)
    return np.bincount(owner, values * weights, count) / np.where(total > 0, total, np.nan)


def _course(
    lines: NDArray[np.object_], owner: Indices, matrices: Matrices
) -> tuple[Values, Values]:
    """Length, and the principal axis, which reads a stepped crack as the diagonal that it is."""
    count = len(matrices)
    coordinates, line = shapely.get_coordinates(lines, return_index=True)
    vertices = _apply(matrices[owner[line]], coordinates)
    joined = line[1:] == line[:-1]
    whose = owner[line[1:][joined]]
    dx, dy = np.diff(vertices, axis=0)[joined].T
    lengths = np.hypot(dx, dy)
    middles = ((vertices[1:] + vertices[:-1]) / 2)[joined].T
    x, y = (middle - _mean(whose, middle, lengths, count)[whose] for middle in middles)
    stretch = _mean(whose, x * x - y * y + (dx * dx - dy * dy) / 12, lengths, count)
    shear = _mean(whose, 2 * (x * y + dx * dy / 12), lengths, count)
    total = np.bincount(whose, lengths, count)
    degrees = np.round(np.degrees(np.arctan2(shear, stretch)) / 2, 1) % 180
    return np.where(total > 0, total, np.nan), degrees


def _width_samples(paths: Paths, points: Points) -> tuple[Indices, Indices]:
    """The measured points of each path, clear of its tips and junctions if it is long enough."""
    size = np.bincount(paths.path)
    place = np.arange(len(paths.path)) - (np.cumsum(size) - size)[paths.path]
    from_end = np.minimum(place, size[paths.path] - 1 - place)
    clearance = np.minimum(2 + points["radius"][paths.point], size[paths.path] // 4)
    chosen = (from_end >= clearance) & ~np.isnan(points["width"][paths.point])
    return paths.point[chosen], paths.path[chosen]


def _mean_and_greatest(
    widths: Values, path: Indices, owner: Indices, count: int
) -> tuple[Values, Values]:
    mean = _mean(owner, widths, np.ones_like(widths), count)
    greatest = mean.copy()
    if len(widths) >= HELD_SAMPLES:
        starts = np.flatnonzero(path[: 1 - HELD_SAMPLES] == path[HELD_SAMPLES - 1 :])
        stretches = np.sort(np.lib.stride_tricks.sliding_window_view(widths, HELD_SAMPLES)[starts])
        np.maximum.at(greatest, owner[starts], stretches[:, 1:-1].mean(axis=1))
    return mean, greatest
