"""Holds a run to the building, and says what that leaves out."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.background.finders import KINDS, SKY, Finder
from lithoscope.background.overview import read_overview
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import Runs, runs_of
from lithoscope.scanning.scanner import Mask, Region

# Stems, shaded leaves and the blur of their edges are not green, but lie this near to what is.
AROUND_LEAVES_PX = 8
# Against the sky, what is this narrow and this many grey levels darker may be a dry plant.
STALK_PX, STALK_CONTRAST = 25, 45


class Building:
    """A region that lies within the regions `inside`, and leaves out what `finder` finds."""

    def __init__(self, image: Orthophoto, finder: Finder, inside: Sequence[Region] = ()) -> None:
        overview = read_overview(image)
        self._image = image
        self._inside = inside
        self._extent, self._reduction = overview.extent, overview.reduction
        self._kinds = finder(overview)

    def mask(self, box: Box) -> Mask:
        return self.divided(box)[0]

    def divided(self, box: Box) -> tuple[Mask, dict[str, Runs]]:
        rows = (np.arange(box.top, box.bottom) - self._extent.top) // self._reduction
        columns = (np.arange(box.left, box.right) - self._extent.left) // self._reduction
        kinds = self._kinds[rows][:, columns]
        for region in self._inside:
            kinds *= region.mask(box)
        window = box.grown(AROUND_LEAVES_PX + STALK_PX).clipped(self._extent)
        if kinds.any() and (pixels := self._image.read(window)):
            # At full resolution: a weed on a parapet or a sill may not show in the overview.
            kinds[_around(_leaves(pixels.rgb))[box.within(window)]] = 0
            kinds[_around(_stalks(pixels.grey))[box.within(window)] & (kinds == SKY)] = 0
            if pixels.valid is not None:
                kinds *= pixels.valid[box.within(window)]
            return kinds == 0, {kind: runs_of(kinds == n, box) for n, kind in enumerate(KINDS, 1)}
        return kinds == 0, {}


def _leaves(rgb: NDArray[np.uint8]) -> Mask:
    red, green, blue = (band.astype(np.int16) for band in cv2.split(cv2.blur(rgb, (3, 3))))
    # The constants keep the noise of a dark window from passing for green.
    return (green > red) & (green > blue) & (2 * green - red - blue > 14 + green // 8)


def _stalks(grey: NDArray[np.uint8]) -> Mask:
    square = np.ones((STALK_PX, STALK_PX), np.uint8)
    return np.asarray(cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, square) > STALK_CONTRAST)


def _around(mask: Mask) -> Mask:
    square = np.ones((2 * AROUND_LEAVES_PX + 1,) * 2, np.uint8)
    return np.asarray(cv2.dilate(mask.view(np.uint8), square) > 0)
