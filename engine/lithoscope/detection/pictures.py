"""Boxes on a picture that fits in memory, as `detect` would find them."""

from collections.abc import Iterable

import numpy as np

from lithoscope.detection.boxes import Boxes, bounds_by, concatenated, families
from lithoscope.detection.detector import Detector
from lithoscope.detection.seams import merged
from lithoscope.detection.tiles import placed
from lithoscope.inference.segmenter import Rgb, Segmenter, sifted
from lithoscope.inference.tiling import Box, Tile, View, tile_grid, zoom_for
from lithoscope.outlines.runs import NO_RUNS, Runs
from lithoscope.segmentation.assembly import Assembler, Whole
from lithoscope.segmentation.tiles import class_runs
from lithoscope.threads import thread_pool


def picture_boxes(
    detector: Detector | Segmenter,
    rgb: Rgb,
    least_score: float | None = None,
    pixel_size_mm: float | None = None,
    sensitivity: float = 50,
) -> Boxes:
    """Without `least_score`, each class's own threshold holds.

    A segmenter's always does, at the `sensitivity`.
    """
    pack = detector.pack
    view = View(zoom_for(pack, pixel_size_mm))
    extent = Box(0, 0, rgb.shape[1], rgb.shape[0])
    tiles = [tile for row in tile_grid(extent, pack, view) for tile in row]
    if not isinstance(detector, Detector):
        boxes = _around_masks(detector, rgb, tiles, view, sensitivity)
        return boxes[boxes.scores >= (least_score or 0)]
    least = np.array(
        [one.threshold if least_score is None else least_score for one in pack.classes]
    )

    def boxes_in(tile: Tile) -> Boxes:
        (detected,) = detector.above([view.show(rgb[tile.window.within()])], least)
        return placed(detected.boxes, tile.window, view)

    with thread_pool(detector.runtime.workers) as pool:
        return merged(tiles, list(pool.map(boxes_in, tiles)), families(pack)).boxes


def boxes_around(defects: Iterable[Whole]) -> Boxes:
    parts = []
    for whole in defects:
        runs, scores = whole.runs, whole.confidence
        spans = np.stack([runs.columns, runs.rows, runs.columns + runs.lengths, runs.rows + 1], 1)
        corners = bounds_by(whole.defect, spans.astype(float), len(scores))
        parts.append(Boxes(corners, scores, np.full(len(scores), whole.channel)))
    return concatenated(parts)


def _around_masks(
    segmenter: Segmenter, rgb: Rgb, tiles: list[Tile], view: View, sensitivity: float
) -> Boxes:
    pack, extent = segmenter.pack, Box(0, 0, rgb.shape[1], rgb.shape[0])
    assemblers = [Assembler(extent, n, kind, view.zoom) for n, kind in enumerate(pack.classes)]

    def runs_in(tile: Tile) -> dict[int, Runs]:
        (logits,) = sifted(segmenter, [view.show(rgb[tile.window.within()])])
        found = class_runs(logits, tile, view, pack, sensitivity)
        return {channel: runs for channel, _, runs in found}

    with thread_pool(segmenter.runtime.workers) as pool:
        return boxes_around(
            whole
            for tile, found in zip(tiles, pool.map(runs_in, tiles), strict=True)
            for channel, assembler in enumerate(assemblers)
            for whole in assembler.add(tile.core, found.get(channel, NO_RUNS))
        )
