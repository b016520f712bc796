"""Polygons from a picture of numbered regions, which may touch."""

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.features import shapes


def outlines_of(labels: NDArray[np.int32]) -> NDArray[np.object_]:
    """One MultiPolygon in (column, row) for each number from 1, none of which may be missing."""
    pieces = sorted(shapes(labels, labels > 0), key=lambda piece: piece[1])
    polygons = np.array(
        [shapely.Polygon(p["coordinates"][0], p["coordinates"][1:]) for p, _ in pieces]
    )
    numbers = [int(number) - 1 for _, number in pieces]
    return shapely.multipolygons(polygons, indices=numbers) if pieces else np.empty(0, object)
