"""One statue's picture, with what in it is background and what is damage."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
from affine import Affine
from numpy.typing import NDArray

from lithoscope.photos.files import with_plain_background

Mask = NDArray[np.bool_]
Pixels = NDArray[Any]

# Grey levels between the darkest and lightest part. Less is a camera's or a JPEG's noise.
LEAST_CONTRAST = 3


@dataclass(frozen=True)
class Picture:
    """Upright RGB. `subject` is None if the statue's outline is unknown or is the whole frame.

    `to_source` leads from these pixels to those of the upright photo, or of the orthophoto.
    """

    rgb: Pixels
    subject: Mask | None = None
    damaged: Mask | None = None
    to_source: Affine = field(default_factory=Affine.identity)

    @property
    def size(self) -> tuple[int, int]:
        return self.rgb.shape[1], self.rgb.shape[0]

    @property
    def grey(self) -> Pixels:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @property
    def is_blank(self) -> bool:
        return bool(np.ptp(resized(self.grey, (24, 24))) < LEAST_CONTRAST)

    def without_background(self, subject: Mask) -> "Picture":
        if subject.all():
            return self
        return replace(self, rgb=with_plain_background(self.rgb, subject), subject=subject)

    def fitted(self, side: int) -> "Picture":
        """Shrunk or enlarged until its longer side has this length."""
        zoom = side / max(self.size)
        size = (max(1, round(self.size[0] * zoom)), max(1, round(self.size[1] * zoom)))
        scale = Affine.scale(size[0] / self.size[0], size[1] / self.size[1])
        return self._moved(scale, lambda pixels, _: resized(pixels, size))

    def at_most(self, side: int) -> "Picture":
        return self if max(self.size) <= side else self.fitted(side)

    def warped(self, move: Affine, size: tuple[int, int]) -> "Picture":
        """Whatever comes in from outside the frame is background."""
        whole = np.ones(self.rgb.shape[:2], bool) if self.subject is None else self.subject
        fill = cv2.mean(self.rgb, whole.view(np.uint8))[:3]
        # OpenCV counts from a pixel's centre, and Affine from its corner.
        matrix = np.reshape(
            Affine.translation(-0.5, -0.5) @ move @ Affine.translation(0.5, 0.5), (3, 3)
        )[:2]
        return replace(self, subject=whole)._moved(
            move,
            lambda pixels, is_mask: cv2.warpAffine(
                pixels, matrix, size, borderValue=(0,) if is_mask else fill
            ),
        )

    def mirrored(self) -> "Picture":
        flip = Affine(-1, 0, self.size[0], 0, 1, 0)
        return self._moved(flip, lambda pixels, _: cv2.flip(pixels, 1))

    def _moved(self, move: Affine, resample: Callable[[Pixels, bool], Pixels]) -> "Picture":
        subject, damaged = (
            None if mask is None else resample(mask * np.uint8(255), True) > 127
            for mask in (self.subject, self.damaged)
        )
        return Picture(resample(self.rgb, False), subject, damaged, self.to_source @ ~move)


def without_holes(mask: Pixels) -> Mask:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), outlines, -1, 1, cv2.FILLED) > 0


def resized(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """One axis at a time if only one shrinks, since OpenCV averages only when neither grows."""
    height, width = pixels.shape[:2]
    shrunk = (min(width, size[0]), min(height, size[1]))
    if shrunk != (width, height):
        pixels = cv2.resize(pixels, shrunk, interpolation=cv2.INTER_AREA)
    return pixels if shrunk == size else cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


@dataclass(frozen=True)
class Statue:
    """`read` takes the length of side, in pixels, below which the picture is not to be shrunk.

    `damaged_percent` is of the area that a survey saw, and None if none saw the statue.
    """

    name: str
    read: Callable[[int], Picture]
    damaged_percent: float | None = None
