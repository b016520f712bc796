"""Scores a pack on a few labelled windows, and finds the thresholds that suit them."""

import hashlib
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from lithoscope.datasets.examples import UNKNOWN, YES, Example
from lithoscope.inference.careful import CarefulSegmenter, OnnxJudge, foundation_runtime
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.runtime import Runtime, worker_count
from lithoscope.inference.segmenter import NetworkSegmenter, Segmenter, cuts
from lithoscope.packs.manifest import Pack
from lithoscope.scoring.counts import CentreLineCounts, PixelCounts, skeleton
from lithoscope.threads import thread_pool

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Nearest first, so that a tie keeps the threshold where it is.
SHIFTS = (0.0, 0.75, -0.75, 1.5, -1.5, 2.5, -2.5)
# What moving a threshold by one logit must gain, since a few pictures are easily overfitted.
SHIFT_COST = 0.004


def in_parallel(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    with thread_pool(worker_count()) as pool:
        return list(pool.map(work, items))


@dataclass(frozen=True)
class Mark:
    """One class's counts. Lines are scored by centre-line F1, and patches by IoU."""

    pixels: PixelCounts = field(default_factory=PixelCounts)
    lines: CentreLineCounts = field(default_factory=CentreLineCounts)

    def __add__(self, other: "Mark") -> "Mark":
        return Mark(self.pixels + other.pixels, self.lines + other.lines)

    @property
    def score(self) -> float | None:
        """None where the windows hold no example of the class."""
        if self.lines.reference:
            return self.lines.f1
        return self.pixels.iou if self.pixels.agreed + self.pixels.missed else None

    @property
    def merit(self) -> float:
        """The score or, with only sound ground to go by, the share of it that is left alone."""
        return (self.pixels.accuracy or 0.0) if self.score is None else self.score


class RememberedFeatures:
    """The foundation model, run once for each window: it is frozen, so every exam can share it."""

    device = "cpu"
    batch_size = 1

    def __init__(self, foundation: Runtime) -> None:
        self.foundation, self.workers = foundation, foundation.workers
        self._seen: dict[bytes, NDArray[np.float16]] = {}

    def run(self, *inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        key = hashlib.sha256(inputs[0].tobytes()).digest()
        if key not in self._seen:
            self._seen[key] = self.foundation.run(*inputs).astype(np.float16)
        return self._seen[key].astype(np.float32)


class Examiner:
    """Runs packs from their files, as `segment` does. All share the foundation of `pack`."""

    def __init__(self, pack: Pack) -> None:
        self.foundation = foundation_runtime(pack) if pack.foundation else None
        self._features = RememberedFeatures(self.foundation) if self.foundation else None

    def segmenter(self, pack: Pack, stage: str | None = None) -> Segmenter:
        """The whole pack, or the named stage by itself."""
        first = NetworkSegmenter(pack, OnnxRuntime(pack.network_file))
        if self._features is None or stage == "small":
            return first
        judge = OnnxJudge(pack, self._features)
        return CarefulSegmenter(first, judge, everywhere=stage == "careful")

    def marks(self, pack: Pack, windows: Sequence[Example], stage: str | None = None) -> list[Mark]:
        return marks_of(self.segmenter(pack, stage), windows)

    def both_ways(self, pack: Pack, windows: Sequence[Example]) -> list[tuple[Mark, Mark]]:
        """Each class's marks by default and with `--fast`."""
        return list(zip(self.marks(pack, windows), self.marks(pack, windows, "small"), strict=True))


def marks_of(segmenter: Segmenter, windows: Sequence[Example]) -> list[Mark]:
    return [row[0] for row in sit(segmenter, windows, (0.0,))]


def mean_score(marks: Iterable[Mark]) -> float | None:
    scores = [mark.score for mark in marks if mark.score is not None]
    return statistics.mean(scores) if scores else None


def best_shifts(segmenter: Segmenter, windows: Sequence[Example]) -> list[float]:
    """What to add to each class's logits so that its threshold serves these windows best."""

    def worth(trial: tuple[Mark, float]) -> float:
        return (trial[0].score or 0.0) - SHIFT_COST * abs(trial[1])

    table = sit(segmenter, windows, SHIFTS)
    return [max(zip(row, SHIFTS, strict=True), key=worth)[1] for row in table]


def sit(
    segmenter: Segmenter, windows: Sequence[Example], shifts: Sequence[float]
) -> list[list[Mark]]:
    """A mark for each class and each shift of its logits."""
    pack = segmenter.pack

    def mark(window: Example) -> list[list[Mark]]:
        (logits,) = segmenter.predict([window.rgb])
        table = [[Mark()] * len(shifts) for _ in pack.classes]
        for row, one, cut, plane, labels in zip(
            table, pack.classes, cuts(pack), logits, window.target, strict=True
        ):
            truth, known = labels == YES, labels != UNKNOWN
            middle = skeleton(truth) if one.linear else None
            for column, shift in enumerate(shifts if known.any() else ()):
                found = plane + shift > cut
                lines = CentreLineCounts()
                if middle is not None:
                    lines = CentreLineCounts.of_skeletons(skeleton(found), middle, known)
                row[column] = Mark(PixelCounts.of(found, truth, known), lines)
        return table

    tables = in_parallel(mark, windows)
    return [
        [sum((table[row][column] for table in tables), Mark()) for column in range(len(shifts))]
        for row in range(len(pack.classes))
    ]
