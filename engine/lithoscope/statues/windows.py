"""Dense RootSIFT: nine windows of a small picture, each of 4 × 4 cells of gradient directions.

It is computed here, not by OpenCV, for two things that OpenCV cannot do: leave damaged pixels
out, and describe every window at nine small offsets for little more than the price of one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 64
CENTRES = (15, 32, 49)
WINDOWS = len(CENTRES) ** 2
CELLS = 16
DIRECTIONS = 8
# As in SIFT, no bin may hold more than this share of its window's length.
BIN_LIMIT = 0.2
# Grey levels a pixel. A flatter window fades out, instead of being raised to full strength.
FLAT_GRADIENT = 0.05

Floats = NDArray[Any]


@dataclass(frozen=True)
class Layout:
    """Lengths are pixels. `unsigned` is the weight of directions taken without their sign.

    The sign says which side of an edge is lit, and turns over when the light moves.
    """

    cell: int
    blur: float
    offsets: tuple[int, ...]
    unsigned: float

    def pooling(self, shifted: bool) -> Floats:
        """Along one axis, each pixel's weight in each cell: (offset × window × cell, pixel)."""
        offsets = np.array(self.offsets if shifted else [0])
        middles = (offsets[:, None] + CENTRES)[..., None, None]
        cells = middles + (np.arange(4)[:, None] - 1.5) * self.cell
        pixels = np.arange(SIDE) + 0.5
        share = np.maximum(0, 1 - np.abs(pixels - cells) / self.cell)
        falloff = np.exp(-(((pixels - middles) / (2 * self.cell)) ** 2) / 2)
        return (share * falloff).reshape(-1, SIDE).astype(np.float32)


@dataclass(frozen=True)
class Windows:
    """`values` is (picture, window, offset, bin), with the window in its own place first.

    `visible` and `energy` are (picture, window, cell). `visible` is None if all of it is.
    """

    values: Floats
    energy: Floats
    visible: Floats | None

    def __getitem__(self, pictures: Any) -> "Windows":
        visible = None if self.visible is None else self.visible[pictures]
        return Windows(self.values[pictures], self.energy[pictures], visible)

    @cached_property
    def window_energy(self) -> Floats:
        return self.energy.sum(axis=2).T


def gradients(grey: Floats, blur: float, directions: int = DIRECTIONS) -> Floats:
    """(direction, row, column): each pixel's gradient, shared between its two nearest bins.

    With four directions, opposite ones share a bin.
    """
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), blur)
    across, down = (cv2.Sobel(smooth, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))
    strength, angle = cv2.cartToPolar(across, down)
    place = angle.ravel() * np.float32(DIRECTIONS / (2 * np.pi))
    lower = place.astype(np.intp)
    upper_share = (place - np.floor(place)) * strength.ravel()
    maps = np.zeros(directions * grey.size, np.float32)
    pixels = np.arange(grey.size)
    maps[(lower & (directions - 1)) * grey.size + pixels] = strength.ravel() - upper_share
    maps[((lower + 1) & (directions - 1)) * grey.size + pixels] = upper_share
    return maps.reshape(directions, *grey.shape)


def describe(greys: Floats, visible: Floats | None, layout: Layout, shifted: bool) -> Windows:
    """`greys` and `visible` are (picture, SIDE, SIDE)."""
    pooling = layout.pooling(shifted)
    maps = np.stack([gradients(grey, layout.blur) for grey in greys])
    whole = _pooled(np.ones((1, 1, SIDE, SIDE), np.float32), pooling)
    if visible is None:
        bins, seen = _pooled(maps, pooling), None
    else:
        kept = visible[:, None].astype(np.float32)
        # Cells that lie wholly past the picture's edge have no weight.
        seen = (_pooled(kept, pooling) + 1e-6) / (whole + 1e-6)
        bins = _pooled(maps * kept, pooling) / np.maximum(seen, 0.1)
    values = _rooted(bins, whole, seen) * np.float32((1 - layout.unsigned) ** 0.5)
    if layout.unsigned:
        unsigned = _rooted(bins[..., :4, :] + bins[..., 4:, :], whole, seen)
        values = np.concatenate([values, unsigned * np.float32(layout.unsigned**0.5)], axis=-2)
    energy = np.einsum("...bc,...bc->...c", values[:, :, 0], values[:, :, 0])
    if seen is not None:
        values *= seen
        energy *= seen[:, :, 0, 0]
    values = values.reshape(*values.shape[:3], -1)
    # With equal lengths, no offset wins by taking in more of an edge.
    lengths = np.sqrt(np.einsum("...b,...b->...", values, values))
    values *= (lengths[..., :1] / (lengths + 1e-12))[..., None]
    return Windows(values, energy, None if seen is None else seen[:, :, 0, 0])


def _pooled(maps: Floats, pooling: Floats) -> Floats:
    """(picture, window, offset, direction, cell)"""
    grid = len(CENTRES)
    offsets = len(pooling) // (4 * grid)
    sums = pooling @ (maps.reshape(-1, SIDE) @ pooling.T).reshape(-1, SIDE, len(pooling))
    sums = sums.reshape(*maps.shape[:2], offsets, grid, 4, offsets, grid, 4)
    return sums.transpose(0, 3, 6, 2, 5, 1, 4, 7).reshape(len(maps), WINDOWS, offsets**2, -1, CELLS)


def _rooted(bins: Floats, whole: Floats, seen: Floats | None) -> Floats:
    """RootSIFT, less what each direction has in every cell alike: the stone's grain."""
    length = np.sqrt(np.einsum("...bc,...bc->...", bins, bins))[..., None, None]
    bins = np.minimum(bins, length * np.float32(BIN_LIMIT * (DIRECTIONS / bins.shape[-2]) ** 0.5))
    total = np.einsum("...bc->...", bins if seen is None else bins * seen)[..., None, None]
    area = whole.sum(axis=-1, keepdims=True)
    if seen is not None:
        total *= area / ((whole * seen).sum(axis=-1, keepdims=True) + 1e-3)
    bins /= total + FLAT_GRADIENT * area
    roots = np.sqrt(bins, out=bins)
    even = np.sqrt(whole)
    weights = even if seen is None else even * seen
    weights = weights / ((weights * even).sum(axis=-1, keepdims=True) + 1e-6)
    roots -= (roots @ weights.swapaxes(-1, -2)) * even
    return roots


def correlations(queries: Windows, references: Windows, parts: Floats) -> Floats:
    """(part, query, reference), over the windows that each row of `parts` picks.

    Each window of a query takes the offset at which it agrees best. Only the cells that are
    visible in both pictures count.
    """
    count, _, offsets, bins = queries.values.shape
    dots = np.empty((WINDOWS, count, len(references.values)), np.float32)
    for window in range(WINDOWS):
        every = queries.values[:, window].reshape(-1, bins) @ references.values[:, window, 0].T
        every.reshape(count, offsets, -1).max(axis=1, out=dots[window])
    ours = _energy_in_common(queries, references, parts)
    theirs = _energy_in_common(references, queries, parts).swapaxes(1, 2)
    return np.tensordot(parts, dots, 1) * ours**-0.5 * theirs**-0.5


def _energy_in_common(own: Windows, other: Windows, parts: Floats) -> Floats:
    if other.visible is None:
        energy = own.window_energy[..., None]
    else:
        energy = own.energy.transpose(1, 0, 2) @ other.visible.transpose(1, 2, 0)
    # Agreement on a mere scrap of the statue is no evidence.
    least = own.window_energy.sum(axis=0)[:, None] / 4 + 1e-6
    return np.maximum(np.tensordot(parts, energy, 1), least)
