"""Boxes in pixels, and the arithmetic on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lithoscope.packs.manifest import Pack

Corners = NDArray[np.float64]


@dataclass(frozen=True)
class Boxes:
    """`corners` is N × 4: left, top, right, bottom. `labels` count the pack's classes from 0."""

    corners: Corners
    scores: NDArray[np.float64]
    labels: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: Any) -> "Boxes":
        return Boxes(self.corners[chosen], self.scores[chosen], self.labels[chosen])


NO_BOXES = Boxes(np.empty((0, 4)), np.empty(0), np.empty(0, np.int64))


def concatenated(parts: Sequence[Boxes]) -> Boxes:
    parts = [NO_BOXES, *parts]
    return Boxes(
        np.concatenate([part.corners for part in parts]),
        np.concatenate([part.scores for part in parts]),
        np.concatenate([part.labels for part in parts]),
    )


def areas(corners: Corners) -> NDArray[np.float64]:
    return (corners[:, 2:] - corners[:, :2]).clip(min=0).prod(axis=1)


def centres(corners: Corners) -> NDArray[np.float64]:
    return (corners[:, :2] + corners[:, 2:]) / 2


def shared(one: Corners, other: Corners) -> Corners:
    """Row by row. Where two boxes do not meet, the result has no area."""
    return np.hstack([np.maximum(one[:, :2], other[:, :2]), np.minimum(one[:, 2:], other[:, 2:])])


def bounds_by(group: NDArray[np.intp], corners: Corners, count: int) -> Corners:
    """The box around each numbered group of boxes."""
    low, high = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
    np.minimum.at(low, group, corners[:, :2])
    np.maximum.at(high, group, corners[:, 2:])
    return np.hstack([low, high])


def damage_keys(pack: Pack) -> list[str]:
    """The survey's class for each label."""
    return [one.damage or one.key for one in pack.classes]


def families(pack: Pack) -> NDArray[np.int64]:
    """Labels that differ only in material or grade get one number: they can name one object."""
    return np.unique(damage_keys(pack), return_inverse=True)[1]
