"""A part of an orthophoto, shrunk until it is quick to work on."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.grid import Grid
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.imagery.reducing import box_of
from lithoscope.inference.tiling import Box

BLOCK_PX = 1024


@dataclass(frozen=True)
class Cutout:
    """Each of its pixels stands for `step` × `step` of the image's, from the corner of `box`."""

    grid: Grid
    box: Box
    step: int
    rgb: NDArray[np.uint8]
    valid: NDArray[np.bool_]

    def pixel(self, x: float, y: float) -> tuple[int, int]:
        """The (column, row) in the cutout of a place on the map."""
        place = self.grid.to_pixels(shapely.Point(x, y))
        column = math.floor((place.x - self.box.left) / self.step)
        row = math.floor((place.y - self.box.top) / self.step)
        height, width = self.valid.shape
        if not (0 <= column < width and 0 <= row < height and self.valid[row, column]):
            raise LithoscopeError("That click is not on the wall. Click inside the orthophoto.")
        return column, row


def box_around(image: Orthophoto, shape: shapely.Geometry, margin: int = 0) -> Box:
    box = box_of(image.grid.to_pixels(shape)).grown(margin).clipped(image.box)
    if not box.width or not box.height:
        raise LithoscopeError(f"{image.path.name} is not in view. Move the map onto it.")
    return box


def read_cutout(image: Orthophoto, box: Box, most_px: int) -> Cutout:
    step = math.ceil(math.sqrt(box.width * box.height / most_px))
    shape = (-(-box.height // step), -(-box.width // step))
    planes = np.zeros((*shape, 4), np.uint8)
    side = max(1, BLOCK_PX // step)
    for row in range(0, shape[0], side):
        for column in range(0, shape[1], side):
            left, top = box.left + column * step, box.top + row * step
            pixels = image.read(Box(left, top, left + side * step, top + side * step).clipped(box))
            if pixels is not None:
                whole = cv2.cvtColor(pixels.rgb, cv2.COLOR_RGB2RGBA)
                if pixels.valid is not None:
                    whole[..., 3] *= pixels.valid
                part = planes[row : row + side, column : column + side]
                part[:] = cv2.resize(whole, part.shape[1::-1], interpolation=cv2.INTER_AREA)
    rgb = np.ascontiguousarray(planes[..., :3])
    return Cutout(image.grid, box, step, rgb, planes[..., 3] > 127)
