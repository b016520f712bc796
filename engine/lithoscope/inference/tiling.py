"""Cuts a picture into overlapping tiles, and turns each tile into masks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.inference.runtime import Planes
from lithoscope.inference.segmenter import Rgb, Segmenter, cuts, sifted
from lithoscope.packs.manifest import Pack

# Enlarging adds no detail and multiplies the time, so it is held to this.
MOST_ZOOM = 4.0
LEAST_ZOOM = 1 / 16
# A difference in scale this small is not worth the blur of resampling.
SAME_SCALE = 1.1
LARGEST_WINDOW = 2048


class Box(NamedTuple):
    """Columns `left` up to `right` and rows `top` up to `bottom` of a picture."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def within(self, outer: "Box | None" = None) -> tuple[slice, slice]:
        """The index of this box in an array that covers `outer`, or the whole picture."""
        left, top = (outer.left, outer.top) if outer else (0, 0)
        return slice(self.top - top, self.bottom - top), slice(self.left - left, self.right - left)

    def grown(self, pixels: int) -> "Box":
        return Box(self.left - pixels, self.top - pixels, self.right + pixels, self.bottom + pixels)

    def windows(self, side: int) -> list["Box"]:
        """The box cut into squares, in reading order."""
        return [
            Box(left, top, left + side, top + side).clipped(self)
            for top in range(self.top, self.bottom, side)
            for left in range(self.left, self.right, side)
        ]

    def clipped(self, outer: "Box") -> "Box":
        left, top = max(self.left, outer.left), max(self.top, outer.top)
        right, bottom = min(self.right, outer.right), min(self.bottom, outer.bottom)
        return Box(left, top, max(left, right), max(top, bottom))


class Tile(NamedTuple):
    """The network sees `window`, and only `core` is kept. Cores cover each pixel once."""

    window: Box
    core: Box


@dataclass(frozen=True)
class View:
    """How stored pixels are shown to the network: upright, and at the scale it learned at."""

    zoom: float = 1.0
    reverse_columns: bool = False
    reverse_rows: bool = False
    transpose: bool = False

    def show(self, rgb: Rgb) -> Rgb:
        upright = self._reversed(rgb)
        upright = np.ascontiguousarray(upright.swapaxes(0, 1) if self.transpose else upright)
        if self.zoom == 1:
            return upright
        size = [max(1, round(side * self.zoom)) for side in upright.shape[1::-1]]
        method = cv2.INTER_AREA if self.zoom < 1 else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(upright, size, interpolation=method), np.uint8)

    def restore(self, plane: NDArray[np.float32], window: Box) -> NDArray[np.float32]:
        plane = self._reversed(plane.T if self.transpose else plane)
        if self.zoom == 1:
            return plane
        method = cv2.INTER_AREA if self.zoom > 1 else cv2.INTER_LINEAR
        size = (window.width, window.height)
        return np.asarray(cv2.resize(plane, size, interpolation=method), np.float32)

    def _reversed(self, array: NDArray[Any]) -> NDArray[Any]:
        return array[:: -1 if self.reverse_rows else 1, :: -1 if self.reverse_columns else 1]


def zoom_for(pack: Pack, pixel_size_mm: float | None) -> float:
    if pack.pixel_size_mm is None or pixel_size_mm is None:
        return 1.0
    zoom = min(MOST_ZOOM, max(LEAST_ZOOM, pixel_size_mm / pack.pixel_size_mm))
    return 1.0 if 1 / SAME_SCALE < zoom < SAME_SCALE else zoom


def tile_grid(extent: Box, pack: Pack, view: View) -> list[list[Tile]]:
    """Rows of tiles. The grid starts at the corner that is top left for the network."""
    size = max(1, math.floor(pack.tile_size / view.zoom))
    size = min(size, max(LARGEST_WINDOW, pack.tile_size))
    margin = min(math.ceil(pack.tile_margin / view.zoom), size // 3)
    columns = _spans(extent.left, extent.right, size, margin, view.reverse_columns)
    rows = _spans(extent.top, extent.bottom, size, margin, view.reverse_rows)
    return [
        [Tile(Box(x[0], y[0], x[3], y[3]), Box(x[1], y[1], x[2], y[2])) for x in columns]
        for y in rows
    ]


def _spans(start: int, stop: int, size: int, margin: int, reverse: bool) -> list[list[int]]:
    """Along one axis, each tile's window start, core start, core end and window end."""
    spans = []
    for low in range(start, max(start + 1, stop - 2 * margin), size - 2 * margin):
        high = min(low + size, stop)
        spans.append([low, low + margin * (low > start), high - margin * (high < stop), high])
    if reverse:
        return [[start + stop - edge for edge in span[::-1]] for span in spans[::-1]]
    return spans


class ClassMask(NamedTuple):
    """One class in one tile's core."""

    channel: int
    mask: NDArray[np.bool_]
    logits: NDArray[np.float32]


def class_masks(
    logits: Planes, tile: Tile, view: View, thresholds: Sequence[float]
) -> Iterator[ClassMask]:
    """The classes that may be present in a tile, in stored pixels."""
    for channel, plane in sorted(logits.items()):
        if plane.max() > (cut := thresholds[channel]):
            core = view.restore(plane, tile.window)[tile.core.within(tile.window)]
            yield ClassMask(channel, core > cut, core)


def picture_masks(
    segmenter: Segmenter, rgb: Rgb, sensitivity: float = 50, pixel_size_mm: float | None = None
) -> NDArray[np.bool_]:
    """Classes × height × width for a picture that fits in memory, as `segment` would map it."""
    pack = segmenter.pack
    view = View(zoom_for(pack, pixel_size_mm))
    masks = np.zeros((len(pack.classes), *rgb.shape[:2]), bool)
    for row in tile_grid(Box(0, 0, rgb.shape[1], rgb.shape[0]), pack, view):
        for tile in row:
            (logits,) = sifted(segmenter, [view.show(rgb[tile.window.within()])], sensitivity)
            for found in class_masks(logits, tile, view, cuts(pack, sensitivity)):
                masks[found.channel][tile.core.within()] = found.mask
    for mask, one in zip(masks, pack.classes, strict=True):
        if one.min_area_px and mask.any():
            _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
            mask &= (stats[:, cv2.CC_STAT_AREA] >= one.min_area_px / view.zoom**2)[labels]
    return masks
