"""A whole image, small enough to take in at once."""

import math
import warnings
from dataclasses import dataclass

import cv2
import numpy as np
import rasterio
from numpy.typing import NDArray

from lithoscope import progress
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.inference.tiling import Box
from lithoscope.scanning.scanner import Region

MOST_PIXELS = 2_000_000
BLOCK = 1024
# The EXIF orientation that has the same effect as a view, by (transpose, rows, columns) reversed.
ORIENTATIONS = {
    (False, False, False): 1,
    (False, False, True): 2,
    (False, True, True): 3,
    (False, True, False): 4,
    (True, False, False): 5,
    (True, True, False): 6,
    (True, True, True): 7,
    (True, False, True): 8,
}


@dataclass(frozen=True)
class Overview:
    """One pixel for each square of `reduction` stored pixels in `extent`, in the stored order.

    `inside` is the area of interest. `orientation` is the EXIF code that puts the sky at the top.
    """

    rgb: NDArray[np.uint8]
    valid: NDArray[np.bool_]
    inside: NDArray[np.bool_]
    extent: Box
    reduction: int
    orientation: int


def read_overview(image: Orthophoto, area: Region | None = None) -> Overview:
    extent = image.data_extent
    reduction = math.ceil(math.sqrt(extent.width * extent.height / MOST_PIXELS))
    shape = math.ceil(extent.height / reduction), math.ceil(extent.width / reduction)
    rgb, valid = np.zeros((*shape, 3), np.uint8), np.zeros(shape, bool)
    inside = np.ones(shape, bool)
    side = math.ceil(BLOCK / reduction)
    step = side * reduction
    with image.caching_rows(step):
        for row, top in enumerate(range(extent.top, extent.bottom, step)):
            for column, left in enumerate(range(extent.left, extent.right, step)):
                box = Box(left, top, left + step, top + step).clipped(extent)
                if pixels := image.read(box):
                    cell = np.s_[row * side : (row + 1) * side, column * side : (column + 1) * side]
                    rgb[cell] = reduced(pixels.rgb, reduction)
                    valid[cell] = pixels.valid is None or pixels.valid[::reduction, ::reduction]
                    inside[cell] = area is None or area.mask(box)[::reduction, ::reduction]
            progress.advance((top - extent.top) / extent.height)
    if valid.any() and not valid.all():
        rgb[~valid] = np.median(rgb[valid], axis=0)  # Black would pass for a night sky.
    return Overview(rgb, valid, inside, extent, reduction, _orientation(image))


def reduced(rgb: NDArray[np.uint8], factor: int) -> NDArray[np.uint8]:
    """The mean of each square of `factor` pixels. The last ones may reach past the edge."""
    below, beside = (-side % factor for side in rgb.shape[:2])
    whole = cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    size = whole.shape[1] // factor, whole.shape[0] // factor
    return np.asarray(cv2.resize(whole, size, interpolation=cv2.INTER_AREA), np.uint8)


def _orientation(image: Orthophoto) -> int:
    if not image.georeferenced:
        with warnings.catch_warnings(action="ignore"), rasterio.open(image.path) as dataset:
            tagged = dataset.tags().get("EXIF_Orientation", "").strip()
        if tagged in map(str, ORIENTATIONS.values()):
            return int(tagged)
    view = image.view(1)
    return ORIENTATIONS[view.transpose, view.reverse_rows, view.reverse_columns]
