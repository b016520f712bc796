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
    return reduced_with_mask(image, box, longest_side)[0]


def reduced_with_mask(
    image: Orthophoto, box: Box, longest_side: int
) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Read a window at a time. Nodata is white, and False in the mask."""
    zoom = min(1, longest_side / max(box.width, box.height))
    origin = (box.left, box.top) * 2

    def shrunk(window: Box) -> Box:
        return Box(
            *(math.ceil((edge - at) * zoom) for edge, at in zip(window, origin, strict=True))
        )

    picture = np.full((shrunk(box).height, shrunk(box).width, 3), 255, np.uint8)
    seen = np.zeros(picture.shape[:2], bool)
    with image.caching_rows(WINDOW_PX):
        for window in box.windows(WINDOW_PX):
            place = shrunk(window)
            if place.width and place.height and (pixels := image.read(window)):
                size, valid = (place.width, place.height), pixels.valid
                seen[place.within()] = valid is None or cv2.resize(valid.view(np.uint8), size)
                if valid is not None:
                    pixels.rgb[~valid] = 255
                picture[place.within()] = cv2.resize(pixels.rgb, size, interpolation=cv2.INTER_AREA)
    return picture, seen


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
