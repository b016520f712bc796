"""Turns RGB tiles into a score for each class at each pixel."""

import math
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.errors import LithoscopeError
from lithoscope.inference.preprocessing import preprocess
from lithoscope.inference.runtime import Planes, Runtime, SiftingRuntime
from lithoscope.packs.manifest import STRIDE, Pack

Rgb = NDArray[np.uint8]
# Classes × height × width. The sigmoid is left until the few pixels that matter are known.
Logits = NDArray[np.float32]

CERTAIN = 1e-7


class Segmenter(Protocol):
    """Safe to call from `runtime.workers` threads, with `runtime.batch_size` tiles of any size."""

    pack: Pack
    runtime: Runtime

    def predict(self, tiles: Sequence[Rgb], sensitivity: float = 50) -> list[Logits]:
        """The logits of `pack.classes`. A pixel is damage above `cuts(pack, sensitivity)`."""


@runtime_checkable
class SiftingSegmenter(Segmenter, Protocol):
    def sift(self, tiles: Sequence[Rgb], sensitivity: float = 50) -> list[Planes]:
        """As `predict`, but it may leave out a class that is nowhere above its cut."""


def sifted(segmenter: Segmenter, tiles: Sequence[Rgb], sensitivity: float = 50) -> list[Planes]:
    if isinstance(segmenter, SiftingSegmenter):
        return segmenter.sift(tiles, sensitivity)
    return [dict(enumerate(logits)) for logits in segmenter.predict(tiles, sensitivity)]


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


def cuts(pack: Pack, sensitivity: float = 50) -> list[float]:
    """Each class's threshold as a logit. Sensitivity multiplies the odds of damage."""
    return [logit(one.threshold) - logit(sensitivity / 100) for one in pack.classes]


def normalise(tiles: Sequence[Rgb], pack: Pack, height: int, width: int) -> NDArray[np.float32]:
    """Tiles as one network input, each mirrored at its right and bottom up to the given size."""
    batch = np.empty((len(tiles), 3, height, width), np.float32)
    for planes, tile in zip(batch, tiles, strict=True):
        bands = cv2.split(_prepared(tile, pack, height, width))
        for plane, band, mean, std in zip(planes, bands, pack.mean, pack.std, strict=True):
            np.multiply(band, np.float32(1 / (255 * std)), out=plane)
            plane -= mean / std
    return batch


def _at_size(plane: NDArray[np.float32], height: int, width: int) -> NDArray[np.float32]:
    same = plane.shape == (height, width)
    return plane if same else np.asarray(cv2.resize(plane, (width, height)), np.float32)


def _prepared(tile: Rgb, pack: Pack, height: int, width: int) -> Rgb:
    below, beside = height - tile.shape[0], width - tile.shape[1]
    if below or beside:
        tile = np.asarray(cv2.copyMakeBorder(tile, 0, below, 0, beside, cv2.BORDER_REFLECT_101))
    return preprocess(tile, pack.preprocessing) if pack.preprocessing else tile


class NetworkSegmenter:
    """One network that looks at every pixel."""

    def __init__(self, pack: Pack, runtime: Runtime) -> None:
        self.pack = pack
        self.runtime = runtime

    def predict(self, tiles: Sequence[Rgb], sensitivity: float = 50) -> list[Logits]:
        height, width = self._shape(tiles)
        output = self.runtime.run(normalise(tiles, self.pack, height, width))
        return [
            self._logits(scores, height, width)[:, : tile.shape[0], : tile.shape[1]]
            for scores, tile in zip(output, tiles, strict=True)
        ]

    def sift(self, tiles: Sequence[Rgb], sensitivity: float = 50) -> list[Planes]:
        return self.above(tiles, cuts(self.pack, sensitivity))

    def above(self, tiles: Sequence[Rgb], floors: Sequence[float]) -> list[Planes]:
        """The logits of at least those classes that pass their floor somewhere."""
        pack = self.pack
        # After a softmax, a channel's own extremes no longer bound it.
        if not isinstance(self.runtime, SiftingRuntime) or pack.activation == "softmax":
            return [dict(enumerate(logits)) for logits in self.predict(tiles)]
        channels = pack.channels or range(len(pack.classes))

        def choose(extremes: NDArray[np.float32]) -> list[int]:
            peaks = self._logits(extremes, 1, 2).max(axis=(1, 2))
            return [channels[row] for row in np.flatnonzero(peaks > floors)]

        height, width = self._shape(tiles)
        rgb = np.stack([_prepared(tile, pack, height, width) for tile in tiles])
        found = self.runtime.run_sifted(rgb, (pack.mean, pack.std), choose)
        return [
            {
                row: self._as_logits(_at_size(planes[channel], height, width))[
                    : tile.shape[0], : tile.shape[1]
                ]
                for row, channel in enumerate(channels)
                if channel in planes
            }
            for planes, tile in zip(found, tiles, strict=True)
        ]

    def _shape(self, tiles: Sequence[Rgb]) -> tuple[int, ...]:
        return self.pack.fixed_shape or tuple(
            math.ceil(max(tile.shape[axis] for tile in tiles) / STRIDE) * STRIDE for axis in (0, 1)
        )

    def _logits(self, scores: NDArray[np.float32], height: int, width: int) -> Logits:
        pack = self.pack
        if scores.ndim == 2:
            scores = scores[None]
        self._check(scores)
        if scores.shape[1:] != (height, width):
            scores = np.stack([_at_size(plane, height, width) for plane in scores])
        if pack.activation == "softmax":
            scores = np.exp(scores - scores.max(axis=0))
            scores /= scores.sum(axis=0)
        if pack.channels:
            first, count = pack.channels[0], len(pack.channels)
            in_order = pack.channels == tuple(range(first, first + count))
            # A slice saves copying the tile.
            scores = scores[slice(first, first + count) if in_order else list(pack.channels)]
        return self._as_logits(scores)

    def _as_logits(self, scores: NDArray[np.float32]) -> Logits:
        if self.pack.activation == "sigmoid":
            return scores
        scores = np.clip(scores, CERTAIN, 1 - CERTAIN)
        return np.log(scores / (1 - scores))

    def _check(self, scores: NDArray[np.float32]) -> None:
        """A model that answers nonsense must not pass for one that found no damage."""
        pack = self.pack
        fits = len(scores) > max(pack.channels) if pack.channels else len(scores) == len(pack.keys)
        if scores.ndim != 3 or not fits:
            fault = f"gives an output of shape {scores.shape} for {len(pack.classes)} classes"
        elif not np.isfinite(scores[:, ::8].max()):
            fault = "gives values that are not numbers"
        elif pack.activation == "none" and np.abs(scores[:, ::8] - 0.5).max() > 0.51:
            fault = "gives values outside 0 to 1, where probabilities were expected"
        else:
            return
        raise LithoscopeError(f"The model {pack.network_file} {fault}. Export it again.")
