"""Joins one class's tiles into whole defects, and lets each go once no tile can add to it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lithoscope.cracks.shades import NO_SHADES, Shades, gathered
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import NO_RUNS, ROW, Indices, Runs, components, join
from lithoscope.packs.manifest import PackClass

# A defect of more runs is stored in pieces: no GIS could draw or edit it whole.
MOST_RUNS = 200_000
# All the defects that are still growing may hold this many.
MOST_WAITING_RUNS = 3 * MOST_RUNS
# Cells of grey levels that may gather before those of finished defects are let go.
MOST_NEW_CELLS = 60_000
# Enough work to be worth a task, and little enough to share a row of tiles among many cores.
BATCH_RUNS = 12_000
# What is this large, and fills this much of the squares that it touches, is no line.
BLOT_PX, BLOT_SHARE, BLOT_SQUARE = 250_000, 0.3, 256
# Nor is what has this many runs, and this many in each square that it touches.
SPECKLE_RUNS, SPECKLE_RUNS_IN_SQUARE, SPECKLE_SQUARE = 10_000, 400, 64

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Whole:
    """Finished defects of one class. `defect` numbers each run's, and `piece` its polygon.

    `lines` says which runs belong to a defect that has a centre line.
    """

    channel: int
    runs: Runs
    defect: Indices
    piece: Indices
    lines: Flags
    shades: Shades

    @property
    def confidence(self) -> NDArray[np.float64]:
        area = np.bincount(self.defect, self.runs.lengths)
        return (np.bincount(self.defect, self.runs.weight) / area).round(4)


class Assembler:
    """`was_cut` is set once a defect has been let go in pieces."""

    def __init__(self, extent: Box, channel: int, kind: PackClass, zoom: float) -> None:
        self.was_cut = False
        self._extent = extent
        self._channel = channel
        self._linear = kind.linear
        self._least_px = kind.min_area_px / zoom**2
        self._runs, self._shades = [NO_RUNS], [NO_SHADES]
        self._new_runs = self._new_cells = 0

    def add(self, core: Box, runs: Runs, shades: Shades = NO_SHADES) -> Iterator[Whole]:
        """Tiles come in reading order, empty ones too."""
        if len(runs):
            self._runs.append(runs)
            self._shades.append(shades)
            self._new_runs += len(runs)
            self._new_cells += len(shades.keys)
        ends_row = core.right >= self._extent.right
        # Waiting until as much again has come keeps a wall-sized defect's cost in step.
        due = ends_row and (self._new_runs > len(self._runs[0]) or core[2:] == self._extent[2:])
        if due or self._new_runs > MOST_RUNS / 2 or self._new_cells > MOST_NEW_CELLS:
            yield from self._finished(core)

    def _finished(self, core: Box) -> Iterator[Whole]:
        runs, shades = join(self._runs), gathered(self._shades)
        if not len(runs):
            return
        group, piece = components(runs)
        area, size = np.bincount(group, runs.lengths), np.bincount(group)
        growing = np.zeros(len(area), bool)
        growing[group[self._on_frontier(runs, core)]] = True
        cut = _too_intricate(size, growing)
        self.was_cut |= bool(cut.any())
        growing &= ~cut
        lines = _are_lines(runs, group, area) if self._linear else np.zeros(len(area), bool)

        self._runs = [runs[growing[group]]]
        self._shades = [shades.near(runs[(growing & lines)[group]])]
        self._new_runs = self._new_cells = 0
        wanted = ~growing & (area >= self._least_px)
        for chosen in _batches(runs, group, size, wanted):
            number = np.unique(group[chosen], return_inverse=True)[1]
            some, thin = runs[chosen], lines[group[chosen]]
            yield Whole(self._channel, some, number, piece[chosen], thin, shades.near(some[thin]))

    def _on_frontier(self, runs: Runs, core: Box) -> Flags:
        """The runs that touch a tile still to come."""
        touching = (runs.rows == core.bottom - 1) & (core.bottom < self._extent.bottom)
        if core.right < self._extent.right:
            touching |= (runs.rows >= core.top - 1) & (runs.stop % ROW >= core.right)
        return touching


def _too_intricate(size: Indices, growing: Flags) -> Flags:
    order = np.flatnonzero(growing)
    order = order[np.argsort(size[order], kind="stable")]
    cut = np.zeros(len(size), bool)
    cut[order] = (size[order] > MOST_RUNS) | (np.cumsum(size[order]) > MOST_WAITING_RUNS)
    return cut


def _are_lines(runs: Runs, group: Indices, area: NDArray[np.number]) -> Flags:
    lines = np.ones(len(area), bool)
    for one in np.flatnonzero(area > BLOT_PX):
        squares = len(runs[group == one].cells(BLOT_SQUARE))
        lines[one] = area[one] < BLOT_SHARE * squares * BLOT_SQUARE**2
    size = np.bincount(group)
    for one in np.flatnonzero(lines & (size > SPECKLE_RUNS)):
        squares = len(runs[group == one].cells(SPECKLE_SQUARE))
        lines[one] = size[one] < SPECKLE_RUNS_IN_SQUARE * squares
    return lines


def _batches(runs: Runs, group: Indices, size: Indices, wanted: Flags) -> list[Indices]:
    """The runs of the wanted groups, in batches of neighbours, each in reading order."""
    if not wanted.any():
        return []
    column = np.zeros(len(size), np.int64)
    np.maximum.at(column, group, runs.columns)
    order = np.flatnonzero(wanted)
    order = order[np.argsort(column[order], kind="stable")]
    batch = np.zeros(len(size), np.intp)
    batch[order] = np.cumsum(size[order]) // BATCH_RUNS
    chosen = np.flatnonzero(wanted[group])
    chosen = chosen[np.argsort(batch[group[chosen]], kind="stable")]
    return np.split(chosen, np.flatnonzero(np.diff(batch[group[chosen]])) + 1)
