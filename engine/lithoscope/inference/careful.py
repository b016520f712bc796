"""The second stage, which judges only the places that the first proposes."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.errors import LithoscopeError
from lithoscope.inference.foundation import WINDOW, quantised, read_weights
from lithoscope.inference.runtime import Planes, Runtime
from lithoscope.inference.segmenter import (
    Logits,
    NetworkSegmenter,
    Rgb,
    Segmenter,
    logit,
    normalise,
)
from lithoscope.packs.manifest import Pack

FOUNDATION_GRAPH = "foundation.onnx"
HEAD_GRAPH = "careful.onnx"
LEAST_OVERLAP = 16
# Proposals are pooled in cells of this many pixels, and reach this many cells further.
CELL = 8
REACH = 2
LEAST_CELLS = 8
NOT_PROPOSED = -12.0

Cells = NDArray[np.bool_]
Corner = tuple[int, int]

_RAMP = np.minimum(np.arange(1, WINDOW // 2 + 1), np.arange(WINDOW // 2, 0, -1)).clip(max=24)
# Where windows overlap, each counts less towards its edge.
_TAPER = np.outer(_RAMP, _RAMP).astype(np.float32)


def foundation_runtime(pack: Pack) -> Runtime:
    """Windows in, features out. INT8 ranges are taken per call, so give it one window at a time."""
    from onnxruntime import OrtValue

    from lithoscope.inference.onnx_runtime import OnnxRuntime, session_options

    assert pack.foundation
    try:
        weights = quantised(read_weights(pack.foundation))
    except KeyError as error:
        raise LithoscopeError(
            f"{pack.folder} names weights that lack {error}. Copy the whole pack again."
        ) from error
    values = [OrtValue.ortvalue_from_numpy(one) for one in weights.values()]
    options = session_options()
    options.add_external_initializers(list(weights), values)
    return OnnxRuntime(pack.folder / FOUNDATION_GRAPH, options=options)


class OnnxJudge:
    """The foundation model and the pack's head on the CPU, as one runtime."""

    device = "cpu"
    batch_size = 1

    def __init__(self, pack: Pack, foundation: Runtime | None = None) -> None:
        from lithoscope.inference.onnx_runtime import OnnxRuntime

        self._foundation = foundation or foundation_runtime(pack)
        self._head = OnnxRuntime(pack.folder / HEAD_GRAPH)
        self.workers = self._head.workers

    def run(self, *inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        (window,) = inputs
        return self._head.run(window, self._foundation.run(window))


class CarefulSegmenter:
    """Damage is what the first stage proposes and the judge confirms.

    With `everywhere`, the judge alone decides: slow, and there to measure what proposing loses.
    """

    def __init__(self, first: Segmenter, judge: Runtime, *, everywhere: bool = False) -> None:
        self.pack, self.runtime = first.pack, first.runtime
        self._first = NetworkSegmenter(first.pack, first.runtime)
        self._judge, self._everywhere = judge, everywhere
        tile_in_windows = (self.pack.tile_size // WINDOW) ** 2
        self._batch = 1 if judge.device == "cpu" else max(1, judge.batch_size * tile_in_windows)

    def predict(self, tiles: Sequence[Rgb], sensitivity: float = 50) -> list[Logits]:
        results = []
        for tile, planes in zip(tiles, self.sift(tiles, sensitivity), strict=True):
            results.append(np.full((len(self.pack.keys), *tile.shape[:2]), NOT_PROPOSED, "f4"))
            for row, plane in planes.items():
                results[-1][row] = plane
        return results

    def sift(self, tiles: Sequence[Rgb], sensitivity: float = 50) -> list[Planes]:
        eagerness = logit(sensitivity / 100)
        floors = [
            -np.inf if self._everywhere else logit(one.proposal) - eagerness
            for one in self.pack.classes
        ]
        return [
            self._revised(tile, planes, floors, eagerness)
            for tile, planes in zip(tiles, self._first.above(tiles, floors), strict=True)
        ]

    def _revised(self, tile: Rgb, first: Planes, floors: list[float], eagerness: float) -> Planes:
        classes = self.pack.classes
        height, width = tile.shape[:2]
        proposed = {
            row: cells
            for row, plane in first.items()
            if (cells := _proposed_cells(plane, floors[row], classes[row].min_area_px)).any()
        }
        revised: Planes = {}
        for reduction in {classes[row].reduction for row in proposed}:
            rows = [row for row in proposed if classes[row].reduction == reduction]
            wanted = np.any([proposed[row] for row in rows], axis=0)
            limits = np.array([logit(classes[row].threshold) - eagerness for row in rows])
            picture, cell = _reduced(tile, reduction), CELL // reduction
            verdicts = self._judged(picture, wanted, cell, rows, limits)
            for row, verdict, limit in zip(rows, verdicts, limits, strict=True):
                _drop_unproposed(verdict, limit, proposed[row], cell // 2)
                enlarged = cv2.resize(verdict, None, fx=2 * reduction, fy=2 * reduction)
                revised[row] = np.asarray(enlarged[:height, :width], np.float32)
        return revised

    def _judged(
        self, picture: Rgb, wanted: Cells, cell: int, rows: list[int], limits: NDArray[np.float64]
    ) -> NDArray[np.float32]:
        """The classes at `rows`, at half the picture's size.

        The wanted windows are judged, and then those into which their damage runs on.
        """
        waiting = {
            (top, left): wanted[_cells(down, cell), _cells(across, cell)].any()
            for (top, down), (left, across) in product(*(_windows(n) for n in picture.shape[:2]))
        }
        shape = (picture.shape[0] // 2, picture.shape[1] // 2)
        weight = np.full(shape, 1e-6, np.float32)
        total = np.full((len(rows), *shape), 1e-6 * NOT_PROPOSED, np.float32)
        found = np.zeros(shape, bool)
        while corners := [at for at, asked in waiting.items() if asked or found[_half(at)].any()]:
            for corner, scores in zip(corners, self._scores(picture, corners), strict=True):
                del waiting[corner]
                total[:, *_half(corner)] += scores[rows] * _TAPER
                weight[_half(corner)] += _TAPER
                found[_half(corner)] |= (scores[rows] > limits[:, None, None]).any(axis=0)
        total /= weight
        return total

    def _scores(self, picture: Rgb, corners: list[Corner]) -> Iterator[NDArray[np.float32]]:
        for start in range(0, len(corners), self._batch):
            batch = corners[start : start + self._batch]
            windows = [picture[top : top + WINDOW, left : left + WINDOW] for top, left in batch]
            output = self._judge.run(normalise(windows, self.pack, WINDOW, WINDOW))
            if output.shape[1] != len(self.pack.classes) or not np.isfinite(output.max()):
                raise LithoscopeError(
                    f"The careful stage of {self.pack.folder} does not give a number for each of "
                    "the pack's classes. Copy the whole pack again."
                )
            yield from output


def _half(corner: Corner) -> tuple[slice, ...]:
    return tuple(slice(at // 2, (at + WINDOW) // 2) for at in corner)


def _drop_unproposed(
    verdict: NDArray[np.float32], limit: float, proposed: NDArray[np.uint8], step: int
) -> None:
    """A defect that a proposal touches stays whole, so that its outline is the judge's alone."""
    count, defects = cv2.connectedComponents((verdict > limit).view(np.uint8))
    reach = cv2.dilate(proposed, np.ones((2 * REACH + 1,) * 2, np.uint8))
    near = cv2.resize(reach, None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)
    dropped = np.ones(count, bool)
    dropped[0] = dropped[defects[: near.shape[0], : near.shape[1]][near > 0]] = False
    verdict[dropped[defects]] = NOT_PROPOSED


def _proposed_cells(logits: NDArray[np.float32], cut: float, least_px: int) -> NDArray[np.uint8]:
    above = (logits > cut).view(np.uint8)
    grown = cv2.dilate(above, np.ones((CELL, CELL), np.uint8), anchor=(0, 0))
    cells = np.ascontiguousarray(grown[::CELL, ::CELL], np.uint8)
    # A speck that could not be a defect is not worth a window.
    _, specks, stats, _ = cv2.connectedComponentsWithStats(cells)
    large = stats[:, cv2.CC_STAT_AREA] >= max(LEAST_CELLS, least_px / CELL**2)
    return cells * large[specks]


def _reduced(tile: Rgb, reduction: int) -> Rgb:
    """The tile at the judge's scale, mirrored out to whole cells and to at least one window."""
    below, beside = (max(WINDOW * reduction - n, -n % CELL) for n in tile.shape[:2])
    padded = cv2.copyMakeBorder(tile, 0, below, 0, beside, cv2.BORDER_REFLECT_101)
    factor = 1 / reduction
    return np.asarray(cv2.resize(padded, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA))


def _windows(length: int) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each window's start along one side, and the stretch that is nearest to its middle."""
    count = math.ceil((length - LEAST_OVERLAP) / (WINDOW - LEAST_OVERLAP))
    starts = [2 * round(start / 2) for start in np.linspace(0, length - WINDOW, count)]
    borders = [0, *((one + WINDOW + other) // 2 for one, other in pairwise(starts)), length]
    return zip(starts, pairwise(borders), strict=True)


def _cells(stretch: tuple[int, int], cell: int) -> slice:
    return slice(stretch[0] // cell, math.ceil(stretch[1] / cell))
