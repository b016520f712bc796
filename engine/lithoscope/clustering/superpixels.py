"""SLIC superpixels, each given to the cluster that most of its pixels belong to."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import slic

from lithoscope.background.overview import reduced
from lithoscope.clustering.palette import Lab, Palette, to_lab
from lithoscope.inference.runtime import Runtime, worker_count
from lithoscope.inference.segmenter import Logits, Rgb, logit
from lithoscope.packs.manifest import Pack, PackClass

# SLIC works on a picture reduced until a superpixel is about this wide.
WORKING_SIZE = 8
ITERATIONS = 4
TILE_SIDE = 1280
# In superpixels. An edge disturbs only those that lie this near to it.
MARGIN = 2
ANY_SHARE = 0.01


class Slic:
    """Numbers the superpixels of a Lab picture whose sides are multiples of `size`."""

    device = "cpu"
    batch_size = 1

    def __init__(self, size: int, compactness: float) -> None:
        self.workers = worker_count()
        self.size = size
        self._compactness = compactness

    def run(self, *inputs: Lab) -> NDArray[np.float32]:
        (lab,) = inputs
        # scikit-image stretches each picture to 0..1, which would make tiles disagree.
        stretch = float(np.ptp(lab)) or 1.0
        numbers = slic(
            lab,
            n_segments=lab.shape[0] * lab.shape[1] // self.size**2,
            compactness=self._compactness / stretch,
            max_num_iter=ITERATIONS,
            convert2lab=False,
            min_size_factor=0.4,
            start_label=0,
        )
        return numbers.astype(np.float32)


class ClusterSegmenter:
    """Clusters as a model, so that they are tiled, traced and stored as damage is.

    `names` has each cluster's class, or None to leave it out. `cleared` are classes of an earlier
    run that are found nowhere, so that this run replaces them.
    """

    def __init__(
        self,
        palette: Palette,
        names: Sequence[str | None],
        superpixel_px: int,
        compactness: float,
        cleared: Sequence[str] = (),
    ) -> None:
        self._palette = palette
        self._reduction = max(1, superpixel_px // WORKING_SIZE)
        self._step = round(superpixel_px / self._reduction)
        size = self._step * self._reduction
        named = [name for name in names if name]
        keys = list(dict.fromkeys([*named, *cleared]))
        self._channels = np.array([keys.index(name) if name else len(keys) for name in names])
        self.runtime: Runtime = Slic(self._step, compactness)
        self.pack = Pack(
            Path(),
            "K-Means and SLIC",
            tuple(PackClass(key, ANY_SHARE) for key in keys),
            tile_size=size * (TILE_SIDE // size),
            tile_margin=size * MARGIN,
        )

    def predict(self, tiles: Sequence[Rgb], sensitivity: float = 50) -> list[Logits]:
        return [self._logits(tile) for tile in tiles]

    def _logits(self, tile: Rgb) -> Logits:
        """A class's confidence is the share of the superpixel's pixels that voted for it."""
        small = cv2.medianBlur(reduced(tile, self._reduction), 3)
        below, beside = (-side % self._step for side in small.shape[:2])
        lab = to_lab(np.pad(small, ((0, below), (0, beside), (0, 0)), mode="edge"))
        superpixels = self.runtime.run(lab).astype(np.intp)
        count = len(self._palette.centres)
        ballots = superpixels * count + self._palette.nearest(lab)
        votes = np.bincount(ballots.ravel(), minlength=(superpixels.max() + 1) * count)
        votes = votes.reshape(-1, count)
        share = (votes.max(axis=1) / votes.sum(axis=1).clip(1)).clip(2 * ANY_SHARE, 0.9999)
        sureness = np.log(share / (1 - share)).astype(np.float32)[superpixels]
        channels = self._channels[votes.argmax(axis=1)][superpixels]
        absent = np.float32(logit(ANY_SHARE) - 1)
        logits = np.empty((len(self.pack.classes), *tile.shape[:2]), np.float32)
        for channel, plane in enumerate(logits):
            coarse = np.where(channels == channel, sureness, absent)
            size = [side * self._reduction for side in coarse.shape[::-1]]
            fine = cv2.resize(coarse, size, interpolation=cv2.INTER_NEAREST_EXACT)
            plane[:] = fine[: tile.shape[0], : tile.shape[1]]
        return logits
