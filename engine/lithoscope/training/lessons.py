"""Crops made ready to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.datasets.examples import UNKNOWN, YES, Crop, Pixels, Source

FULL = 255


@dataclass(frozen=True)
class Lesson:
    """A crop with its labels at half size, where both networks draw.

    `truth` is each class's share of a pixel, and `known` how far to trust it, both up to FULL.
    `features` are the foundation model's. `anchor` holds logits to keep where nothing is known.
    """

    rgb: Pixels
    truth: Pixels
    known: Pixels
    features: NDArray[np.float16] | None = None
    anchor: NDArray[np.float16] | None = None

    @classmethod
    def of(cls, crop: Crop) -> "Lesson":
        known = _halved(crop.target != UNKNOWN)
        return cls(crop.rgb, _halved(crop.target == YES), known * (known == FULL))

    def completed(self, scores: NDArray[np.float32], trust: float) -> "Lesson":
        """With another network's probabilities wherever there is no label."""
        unknown = self.known == 0
        return replace(
            self,
            truth=np.where(unknown, (scores * FULL + 0.5).astype(np.uint8), self.truth),
            known=np.where(unknown, np.uint8(trust * FULL), self.known),
        )

    def part(self, size: int, rng: np.random.Generator) -> "Lesson":
        """A smaller square, perhaps mirrored. Features hold for the whole window only, and go."""
        half = size // 2
        top, left = rng.integers(self.truth.shape[1] - half + 1, size=2)
        way = rng.choice((1, -1))
        rgb = self.rgb[2 * top : 2 * top + size, 2 * left : 2 * left + size][:, ::way]
        inside = np.s_[:, top : top + half, left : left + half]
        anchor = None if self.anchor is None else self.anchor[inside][..., ::way]
        truth, known = self.truth[inside][..., ::way], self.known[inside][..., ::way]
        return Lesson(rgb, truth, known, anchor=anchor)


def _halved(masks: NDArray[np.bool_]) -> Pixels:
    size = (masks.shape[2] // 2, masks.shape[1] // 2)
    planes = masks.view(np.uint8) * np.uint8(FULL)
    return np.stack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in planes])


def draw_crop(sources: Sequence[Source], rng: np.random.Generator, size: int) -> Crop:
    weights = np.array([source.weight for source in sources], float)
    return sources[rng.choice(len(sources), p=weights / weights.sum())].draw(rng, size)


def draw_mosaic(sources: Sequence[Source], rng: np.random.Generator, size: int) -> Crop:
    """Four crops as one, which puts damage beside walls that it was never photographed on."""
    rows = [[draw_crop(sources, rng, size // 2) for _ in range(2)] for _ in range(2)]
    rgb = np.vstack([np.hstack([crop.rgb for crop in row]) for row in rows])
    return Crop(rgb, np.block([[crop.target for crop in row] for row in rows]))
