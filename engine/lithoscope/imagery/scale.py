"""How large an image's pixels are on the wall."""

import math
from dataclasses import dataclass

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.errors import CRSError

# Projections of the whole world. Any other is a surveyor's grid, whose metres are taken as given.
NOT_TO_SCALE = {"merc", "webmerc", "eqc", "cea", "mill", "gall", "moll", "robin", "sinu", "eqearth"}
STEP_PX = 16

Matrices = NDArray[np.float64]


@dataclass(frozen=True)
class Scale:
    """`metres_per_unit` is None if the map's units are unknown, or vary as in `varying_crs`."""

    transform: Affine
    metres_per_unit: float | None = None
    varying_crs: CRS | None = None

    @property
    def known(self) -> bool:
        return self.metres_per_unit is not None or self.varying_crs is not None

    def at(self, pixels: NDArray[np.float64]) -> Matrices:
        """For each (column, row), the 2 × 2 matrix from a step in pixels to one across and up.

        Steps are in metres if the scale is known, and otherwise in the map's units.
        """
        if self.varying_crs is None:
            a, b, _, d, e, _ = self.transform[:6]
            matrix = np.array([[a, b], [d, e]]) * (self.metres_per_unit or 1)
            return np.broadcast_to(matrix, (len(pixels), 2, 2))
        import pyproj

        crs = pyproj.CRS(self.varying_crs.to_wkt())
        to_degrees = pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
        start = to_degrees.transform(*(self.transform @ pixels.T))
        columns = []
        for step in np.eye(2) * STEP_PX:
            end = to_degrees.transform(*(self.transform @ (pixels + step).T))
            azimuth, _, metres = pyproj.Geod(ellps="WGS84").inv(*start, *end)
            angle = np.radians(azimuth)
            columns.append(np.stack([metres * np.sin(angle), metres * np.cos(angle)], axis=-1))
        return np.stack(columns, axis=-1) / STEP_PX

    def pixel_areas(self, pixels: NDArray[np.float64]) -> NDArray[np.float64]:
        """Square metres in a pixel at each place, or NaN."""
        return determinants(self.at(pixels)) if self.known else np.full(len(pixels), np.nan)


def determinants(matrices: Matrices) -> NDArray[np.float64]:
    (a, b), (d, e) = matrices.transpose(1, 2, 0)
    return np.abs(a * e - b * d)


def scale_of(transform: Affine, crs: CRS | None, pixel_size_mm: float | None = None) -> Scale:
    if pixel_size_mm is not None:
        return Scale(transform, pixel_size_mm / 1000 / math.sqrt(abs(transform.determinant)))
    if crs is None:
        return Scale(transform)
    if crs.is_geographic or (crs.is_projected and crs.to_dict().get("proj") in NOT_TO_SCALE):
        return Scale(transform, varying_crs=crs)
    try:
        unit, metres = crs.units_factor
    except CRSError:
        return Scale(transform)
    return Scale(transform, metres if metres > 0 and unit.lower() != "unknown" else None)
