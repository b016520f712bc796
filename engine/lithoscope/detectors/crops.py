"""Training crops with their boxes: scaled, turned, in mosaics, with foregrounds, and relit."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Any

import cv2
import numpy as np
from torch.utils.data import DataLoader

from lithoscope.datasets.examples import log_uniform
from lithoscope.detectors.foregrounds import Foreground, paste
from lithoscope.detectors.pictures import BLANK, BoxedPicture, Pictures
from lithoscope.training.augmentation import relight

SCALES = (0.6, 1.5)
MOSAIC_SHARE = 0.5
PASTED_SHARE = 0.3
ON_OBJECT_SHARE = 0.6
UPRIGHT_SHARE = 0.5
# What must show of a cut box, as a share of it or of the window, for it to keep its label.
LEAST_VISIBLE = 0.25
LEAST_SIDE = 2
MOST_WORKERS = 8


@dataclass(frozen=True)
class Crops:
    """`mosaic` is the share of crops that are made of four pictures."""

    pictures: Pictures
    side: int
    mosaic: float = MOSAIC_SHARE
    foregrounds: Sequence[Foreground] = ()

    def draw(self, rng: np.random.Generator) -> BoxedPicture:
        cuts = [[0, self.side]] * 2
        if rng.random() < self.mosaic:
            cuts = [[0, int(share * self.side), self.side] for share in rng.uniform(0.3, 0.7, 2)]
        rgb = np.full((self.side, self.side, 3), BLANK, np.uint8)
        parts = []
        for (left, right), (top, bottom) in product(*map(pairwise, cuts)):
            part = self._window(rng, np.array([right - left, bottom - top]))
            height, width = part.rgb.shape[:2]
            x, y = rng.integers([left, top], [right - width + 1, bottom - height + 1])
            rgb[y : y + height, x : x + width] = part.rgb
            parts.append(replace(part, corners=part.corners + np.array([x, y, x, y])))
        crop = BoxedPicture(
            rgb,
            np.concatenate([part.corners for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.all([part.known for part in parts], axis=0),
        )
        while self.foregrounds and rng.random() < PASTED_SHARE:
            crop = paste(crop, self.foregrounds[int(rng.integers(len(self.foregrounds)))], rng)
        crop = _mirrored(crop) if rng.random() < 0.5 else crop
        for _ in range(0 if rng.random() < UPRIGHT_SHARE else rng.integers(4)):
            crop = _mirrored(_transposed(crop))
        return replace(crop, rgb=relight(np.ascontiguousarray(crop.rgb), rng))

    def _window(self, rng: np.random.Generator, size: Any) -> BoxedPicture:
        """Part of a random picture, magnified to `size` (width, height) at most."""
        picture = self.pictures[int(rng.integers(len(self.pictures)))]
        extent, scale = np.array(picture.rgb.shape[1::-1]), log_uniform(rng, *SCALES)
        span = np.clip(size / scale, 1, extent).astype(int)
        start = rng.integers(extent - span + 1)
        if len(picture.labels) and rng.random() < ON_OBJECT_SHARE:
            centre = rng.choice(picture.corners).reshape(2, 2).mean(axis=0)
            start = np.clip(centre - span * rng.uniform(0.2, 0.8, 2), 0, extent - span).astype(int)
        return cut(picture, start, span).resized(
            *np.clip((span * scale).round(), 1, size).astype(int)
        )

    def batches(self, rng: np.random.Generator, size: int, workers: int) -> Iterator[Any]:
        """The same batches whatever the number of worker processes."""
        source: Any = _Batches(self, size, int(rng.integers(2**31)))
        return iter(
            DataLoader(
                source,
                batch_size=None,
                collate_fn=list,
                num_workers=workers,
                multiprocessing_context="fork" if workers else None,
                worker_init_fn=lambda _: cv2.setNumThreads(0),
            )
        )


@dataclass(frozen=True)
class _Batches:
    crops: Crops
    size: int
    seed: int

    def __len__(self) -> int:
        return 2**31 - 1

    def __getitem__(self, number: int) -> list[BoxedPicture]:
        rng = np.random.default_rng([self.seed, number])
        return [self.crops.draw(rng) for _ in range(self.size)]


def spare_workers(device: str) -> int:
    """The cores that a GPU leaves idle. Only a forked process shares the pictures in memory."""
    if device == "cpu" or sys.platform != "linux":
        return 0
    return min(MOST_WORKERS, (os.cpu_count() or 1) - 1)


def cut(picture: BoxedPicture, start: Any, span: Any) -> BoxedPicture:
    """The window at `start` (column, row) of size `span`, with the boxes that still show."""
    corners = np.clip(picture.corners - np.tile(start, 2), 0, np.tile(span, 2))
    sides = corners[:, 2:] - corners[:, :2]
    whole = (picture.corners[:, 2:] - picture.corners[:, :2]).prod(axis=1)
    kept = sides.prod(axis=1) >= LEAST_VISIBLE * np.minimum(whole, np.prod(span))
    kept &= sides.min(axis=1) >= LEAST_SIDE
    rgb = picture.rgb[start[1] : start[1] + span[1], start[0] : start[0] + span[0]]
    return BoxedPicture(rgb, corners[kept], picture.labels[kept], picture.known)


def _mirrored(crop: BoxedPicture) -> BoxedPicture:
    corners = crop.corners.copy()
    corners[:, [2, 0]] = crop.rgb.shape[1] - crop.corners[:, [0, 2]]
    return replace(crop, rgb=cv2.flip(crop.rgb, 1), corners=corners)


def _transposed(crop: BoxedPicture) -> BoxedPicture:
    return replace(crop, rgb=cv2.transpose(crop.rgb), corners=crop.corners[:, [1, 0, 3, 2]])
