"""Which found box answers for which true one. The work grows with the boxes that overlap."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import shapely
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]

UNPAIRED = -1
LEAST_IOU = 0.5
TINY = np.finfo(float).tiny


class Labelled(Protocol):
    """The boxes of one picture: N × 4 (x0, y0, x1, y1), and each one's index among the classes."""

    @property
    def corners(self) -> NDArray[Any]: ...

    @property
    def labels(self) -> NDArray[Any]: ...


class Found(Labelled, Protocol):
    @property
    def scores(self) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Overlaps:
    """Pairs that overlap by `LEAST_IOU` or more, with the surest found box's best pair first."""

    found: Indices
    true: Indices
    iou: Floats
    same_label: NDArray[np.bool_]
    found_count: int

    @classmethod
    def of(cls, found: Found, true: Labelled) -> Self:
        ours, theirs = corners_of(found), corners_of(true)
        rows, columns, shared = _meetings(ours, theirs)
        iou = shared / np.maximum(_areas(ours)[rows] + _areas(theirs)[columns] - shared, TINY)
        # Ties fall as in COCO: to the earlier found box, and the later true one.
        order = np.lexsort((-columns, -iou, rows, -np.asarray(found.scores)[rows]))
        order = order[iou[order] >= LEAST_IOU]
        rows, columns = rows[order], columns[order]
        same = np.asarray(found.labels)[rows] == np.asarray(true.labels)[columns]
        return cls(rows, columns, iou[order], same, len(ours))

    def partners(self, *rounds: NDArray[np.bool_]) -> Indices:
        """Each found box's true one, or UNPAIRED. Each round allows some of the pairs."""
        paired: dict[int, int] = {}
        taken = set()
        for allowed in rounds:
            for row, column in np.column_stack([self.found, self.true])[allowed].tolist():
                if row not in paired and column not in taken:
                    paired[row] = column
                    taken.add(column)
        partners = np.full(self.found_count, UNPAIRED, np.intp)
        partners[list(paired)] = list(paired.values())
        return partners


def share_in_crowd(found: Labelled, crowds: Labelled) -> Floats:
    """For each found box, the greatest share of it that lies in one crowd of its class."""
    ours = corners_of(found)
    rows, columns, shared = _meetings(ours, corners_of(crowds))
    same = np.asarray(found.labels)[rows] == np.asarray(crowds.labels)[columns]
    most = np.zeros(len(ours))
    np.maximum.at(most, rows[same], shared[same])
    return most / np.maximum(_areas(ours), TINY)


def corners_of(boxes: Labelled) -> Floats:
    return np.asarray(boxes.corners, np.float64).reshape(-1, 4)


def rectangles(corners: Floats) -> Any:
    return shapely.box(*corners.T)


def _meetings(ours: Floats, theirs: Floats) -> tuple[Indices, Indices, Floats]:
    """The pairs that meet, and the area that they share."""
    rows, columns = shapely.STRtree(rectangles(theirs)).query(rectangles(ours))
    one, other = ours[rows], theirs[columns]
    sides = np.minimum(one[:, 2:], other[:, 2:]) - np.maximum(one[:, :2], other[:, :2])
    return rows, columns, sides.prod(axis=1)


def _areas(corners: Floats) -> Floats:
    return (corners[:, 2:] - corners[:, :2]).prod(axis=1)
