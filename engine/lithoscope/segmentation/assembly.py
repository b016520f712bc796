"""Joins one class's tiles into whole defects, and lets each go once no tile can add to it."""

import numpy as np
from numpy.typing import NDArray

from lithoscope.cracks.skeleton import HALO, NO_POINTS, Points, SeamlessSkeleton
from lithoscope.imagery.grid import Grid
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import NO_RUNS, Runs, components, join
from lithoscope.outlines.tracing import trace
from lithoscope.packs.manifest import PackClass
from lithoscope.segmentation.scanning import Scanned
from lithoscope.survey.defects import Defect
from lithoscope.survey.measuring import measured


class Assembler:
    def __init__(
        self, grid: Grid, extent: Box, channel: int, kind: PackClass, least_px: float
    ) -> None:
        self._grid = grid
        self._extent = extent
        self._channel = channel
        self._key = kind.key
        self._least_px = least_px
        self._skeleton = SeamlessSkeleton(extent) if kind.linear else None
        self._runs = [NO_RUNS]
        self._points = [NO_POINTS]

    def add(self, tile: Scanned) -> None:
        """Tiles come in reading order, empty ones too."""
        if self._channel in tile.runs:
            self._runs.append(tile.runs[self._channel])
        if self._skeleton:
            mask = tile.masks.get(self._channel)
            self._points.append(self._skeleton.add(tile.core, mask, tile.grey))

    def finished(self, bottom: int) -> tuple[list[Defect], Runs]:
        """The defects that are whole once all tiles above a row are in, and their pixels."""
        last = bottom >= self._extent.bottom
        # Waiting until as much again has come keeps a wall-sized defect's cost in step.
        if not last and sum(map(len, self._runs[1:])) <= len(self._runs[0]):
            return [], NO_RUNS
        runs = join(self._runs)
        if not len(runs):
            return [], NO_RUNS
        group, piece = components(runs)
        growing = np.zeros(group.max() + 1, bool)
        growing[group[runs.rows >= bottom - HALO - 1]] = not last
        area = np.bincount(group, runs.lengths)
        wanted = ~growing & (area >= self._least_px)
        number = np.cumsum(wanted) - 1

        points = self._sorted_points()
        owner = group[runs.holding(points["key"])]
        self._runs, self._points = [runs[growing[group]]], [points[growing[owner]]]
        if not wanted.any():
            return [], NO_RUNS
        chosen = wanted[group]
        shapes = trace(runs[chosen], number[group[chosen]], piece[chosen])
        confidence: NDArray[np.float64] = (np.bincount(group, runs.weight) / area)[wanted]
        skeleton = (points[wanted[owner]], number[owner[wanted[owner]]]) if self._skeleton else None
        defects = measured(self._grid, self._key, shapes, confidence.round(4).tolist(), skeleton)
        return defects, runs[chosen]

    def _sorted_points(self) -> Points:
        points = np.concatenate(self._points)
        return points[np.argsort(points["key"], kind="stable")]
