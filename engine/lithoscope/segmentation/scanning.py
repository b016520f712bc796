"""Reads and predicts tiles on several threads, and hands them on in reading order."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import groupby
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lithoscope.imagery.orthophoto import Orthophoto, Pixels
from lithoscope.inference.segmenter import Logits, Segmenter, cuts
from lithoscope.inference.tiling import Box, Tile, class_masks, tile_grid, zoom_for
from lithoscope.outlines.runs import NO_RUNS, Runs, box_runs, runs_of
from lithoscope.threads import thread_pool

Mask = NDArray[np.bool_]


class Region(Protocol):
    """A part of the image to which a run is held. Called from several threads."""

    def mask(self, box: Box) -> Mask: ...


@dataclass(frozen=True)
class Scanned:
    """One tile's core. `runs` has the classes found, by channel, and `masks` the linear ones."""

    core: Box
    seen: Runs = NO_RUNS
    grey: NDArray[np.uint8] | None = None
    runs: dict[int, Runs] = field(default_factory=dict)
    masks: dict[int, Mask] = field(default_factory=dict)


class Scanner:
    def __init__(
        self, image: Orthophoto, segmenter: Segmenter, sensitivity: float, regions: Sequence[Region]
    ) -> None:
        self.image = image
        self.pack = segmenter.pack
        self.view = image.view(zoom_for(self.pack, image.pixel_size_mm))
        self.rows = tile_grid(image.data_extent, self.pack, self.view)
        self._segmenter = segmenter
        self._sensitivity = sensitivity
        self._regions = regions

    def scan(self) -> Generator[Scanned, None, None]:
        runtime = self._segmenter.runtime
        waiting: deque[Future[list[Scanned]]] = deque()
        tallest = max(row[0].window.height for row in self.rows)
        with self.image.caching_rows(tallest), thread_pool(runtime.workers) as pool:
            for batch in self._batches(runtime.batch_size):
                waiting.append(pool.submit(self._scan, batch))
                if len(waiting) > 3 * runtime.workers:
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()

    def _batches(self, size: int) -> Iterator[list[Tile]]:
        """Of like tiles only: padding an edge tile to its neighbour's size would change it."""
        for row in self.rows:
            for _, group in groupby(row, lambda tile: tile.window.width):
                alike = list(group)
                yield from (alike[at : at + size] for at in range(0, len(alike), size))

    def _scan(self, tiles: Sequence[Tile]) -> list[Scanned]:
        read = {tile: found for tile in tiles if (found := self._read(tile))}
        shown = [self.view.show(pixels.rgb) for pixels, _ in read.values()]
        predicted = self._segmenter.predict(shown, self._sensitivity) if shown else []
        logits = dict(zip(read, predicted, strict=True))
        return [
            self._traced(tile, logits[tile], *read[tile]) if tile in read else Scanned(tile.core)
            for tile in tiles
        ]

    def _read(self, tile: Tile) -> tuple[Pixels, Mask | None] | None:
        """The window, and which pixels of the core count (None for all), unless none does."""
        seen = None
        for region in self._regions:
            seen = region.mask(tile.core) if seen is None else seen & region.mask(tile.core)
            if not seen.any():
                return None
        if (pixels := self.image.read(tile.window)) is None:
            return None
        if pixels.valid is not None:
            valid = pixels.valid[tile.core.within(tile.window)]
            seen = valid if seen is None else seen & valid
        return (pixels, seen) if seen is None or seen.any() else None

    def _traced(self, tile: Tile, logits: Logits, pixels: Pixels, seen: Mask | None) -> Scanned:
        runs, masks = {}, {}
        for channel, mask, scores in class_masks(
            logits, tile, self.view, cuts(self.pack, self._sensitivity)
        ):
            mask = mask if seen is None else mask & seen
            confidence = 0.5 + 0.5 * np.tanh(scores[mask] / 2)
            if len(confidence):
                runs[channel] = runs_of(mask, tile.core, confidence)
                if self.pack.classes[channel].linear:
                    masks[channel] = mask
        covered = box_runs(tile.core) if seen is None else runs_of(seen, tile.core)
        return Scanned(tile.core, covered, pixels.grey[tile.core.within(tile.window)], runs, masks)
