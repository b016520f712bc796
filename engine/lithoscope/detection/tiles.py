"""A detector's answer for one tile, in the image's pixels."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.detection.boxes import NO_BOXES, Boxes
from lithoscope.detection.detector import PADDING, Detected
from lithoscope.imagery.orthophoto import Pixels
from lithoscope.inference.segmenter import Rgb
from lithoscope.inference.tiling import Box, Tile, View
from lithoscope.outlines.runs import NO_RUNS, Runs, runs_of
from lithoscope.scanning.scanner import Arrays, Mask, Scanned, Scanner


class BoxScanner(Scanner):
    def picture(self, pixels: Pixels) -> Rgb:
        """Nodata is padding. With the picture mirrored into it, an object at its edge doubles."""
        if pixels.valid is None:
            return pixels.rgb
        return np.where(pixels.valid[..., None], pixels.rgb, np.uint8(PADDING))

    def found(self, tile: Tile, predicted: Any, pixels: Pixels, seen: Mask | None) -> Arrays:
        boxes = placed(predicted.boxes, tile.window, self.view)
        return {"corners": boxes.corners, "scores": boxes.scores, "labels": boxes.labels}


class MaskedBoxScanner(BoxScanner):
    """Also keeps the mask that the detector gives with each box."""

    def found(self, tile: Tile, predicted: Any, pixels: Pixels, seen: Mask | None) -> Arrays:
        arrays = super().found(tile, predicted, pixels, seen)
        masks = [
            _mask(predicted, index, corners, tile.window, self.view)
            for index, corners in enumerate(arrays["corners"])
        ]
        return arrays | {
            "masks": np.hstack([runs.packed() for runs in (NO_RUNS, *masks)]),
            "mask ends": np.cumsum([len(runs) for runs in masks], dtype=np.int64),
        }


def boxes_found(scanned: Scanned) -> Boxes:
    arrays = scanned.arrays
    if "corners" not in arrays:
        return NO_BOXES
    return Boxes(arrays["corners"], arrays["scores"], arrays["labels"])


def masks_found(scanned: Scanned) -> list[Runs]:
    if "masks" not in scanned.arrays:
        return []
    parts = np.split(scanned.arrays["masks"], scanned.arrays["mask ends"], axis=1)
    return [Runs.unpacked(part) for part in parts[:-1]]


def placed(boxes: Boxes, window: Box, view: View) -> Boxes:
    """From the pixels of the tile that the network saw."""
    matrix = _to_image(window, view)
    ends = boxes.corners.reshape(-1, 2, 2) @ matrix[:2, :2].T + matrix[:2, 2]
    corners = np.sort(ends, axis=1).reshape(-1, 4).clip(window[:2] * 2, window[2:] * 2)
    return Boxes(corners, boxes.scores, boxes.labels)


def _to_image(window: Box, view: View) -> NDArray[np.float64]:
    across, down = (-1 if reverse else 1 for reverse in (view.reverse_columns, view.reverse_rows))
    matrix = np.diag([across / view.zoom, down / view.zoom, 1])
    matrix[0, 2] = window.right if view.reverse_columns else window.left
    matrix[1, 2] = window.bottom if view.reverse_rows else window.top
    return matrix[:, [1, 0, 2]] if view.transpose else matrix


def _mask(detected: Detected, index: int, corners: Any, window: Box, view: View) -> Runs:
    box = Box(*map(math.floor, corners[:2] + 0.5), *map(math.floor, corners[2:] + 0.5))
    if not box.width or not box.height:
        return NO_RUNS
    logits = np.einsum("p,phw->hw", detected.weights[index], detected.prototypes)
    # OpenCV counts from the centres of pixels, and these matrices from their corners.
    from_box = np.array([[1, 0, box.left + 0.5], [0, 1, box.top + 0.5], [0, 0, 1]])
    sampling = (np.linalg.inv(_to_image(window, view)) @ from_box)[:2] / detected.stride
    sampling[:, 2] -= 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = (box.width, box.height)
    enlarged = cv2.warpAffine(logits, sampling, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return runs_of(enlarged > 0, box)
