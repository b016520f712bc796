"""What a cloud says of each defect that was mapped on the photo."""

import math
from typing import Any

import numpy as np
import shapely

from lithoscope.clouds.surface_map import SurfaceMap, changed_cells
from lithoscope.imagery.layers import transformed
from lithoscope.survey.geopackage import GeoPackage
from lithoscope.survey.tables import FROM_CLOUD

# A defect is judged if this share of it was seen, and confirmed if this share of that changed.
LEAST_SEEN, LEAST_CHANGED = 0.5, 0.3


def confirm_defects(package: GeoPackage, found: SurfaceMap) -> list[bool | None]:
    """Fills FROM_CLOUD, which are null where the cloud saw nothing. Loss is negative."""
    package.ensure_table("damage", FROM_CLOUD)
    table = package.read("damage")
    loss, gain = (changed_cells(found, sign) > 0 for sign in (-1, 1))
    rows: list[tuple[Any, ...]] = []
    for shape, key in zip(
        transformed(table.shapes, ~found.transform), table.column("class"), strict=True
    ):
        cells, count = _cells(shape, found.depth.shape)
        seen = np.isfinite(found.depth[cells])
        if not count or seen.sum() < LEAST_SEEN * count:
            rows.append((None, None, None, None))
            continue
        depths = 1000 * found.depth[cells][seen].astype(float)
        volume = abs(float(found.thickness[cells][seen].mean())) * shape.area * found.cell**2
        # Stone that is said to be gone is not confirmed by a bulge.
        changed = loss[cells] | (gain[cells] & (key not in ("loss", "erosion")))
        confirmed = bool(changed[seen].mean() >= LEAST_CHANGED)
        rows.append((depths.mean(), depths[np.abs(depths).argmax()], volume, confirmed))
    package.update("damage", table.rowids, list(FROM_CLOUD), rows)
    statuses = table.column("status")
    return [row[3] for row, status in zip(rows, statuses, strict=True) if status != "rejected"]


def _cells(shape: shapely.Geometry | None, size: tuple[int, ...]) -> tuple[tuple[Any, Any], int]:
    """The cells of the grid under a shape, and how many it covers, on the grid or off it."""
    if shape is None or shape.is_empty:
        return (np.empty(0, int), np.empty(0, int)), 0
    left, top, right, bottom = shape.bounds
    rows, columns = np.mgrid[_span(top, bottom, size[0]), _span(left, right, size[1])].reshape(
        2, -1
    )
    inside = shapely.contains_xy(shape, columns + 0.5, rows + 0.5)
    if inside.any():
        return (rows[inside], columns[inside]), max(int(inside.sum()), int(0.8 * shape.area))
    # A hairline holds no cell's centre, and takes the cells that it runs through.
    cells = np.unique(np.floor(shapely.get_coordinates(shape)[:, ::-1]).astype(int), axis=0)
    on_grid = cells[((cells >= 0) & (cells < size)).all(axis=1)]
    return (on_grid[:, 0], on_grid[:, 1]), len(cells)


def _span(low: float, high: float, length: int) -> slice:
    start = min(max(math.floor(low), 0), length)
    return slice(start, min(max(math.ceil(high), start), length))
