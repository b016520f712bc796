"""The part of an image that a user wants mapped."""

import threading
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.layers import read_layer, transformed
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.inference.tiling import Box


class AreaOfInterest:
    def __init__(self, shape: shapely.Geometry) -> None:
        """`shape` is in (column, row)."""
        self.shape = shape
        shapely.prepare(shape)
        # A prepared geometry builds its index lazily, and not safely between threads.
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[shapely.Geometry]]:
        return AreaOfInterest, (self.shape,)

    def mask(self, box: Box) -> NDArray[np.bool_]:
        """The pixels whose centres lie inside."""
        outline = shapely.box(*box)
        with self._lock:
            if not self.shape.intersects(outline) or self.shape.contains(outline):
                return np.full((box.height, box.width), self.shape.intersects(outline))
            place = Affine.translation(box.left, box.top)
            return rasterize([self.shape], (box.height, box.width), transform=place) > 0


def read_area(source: Path, image: Orthophoto) -> AreaOfInterest:
    geometries = read_layer(source).in_crs(image.crs)
    polygons = geometries[shapely.area(geometries) > 0]
    if not len(polygons):
        raise LithoscopeError(f"{source} holds no polygon. Draw the area of interest as polygons.")
    shape = shapely.union_all(shapely.buffer(transformed(polygons, ~image.transform), 0))
    if not shape.intersects(shapely.box(*image.box)):
        raise LithoscopeError(
            f"The area of interest {source} does not overlap {image.path.name}. Check that the "
            "layer has the right CRS."
        )
    return AreaOfInterest(shape)
