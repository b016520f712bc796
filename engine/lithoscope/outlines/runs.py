"""A mask as horizontal runs of pixels. Its size follows the outline's length, not the area."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lithoscope.inference.tiling import Box

Indices = NDArray[np.intp]
# A place's key is row × ROW + column, so keys sort in reading order.
ROW = 1 << 32


@dataclass(frozen=True)
class Runs:
    """Each run covers the keys from `start` up to `stop`. `weight` sums a value over its pixels."""

    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    weight: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, chosen: Any) -> "Runs":
        return Runs(self.start[chosen], self.stop[chosen], self.weight[chosen])

    def packed(self) -> NDArray[np.int64]:
        return np.stack([self.start, self.stop, self.weight.view(np.int64)])

    @staticmethod
    def unpacked(packed: NDArray[np.int64]) -> "Runs":
        return Runs(packed[0], packed[1], packed[2].view(np.float64))

    @cached_property
    def rows(self) -> NDArray[np.int64]:
        return self.start // ROW

    @cached_property
    def columns(self) -> NDArray[np.int64]:
        return self.start % ROW

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return self.stop - self.start

    def cells(self, side: int) -> NDArray[np.int64]:
        """The keys of the squares of a coarser grid that hold any of the pixels."""
        owner, column = spread(self.columns // side, (self.stop % ROW - 1) // side + 1)
        keys = np.sort(self.rows[owner] // side * ROW + column)
        return keys[np.diff(keys, prepend=-1) > 0]

    def holding(self, keys: NDArray[np.int64]) -> Indices:
        """The run that each pixel lies in, or -1. Runs must be in reading order."""
        index = np.searchsorted(self.start, keys, side="right") - 1
        return np.where(keys < np.append(self.stop, 0)[index], index, -1)

    def paint(self, box: Box) -> NDArray[np.bool_]:
        """The mask of a box. Runs must be in reading order."""
        rows = np.arange(box.top, box.bottom) * ROW
        first = np.searchsorted(self.stop, rows + box.left, side="right")
        owner, index = spread(first, np.searchsorted(self.start, rows + box.right))
        edges = np.stack([self.start[index], self.stop[index]], axis=1) % ROW - box.left
        edges = edges.clip(0, box.width) + (owner * box.width)[:, None]
        lengths = np.diff(edges.ravel(), prepend=0, append=box.width * box.height)
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(box.height, box.width)


NO_RUNS = Runs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


def box_runs(box: Box) -> Runs:
    rows = np.arange(box.top, box.bottom) * ROW
    return Runs(rows + box.left, rows + box.right, np.full(box.height, float(box.width)))


def runs_of(mask: NDArray[np.bool_], box: Box, values: NDArray[Any] | None = None) -> Runs:
    """`values` has one number for each set pixel, in reading order."""
    padded = np.zeros((box.height, box.width + 2), bool)
    padded[:, 1:-1] = mask
    flat = padded.ravel()
    rows, columns = np.divmod(np.flatnonzero(flat[1:] != flat[:-1]), box.width + 2)
    keys = (rows + box.top) * ROW + columns + box.left
    start, stop = keys[::2], keys[1::2]
    lengths = stop - start
    if values is None or not len(start):
        return Runs(start, stop, lengths.astype(float))
    return Runs(start, stop, np.add.reduceat(values, np.cumsum(lengths) - lengths).astype(float))


def join(parts: Sequence[Runs]) -> Runs:
    """Runs in reading order, with those that meet at a seam or overlap made one."""
    start = np.concatenate([NO_RUNS.start, *(part.start for part in parts)])
    if not len(start):
        return NO_RUNS
    order = np.argsort(start, kind="stable")
    start = start[order]
    stop = np.maximum.accumulate(np.concatenate([part.stop for part in parts])[order])
    weight = np.concatenate([part.weight for part in parts])[order]
    first = np.flatnonzero(np.append(True, start[1:] > stop[:-1]))
    last = np.append(first[1:], len(start)) - 1
    return Runs(start[first], stop[last], np.add.reduceat(weight, first))


def spread(first: Indices, stop: Indices) -> tuple[Indices, Indices]:
    """Every index in each range, beside the number of its range."""
    counts = np.maximum(stop - first, 0)
    owner = np.repeat(np.arange(len(first)), counts)
    return owner, np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]


def components(runs: Runs) -> tuple[Indices, Indices]:
    """Each run's group (pixels that touch at least at a corner) and its piece (along a side).

    Both are numbered from 0 in reading order.
    """
    upper, lower = spread(
        np.searchsorted(runs.stop, runs.start + ROW),
        np.searchsorted(runs.start, runs.stop + ROW, side="right"),
    )
    corner = (runs.start[lower] == runs.stop[upper] + ROW) | (
        runs.stop[lower] == runs.start[upper] + ROW
    )
    piece = connect(len(runs), upper[~corner], lower[~corner])
    group = connect(piece.max(initial=-1) + 1, piece[upper[corner]], piece[lower[corner]])
    return group[piece], piece


def connect(count: int, one: Indices, other: Indices) -> Indices:
    """A graph's components. Importing SciPy for this would take longer than doing it."""
    root = np.arange(count)
    while len(one):
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(jumped := root[root], root):
            root = jumped
        apart = root[one] != root[other]
        one, other = root[one[apart]], root[other[apart]]
    return (np.cumsum(root == np.arange(count)) - 1)[root]
