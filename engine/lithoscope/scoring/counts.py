"""Counts for one class. Add them over pictures, then ask for a score; 0/0 gives None."""

from dataclasses import astuple, dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.morphology import skeletonize

from lithoscope.scoring.scores import ratio

Mask = NDArray[np.bool_]

TOLERANCE_PX = 4


def count(mask: Mask, known: Mask | None = None) -> int:
    return int(np.count_nonzero(mask if known is None else mask & known))


@dataclass(frozen=True)
class _Counts:
    def __add__(self, other: Self) -> Self:
        return type(self)(*map(sum, zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class PixelCounts(_Counts):
    """Pixels by whether the class was found there and whether the reference has it."""

    agreed: int = 0
    extra: int = 0
    missed: int = 0
    sound: int = 0

    @classmethod
    def of(cls, found: Mask, reference: Mask, known: Mask | None = None) -> Self:
        """Compare two masks, on the `known` pixels only."""
        agreed = count(found & reference, known)
        extra, missed = count(found, known) - agreed, count(reference, known) - agreed
        total = found.size if known is None else count(known)
        return cls(agreed, extra, missed, total - agreed - extra - missed)

    @property
    def total(self) -> int:
        return self.agreed + self.extra + self.missed + self.sound

    @property
    def iou(self) -> float | None:
        return ratio(self.agreed, self.agreed + self.extra + self.missed)

    @property
    def precision(self) -> float | None:
        return ratio(self.agreed, self.agreed + self.extra)

    @property
    def recall(self) -> float | None:
        return ratio(self.agreed, self.agreed + self.missed)

    @property
    def f1(self) -> float | None:
        return ratio(2 * self.agreed, 2 * self.agreed + self.extra + self.missed)

    @property
    def accuracy(self) -> float | None:
        """The share of all pixels that are right. A rare class scores high by finding nothing."""
        return ratio(self.agreed + self.sound, self.total)

    @property
    def found_percent(self) -> float | None:
        return ratio(100 * (self.agreed + self.extra), self.total)

    @property
    def reference_percent(self) -> float | None:
        return ratio(100 * (self.agreed + self.missed), self.total)


@dataclass(frozen=True)
class CentreLineCounts(_Counts):
    """Pixels of two masks' skeletons, and how many lie near the other skeleton.

    Both masks are thinned to one pixel (Zhang and Suen). Precision is the share of the found
    skeleton within the tolerance (Euclidean, inclusive) of the reference's skeleton, recall is
    the reverse, and F1 their harmonic mean. So the width that a crack was drawn at hardly counts.
    """

    found: int = 0
    found_matched: int = 0
    reference: int = 0
    reference_matched: int = 0

    @classmethod
    def of(
        cls, found: Mask, reference: Mask, known: Mask | None = None, tolerance: int = TOLERANCE_PX
    ) -> Self:
        """Compare two masks. They are thinned whole, and then only `known` pixels are counted."""
        return cls.of_skeletons(skeleton(found), skeleton(reference), known, tolerance)

    @classmethod
    def of_skeletons(
        cls, found: Mask, reference: Mask, known: Mask | None = None, tolerance: int = TOLERANCE_PX
    ) -> Self:
        """For a threshold search, which need not thin the reference every time."""
        return cls(
            count(found, known),
            count(found & _near(reference, tolerance), known),
            count(reference, known),
            count(reference & _near(found, tolerance), known),
        )

    @property
    def precision(self) -> float | None:
        return ratio(self.found_matched, self.found)

    @property
    def recall(self) -> float | None:
        return ratio(self.reference_matched, self.reference)

    @property
    def f1(self) -> float | None:
        if not self.found and not self.reference:
            return None
        precision, recall = self.precision or 0.0, self.recall or 0.0
        return ratio(2 * precision * recall, precision + recall) or 0.0


def skeleton(mask: Mask) -> Mask:
    thinned = np.zeros(mask.shape, np.bool_)
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if width:
        inside = np.s_[top : top + height, left : left + width]
        thinned[inside] = skeletonize(mask[inside])
    return thinned


def _near(mask: Mask, distance: int) -> Mask:
    steps = np.arange(-distance, distance + 1)
    disc = (np.hypot(steps[:, None], steps) <= distance).astype(np.uint8)
    return np.asarray(cv2.dilate(mask.astype(np.uint8), disc) > 0)
