"""Labelled pictures of any format as pixels with boxes, at the scale that a detector learns at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.datasets.examples import Pixels
from lithoscope.datasets.pictures import LabelledPicture

# The grey with which YOLO fills what is not picture.
BLANK = 114
ALBUM_BYTES = 1_000_000_000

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
    """Pictures at their `zooms`. Those that do not fit in memory are read again each time."""

    def __init__(
        self, pictures: Sequence[LabelledPicture], zooms: Sequence[float], keys: Sequence[str]
    ) -> None:
        self._pictures, self._zooms, self._keys = pictures, zooms, keys
        self._held: dict[int, BoxedPicture] = {}
        self._room = ALBUM_BYTES

    def __len__(self) -> int:
        return len(self._pictures)

    def __getitem__(self, index: int) -> BoxedPicture:
        if index in self._held:
            return self._held[index]
        picture = boxed(self._pictures[index], self._keys).zoomed(self._zooms[index])
        if picture.rgb.nbytes <= self._room:
            self._held[index] = picture
            self._room -= picture.rgb.nbytes
        return picture

    def fill(self) -> None:
        """Read what fits now, so that worker processes share it."""
        for index in range(len(self)):
            self[index]
            if index not in self._held:
                break
