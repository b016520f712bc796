"""Polygons from a picture of numbered regions, which may touch."""

from itertools import chain

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.features import shapes


def outlines_of(labels: NDArray[np.int32]) -> NDArray[np.object_]:
    """One MultiPolygon in (column, row) for each number from 1, none of which may be missing."""
    pieces = sorted(shapes(labels, labels > 0), key=lambda piece: piece[1])
    if not pieces:
        return np.empty(0, object)
    flat = chain.from_iterable
    rings = [piece["coordinates"] for piece, _ in pieces]
    corners = np.fromiter(flat(flat(flat(rings))), float).reshape(-1, 2)
    counts = [[len(ring) for ring in flat(rings)], [len(polygon) for polygon in rings]]
    counts.append(np.bincount([int(number) - 1 for _, number in pieces]).tolist())
    starts = [np.cumsum([0, *count]) for count in counts]
    return shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, corners, starts)
