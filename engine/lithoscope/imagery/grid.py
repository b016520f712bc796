"""Where an image's pixels lie on the map, and how large they are."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS

from lithoscope.imagery.layers import transformed
from lithoscope.imagery.scale import Scale, scale_of

# Coarser than the rounding of map coordinates, so that a pixel's corner comes back exact.
PIXEL_DECIMALS = 3


@dataclass(frozen=True)
class Grid:
    """`transform` goes from (column, row) to the map. A given pixel size overrules the CRS's."""

    transform: Affine
    width: int
    height: int
    crs: CRS | None
    given_pixel_size_mm: float | None = None

    @cached_property
    def scale(self) -> Scale:
        return scale_of(self.transform, self.crs, self.given_pixel_size_mm)

    @cached_property
    def pixel_size_mm(self) -> float | None:
        """At the image's centre, or None if the scale is unknown."""
        if not self.scale.known:
            return None
        centre = np.array([[self.width / 2, self.height / 2]])
        return 1000 * math.sqrt(self.scale.pixel_areas(centre)[0])

    def to_map(self, shapes: Any) -> Any:
        return transformed(shapes, self.transform)

    def to_pixels(self, shapes: Any) -> Any:
        origin = (self.transform.c, self.transform.f)
        back = np.linalg.inv(np.reshape(self.transform, (3, 3))[:2, :2]).T
        return shapely.transform(shapes, lambda xy: ((xy - origin) @ back).round(PIXEL_DECIMALS))

    def areas(self, shapes: Any) -> tuple[Any, Any]:
        """Of shapes in (column, row): pixels, and square metres or NaN."""
        pixels = shapely.area(shapes)
        return pixels, pixels * self.scale.pixel_areas(middles(shapes))


def middles(shapes: Any) -> Any:
    return np.nan_to_num(shapely.bounds(shapes)).reshape(-1, 2, 2).mean(axis=1)
