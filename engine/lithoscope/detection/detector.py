"""Turns RGB tiles into boxes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.detection.boxes import Boxes, areas, families
from lithoscope.errors import LithoscopeError
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.runtime import Runtime
from lithoscope.inference.segmenter import Rgb, cuts, normalise
from lithoscope.packs.layouts import END_TO_END, LAYOUTS, WITH_MASKS, candidates
from lithoscope.packs.manifest import STRIDE, Pack

# YOLO learns with this grey around its pictures. A mirrored tile would show objects twice.
PADDING = 114
# Networks with a sixth level halve a picture once more.
LARGEST_STRIDE = 2 * STRIDE
MOST_CANDIDATES = 10_000
# An end-to-end network has chosen already, and may only name one object by two labels.
SAME_BOX_IOU = 0.8
# It also fails on a picture with fewer candidates than the boxes that it lists.
LEAST_END_TO_END_SIDE = 256


@dataclass(frozen=True)
class Detected:
    """One tile's boxes. A box's mask is where its `weights` times the `prototypes` are positive.

    A pixel of the prototypes covers `stride` of the tile's.
    """

    boxes: Boxes
    weights: NDArray[np.float32]
    prototypes: NDArray[np.float32]
    stride: float


class Detector:
    """Safe to call from several threads."""

    def __init__(self, pack: Pack, runtime: Runtime) -> None:
        if pack.layout not in LAYOUTS:
            raise LithoscopeError(
                f"The detector {pack.network_file} has the layout '{pack.layout}', which is not "
                f"one of {', '.join(LAYOUTS)}. Correct its pack.json, or upgrade Lithoscope."
            )
        self.pack, self.runtime = pack, runtime
        self._families = families(pack)

    def predict(self, tiles: Sequence[Rgb], sensitivity: float = 50) -> list[Detected]:
        return self.above(tiles, 1 / (1 + np.exp(-np.array(cuts(self.pack, sensitivity)))))

    def above(self, tiles: Sequence[Rgb], thresholds: NDArray[np.float64]) -> list[Detected]:
        """The boxes that score at least their class's threshold."""
        pack = self.pack
        step = math.gcd(pack.tile_size, LARGEST_STRIDE) if pack.tile_size % STRIDE == 0 else STRIDE
        least = min(pack.tile_size, LEAST_END_TO_END_SIDE) * pack.layout.startswith(END_TO_END)
        height, width = pack.fixed_shape or (
            math.ceil(max(least, *(tile.shape[axis] for tile in tiles)) / step) * step
            for axis in (0, 1)
        )
        batch = normalise([_padded(tile, height, width) for tile in tiles], pack, height, width)
        if pack.layout.endswith(WITH_MASKS) and isinstance(self.runtime, OnnxRuntime):
            outputs = self.runtime.run_all(batch)
        else:
            outputs = [self.runtime.run(batch), np.empty((len(tiles), 0, 1, 1), np.float32)]
        try:
            return [
                self._decoded(output, prototypes, tile, width, thresholds)
                for tile, output, prototypes in zip(tiles, *outputs, strict=True)
            ]
        except ValueError as error:
            raise LithoscopeError(
                f"The model {pack.network_file} {error}. Export it again."
            ) from error

    def _decoded(
        self, output: Any, prototypes: Any, tile: Rgb, width: int, thresholds: NDArray[np.float64]
    ) -> Detected:
        pack = self.pack
        corners, scores, labels, weights = candidates(
            pack.layout, output, len(pack.classes), len(prototypes), thresholds.min()
        )
        corners = corners.astype(float).clip(0, tile.shape[1::-1] * 2)
        boxes = Boxes(corners, scores.astype(float).clip(max=1), labels)
        kept = np.flatnonzero((scores >= thresholds[labels]) & (areas(corners) >= 1))
        kept = kept[np.argsort(-scores[kept], kind="stable")[:MOST_CANDIDATES]]
        overlap = SAME_BOX_IOU if pack.layout.startswith(END_TO_END) else pack.overlap_iou
        kept = kept[_unsuppressed(boxes[kept], self._families, overlap)]
        return Detected(boxes[kept], weights[kept], prototypes, width / prototypes.shape[2])


def _padded(tile: Rgb, height: int, width: int) -> Rgb:
    below, beside = height - tile.shape[0], width - tile.shape[1]
    if not below and not beside:
        return tile
    return cv2.copyMakeBorder(tile, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(PADDING,) * 3)


def _unsuppressed(boxes: Boxes, family: NDArray[np.int64], overlap: float) -> NDArray[np.intp]:
    """By IoU, which spares a small object inside a large one's box."""
    placed = np.hstack([boxes.corners[:, :2], boxes.corners[:, 2:] - boxes.corners[:, :2]])
    kept = [np.empty(0, np.intp)]
    for one in np.unique(family[boxes.labels]):
        alike = np.flatnonzero(family[boxes.labels] == one)
        kept.append(alike[cv2.dnn.NMSBoxes(placed[alike], boxes.scores[alike] + 1, 0, overlap)])
    return np.sort(np.concatenate(kept))
