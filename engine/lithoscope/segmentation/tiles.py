"""A segmenter's scores for one tile become runs of pixels."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lithoscope.cracks.shades import NO_SHADES, Shades, shades_around
from lithoscope.imagery.orthophoto import Pixels
from lithoscope.inference.runtime import Planes
from lithoscope.inference.segmenter import Rgb, cuts, sifted
from lithoscope.inference.tiling import Tile, View, class_masks
from lithoscope.outlines.runs import NO_RUNS, Runs, runs_of
from lithoscope.packs.manifest import Pack
from lithoscope.scanning.scanner import Arrays, Mask, Scanned, Scanner


class MaskScanner(Scanner):
    def predicted(self, model: Any, shown: Sequence[Rgb]) -> Sequence[Any]:
        return sifted(model, shown, self.sensitivity)

    def found(self, tile: Tile, predicted: Any, pixels: Pixels, seen: Mask | None) -> Arrays:
        arrays: Arrays = {}
        for channel, mask, runs in class_runs(
            predicted, tile, self.view, self.pack, self.sensitivity, seen
        ):
            arrays[f"runs {channel}"] = runs.packed()
            if self.pack.classes[channel].linear:
                shades = shades_around(mask, tile.core, self.image, pixels, tile.window)
                arrays |= {f"cells {channel}": shades.keys, f"grey {channel}": shades.grey}
        return arrays


def class_runs(
    logits: Planes, tile: Tile, view: View, pack: Pack, sensitivity: float, seen: Mask | None = None
) -> Iterator[tuple[int, Mask, Runs]]:
    """Each class found in the core. The runs' weights sum their pixels' confidence."""
    for channel, mask, scores in class_masks(logits, tile, view, cuts(pack, sensitivity)):
        mask = mask if seen is None else mask & seen
        confidence = 0.5 + 0.5 * np.tanh(scores[mask].astype(np.float32, copy=False) / 2)
        if len(confidence):
            yield channel, mask, runs_of(mask, tile.core, confidence)


def class_found(scanned: Scanned, channel: int) -> tuple[Runs, Shades]:
    runs, cells, grey = (scanned.arrays.get(f"{n} {channel}") for n in ("runs", "cells", "grey"))
    return (
        NO_RUNS if runs is None else Runs.unpacked(runs),
        NO_SHADES if cells is None or grey is None else Shades(cells, grey),
    )
