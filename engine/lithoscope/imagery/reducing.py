"""Parts of a large image made small, and shapes as masks on them."""

import math
from collections.abc import Iterable

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize

from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.inference.tiling import Box

WINDOW_PX = 1024


def reduced(image: Orthophoto, box: Box, longest_side: int) -> NDArray[np.uint8]:
    """Read a window at a time. Nodata is white."""
    zoom = min(1, longest_side / max(box.width, box.height))
    origin = (box.left, box.top) * 2

    def shrunk(window: Box) -> Box:
        return Box(
            *(math.ceil((edge - at) * zoom) for edge, at in zip(window, origin, strict=True))
        )

    picture = np.full((shrunk(box).height, shrunk(box).width, 3), 255, np.uint8)
    with image.caching_rows(WINDOW_PX):
        for window in box.windows(WINDOW_PX):
            place = shrunk(window)
            if place.width and place.height and (pixels := image.read(window)):
                if pixels.valid is not None:
                    pixels.rgb[~pixels.valid] = 255
                size = (place.width, place.height)
                picture[place.within()] = cv2.resize(pixels.rgb, size, interpolation=cv2.INTER_AREA)
    return picture


def box_of(shape: shapely.Geometry) -> Box:
    """The whole pixels around a shape in (column, row)."""
    left, top, right, bottom = shape.bounds
    return Box(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))


def placing(box: Box, size: tuple[int, ...]) -> Affine:
    """From the pixels of a picture of that height and width to those of the box that it shows."""
    return Affine(box.width / size[1], 0, box.left, 0, box.height / size[0], box.top)


def mask_of(
    shapes: Iterable[shapely.Geometry], box: Box, size: tuple[int, ...]
) -> NDArray[np.bool_]:
    burnt = rasterize(list(shapes), size[:2], transform=placing(box, size), dtype=np.uint8)
    return burnt.view(bool)
