"""A cloud or a mesh in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lithoscope.errors import LithoscopeError
from lithoscope.frames.frame import FARTHEST, Floats, unit
from lithoscope.frames.systems import System

Indices = NDArray[np.integer[Any]]
CHUNK = 1 << 18
MOST_POINTS = 500_000_000
MOST_HINTS = 50_000
# Points further than this from their scan's origin were not measured from there.
SCANNER_RANGE = 2000


@dataclass(frozen=True)
class Hints:
    """Some of the points, each with a direction into the open air, and what says so."""

    points: Floats
    directions: Floats
    source: str


@dataclass(frozen=True)
class Cloud:
    """`points` has a row for each point, but is stored by column, as the compiled loops want it.

    A mesh has `faces`. `rounding` is the coarsest step of any 32-bit coordinates in the file.
    """

    path: Path
    points: Floats
    system: System = field(default_factory=System)
    dropped: int = 0
    hints: Hints | None = None
    faces: Indices | None = None
    rounding: float = 0.0

    def __len__(self) -> int:
        return len(self.points)

    def moved(self, move: Callable[[Floats], Floats]) -> "Cloud":
        """The points change in place, since there may be no room for a copy."""
        for part in chunks(len(self)):
            self.points[part] = move(self.points[part])
        if self.hints is None:
            return self
        points = move(self.hints.points)
        directions = unit(move(self.hints.points + self.hints.directions) - points)
        return replace(self, hints=Hints(points, directions, self.hints.source))


def chunks(count: int, size: int = CHUNK) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def spread_over(count: int, most: int) -> Indices:
    """Up to `most` indices, evenly but with no period that could match a scan's lines."""
    if count <= most:
        return np.arange(count)
    edges = np.linspace(0, count, most + 1).astype(np.int64)
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def sample(points: Floats, most: int) -> Floats:
    return points[spread_over(len(points), most)]


def has_place(points: Floats) -> NDArray[np.bool_]:
    """Some writers mark a point with no return by the largest number that they can store."""
    return np.all(np.abs(points) < FARTHEST, axis=1)


class Gatherer:
    """Collects a file's points chunk by chunk, less those that have no place."""

    def __init__(self, path: Path, most: int) -> None:
        if most > MOST_POINTS:
            raise LithoscopeError(
                f"{path} claims {most:,} points, past the limit of {MOST_POINTS:,}. If its header "
                "is right, thin it or cut it into parts."
            )
        self._path, self._most = path, most
        self._store = np.empty((3, most))
        self._hints: list[tuple[Floats, Floats]] = []
        self._count = self._dropped = 0
        self._rounding = 0.0

    @property
    def records(self) -> int:
        return self._count + self._dropped

    def add(self, points: Floats, outward: Floats | None = None) -> None:
        if not -FARTHEST < points.min(initial=0) <= points.max(initial=0) < FARTHEST:
            kept = has_place(points)
            self._dropped += int((~kept).sum())
            points, outward = points[kept], None if outward is None else outward[kept]
        self._store[:, self._count : self._count + len(points)] = points.T
        self._count += len(points)
        if outward is not None:
            some = spread_over(len(points), 1 + MOST_HINTS * len(points) // max(self._most, 1))
            ways = outward[some]
            self._hints.append((points[some], unit(np.where(has_place(ways)[:, None], ways, 0))))

    def note_rounding(self, singles: NDArray[Any]) -> None:
        """`singles` are coordinates that the file holds as 32-bit floats."""
        sizes = np.abs(singles[np.abs(singles) < FARTHEST]).astype(np.float32)
        self._rounding = max(self._rounding, float(np.spacing(sizes.max(initial=0))))

    def cloud(self, hinted_by: str = "", system: System | None = None) -> Cloud:
        count, flat = self._count, self._store.ravel()
        for axis in (1, 2) if count < self._most else ():
            for part in chunks(count):
                flat[axis * count :][part] = self._store[axis, part]
        hints = None
        if any(directions.any() for _, directions in self._hints):
            points, directions = map(np.concatenate, zip(*self._hints, strict=True))
            hints = Hints(points, directions, hinted_by)
        points = flat[: 3 * count].reshape(3, count).T
        system = system or System()
        if _were_rounded(some := sample(points, 10_000)):
            self.note_rounding(some)
        return Cloud(self._path, points, system, self._dropped, hints, rounding=self._rounding)


def _were_rounded(points: Floats) -> bool:
    """Whether doubles once went through 32 bits. A regular grid is coarser than their steps."""
    singles = points.astype(np.float32)
    if len(points) < 100 or not np.array_equal(singles, points):
        return False
    steps = np.spacing(np.abs(singles).max(axis=0))
    gaps = [np.diff(np.unique(column)) for column in points.T[:2]]
    return all(not len(gap) or gap.min() <= step for gap, step in zip(gaps, steps, strict=False))


def fewer_than_promised(path: Path, promised: int, held: int, what: str = "points") -> Exception:
    return LithoscopeError(
        f"{path} is truncated: its header promises {promised:,} {what} and it holds {held:,}. "
        "Copy or export it again."
    )
