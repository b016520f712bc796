"""Labelled pictures of any format as pixels with boxes, at the scale that a detector learns at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope import progress
from lithoscope.datasets.examples import Pixels
from lithoscope.datasets.pictures import LabelledPicture

# The grey with which YOLO fills what is not picture.
BLANK = 114
ALBUM_BYTES = 600_000_000
PIXELS_READ_A_DRAW = 200_000

Corners = NDArray[np.float32]


@dataclass(frozen=True)
class BoxedPicture:
    """`corners` is N × 4 (x0, y0, x1, y1). `known` says which classes were looked for in it."""

    rgb: Pixels
    corners: Corners
    labels: NDArray[np.intp]
    known: NDArray[np.bool_]

    def resized(self, width: int, height: int) -> Self:
        factors = np.array([width, height], np.float32) / self.rgb.shape[1::-1]
        method = cv2.INTER_AREA if factors.max() <= 0.75 else cv2.INTER_LINEAR
        rgb = cv2.resize(self.rgb, (width, height), interpolation=method)
        return replace(self, rgb=rgb, corners=self.corners * np.tile(factors, 2))

    def zoomed(self, zoom: float) -> Self:
        return self.resized(*(max(1, round(side * zoom)) for side in self.rgb.shape[1::-1]))


class Pictures(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> BoxedPicture: ...


def boxes_of(picture: LabelledPicture, keys: Sequence[str]) -> tuple[Corners, NDArray[np.intp]]:
    """The bounds of each drawn object, or of each patch of a mask."""
    shapes = picture.read_shapes()
    shapes = picture.read_labels().traced() if shapes is None else shapes
    shapes = [shape for shape in shapes if shape.class_name in keys]
    corners = np.array([shape.footprint.bounds for shape in shapes], np.float32).reshape(-1, 4)
    return corners, np.array([keys.index(shape.class_name) for shape in shapes], np.intp)


def boxed(picture: LabelledPicture, keys: Sequence[str]) -> BoxedPicture:
    """Ground that nobody looked at is blanked, so that it is not learned as sound."""
    rgb = picture.read_rgb()
    if picture.classes and (unknown := picture.read_labels().unknown).any():
        rgb = np.where(unknown[..., None], np.uint8(BLANK), rgb)
    known = np.array([key in picture.classes for key in keys])
    return BoxedPicture(rgb, *boxes_of(picture, keys), known)


class Album:
    """Pictures at their `zooms`. If they do not all fit in memory they take turns, and one that is
    there stands in for one that is not: reading a large photo costs as much as a whole step."""

    def __init__(
        self, pictures: Sequence[LabelledPicture], zooms: Sequence[float], keys: Sequence[str]
    ) -> None:
        self._pictures, self._zooms, self._keys = pictures, zooms, keys
        self._held: dict[int, BoxedPicture] = {}
        self._draws = size = 0
        # Read now, so that worker processes share them.
        for index in np.random.default_rng(0).permutation(len(pictures)).tolist():
            if (size := size + self._read(index).rgb.nbytes) > ALBUM_BYTES:
                break
            progress.advance(max(len(self._held) / len(pictures), size / ALBUM_BYTES))

    def __len__(self) -> int:
        return len(self._pictures)

    def __getitem__(self, index: int) -> BoxedPicture:
        if index in self._held:
            return self._held[index]
        self._draws += 1
        if self._draws * PIXELS_READ_A_DRAW < math.prod(self._pictures[index].size):
            return list(self._held.values())[index % len(self._held)]
        self._draws = 0
        del self._held[next(iter(self._held))]
        return self._read(index)

    def _read(self, index: int) -> BoxedPicture:
        self._held[index] = boxed(self._pictures[index], self._keys).zoomed(self._zooms[index])
        return self._held[index]
