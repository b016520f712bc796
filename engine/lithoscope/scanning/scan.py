"""One pass over an image: its tiles in reading order, and the ground that they covered."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np
import safetensors.numpy
import shapely

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.outlines.runs import Runs, box_runs, join
from lithoscope.outlines.tracing import outline_of
from lithoscope.scanning.journal import Journal
from lithoscope.scanning.scanner import LEFT_OUT, SEEN, Scanned, Scanner, batches
from lithoscope.scanning.workers import Workers, in_order

# An image of fewer tiles is scanned again sooner than anyone would look for its journal.
FEWEST_TO_RESUME = 5


class Scan:
    """`seen`, `coverage` and `left_out` are known once the last tile has been taken."""

    def __init__(self, scanner: Scanner, workers: Workers, journal: Journal) -> None:
        self.scanner, self.workers = scanner, workers
        self.resumed_tiles = 0
        self._tiles = [tile for row in scanner.rows() for tile in row]
        self._journal = journal
        self._seen: list[Runs] = []
        self._left_out: dict[str, list[Runs]] = defaultdict(list)

    def tiles(self) -> Iterator[Scanned]:
        image = self.scanner.image
        band: list[Runs] = []
        for done, one in enumerate(chain(self._resumed(), self._fresh()), 1):
            arrays, core = one.arrays, one.tile.core
            band.append(Runs.unpacked(arrays[SEEN]) if SEEN in arrays else box_runs(core))
            if core.right == image.data_extent.right:
                self._seen.append(join(band))
                band = []
            for name in arrays:
                if name.startswith(LEFT_OUT):
                    self._left_out[name.removeprefix(LEFT_OUT)].append(Runs.unpacked(arrays[name]))
            progress.advance(done / len(self._tiles))
            yield one
        if not len(self.seen):
            raise LithoscopeError(
                f"{image.path} has no valid pixel to map: all of it, or all of the area chosen, is "
                "nodata, transparent or left out as background. Check its nodata value and its "
                "alpha band."
            )

    @cached_property
    def seen(self) -> Runs:
        return join(self._seen)

    @cached_property
    def coverage(self) -> shapely.MultiPolygon:
        return outline_of(self.seen)

    def left_out(self) -> dict[str, shapely.Geometry]:
        """By kind, in (column, row)."""
        joined = {kind: join(parts) for kind, parts in sorted(self._left_out.items())}
        return {kind: outline_of(runs) for kind, runs in joined.items() if len(runs)}

    def _resumed(self) -> Iterator[Scanned]:
        for tile, record in zip(self._tiles, self._journal.earlier(), strict=False):
            self.resumed_tiles += 1
            yield Scanned(tile, safetensors.numpy.load(record))
        if self.resumed_tiles:
            progress.say(f"Resuming after tile {self.resumed_tiles:,} of {len(self._tiles):,}")

    def _fresh(self) -> Iterator[Scanned]:
        workers = self.workers
        remaining = batches(self._tiles[self.resumed_tiles :], workers.batch_size)
        tasks = ((workers.scan(batch), False) for batch in remaining)
        for one in chain.from_iterable(in_order(tasks, workers)):
            if len(self._tiles) >= FEWEST_TO_RESUME:
                whole = {name: np.ascontiguousarray(array) for name, array in one.arrays.items()}
                self._journal.add(safetensors.numpy.save(whole))
            yield one
