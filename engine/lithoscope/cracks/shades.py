"""The picture's grey levels around cracks and nowhere else, kept until their widths are read."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.imagery.orthophoto import Orthophoto, Pixels
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import ROW, Runs

CELL = 16
# A profile ends within one cell of a crack's mask, or two if the crack can fill a cell.
WIDEST_REACH = 2


@dataclass(frozen=True)
class Shades:
    """Squares of `CELL` pixels. `keys` are their places, counted in cells, in reading order."""

    keys: NDArray[np.int64]
    grey: NDArray[np.uint8]

    def near(self, runs: Runs) -> "Shades":
        if not len(self.keys):
            return self
        steps = np.arange(-WIDEST_REACH, WIDEST_REACH + 1)
        around = (runs.cells(CELL)[:, None] + (steps[:, None] * ROW + steps).ravel()).ravel()
        index = np.searchsorted(self.keys, around).clip(max=len(self.keys) - 1)
        wanted = np.zeros(len(self.keys), bool)
        wanted[index[self.keys[index] == around]] = True
        return Shades(self.keys[wanted], self.grey[wanted])

    def paint(self, box: Box) -> NDArray[np.uint8]:
        """Black where nothing was kept."""
        cells = _cells_of(box)
        rows, columns = self.keys // ROW - cells.top, self.keys % ROW - cells.left
        inside = (rows >= 0) & (rows < cells.height) & (columns >= 0) & (columns < cells.width)
        canvas = np.zeros((cells.height, CELL, cells.width, CELL), np.uint8)
        canvas[rows[inside], :, columns[inside]] = self.grey[inside]
        return canvas.reshape(cells.height * CELL, -1)[box.within(_pixels_of(cells))]


NO_SHADES = Shades(np.empty(0, np.int64), np.empty((0, CELL, CELL), np.uint8))


def gathered(parts: Sequence[Shades]) -> Shades:
    keys, first = np.unique(np.concatenate([one.keys for one in parts]), return_index=True)
    return Shades(keys, np.concatenate([one.grey for one in parts])[first])


def shades_around(
    mask: NDArray[np.bool_], core: Box, image: Orthophoto, pixels: Pixels, window: Box
) -> Shades:
    """For a mask of `core`. `pixels` are those of `window`, and more are read if need be."""
    cells = _cells_of(core).grown(WIDEST_REACH)
    canvas = np.zeros((cells.height * CELL, cells.width * CELL), np.uint8)
    canvas[core.within(_pixels_of(cells))] = mask
    filled = np.diff(np.diff(cv2.integral(canvas)[::CELL, ::CELL], axis=0), axis=1)
    reach = WIDEST_REACH if filled.max() == CELL**2 else 1
    wanted = cv2.dilate((filled > 0).view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
    needed = _pixels_of(_cells_of(core).grown(reach)).clipped(image.data_extent)
    if needed.clipped(window) != needed and (wider := image.read(needed)):
        pixels, window = wider, needed
    canvas[needed.within(_pixels_of(cells))] = pixels.grey[needed.within(window)]
    rows, columns = np.nonzero(wanted)
    kept = (rows + cells.top >= 0) & (columns + cells.left >= 0)
    rows, columns = rows[kept], columns[kept]
    grey = canvas.reshape(cells.height, CELL, cells.width, CELL)[rows, :, columns]
    return Shades((rows + cells.top) * ROW + columns + cells.left, grey)


def _cells_of(box: Box) -> Box:
    return Box(box.left // CELL, box.top // CELL, -(-box.right // CELL), -(-box.bottom // CELL))


def _pixels_of(cells: Box) -> Box:
    return Box(*(edge * CELL for edge in cells))
