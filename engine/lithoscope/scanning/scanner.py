"""Reads tiles and shows them to a model. A scanner holds no model, so it can be sent anywhere."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from lithoscope.imagery.orthophoto import Orthophoto, Pixels
from lithoscope.inference.runtime import Runtime
from lithoscope.inference.segmenter import Rgb
from lithoscope.inference.tiling import Box, Tile, tile_grid, zoom_for
from lithoscope.outlines.runs import Runs, runs_of
from lithoscope.packs.manifest import Pack

Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]

SEEN, LEFT_OUT = "seen", "left out "


class Model(Protocol):
    """A segmenter or a detector."""

    pack: Pack
    runtime: Runtime

    def predict(self, tiles: Sequence[Rgb], sensitivity: float = 50) -> Sequence[Any]: ...


class Region(Protocol):
    """A part of the image to which a run is held. Called from several threads."""

    def mask(self, box: Box) -> Mask: ...


@runtime_checkable
class Foreground(Region, Protocol):
    """A region that can say what lies outside it."""

    def divided(self, box: Box) -> tuple[Mask, Mapping[str, Runs]]:
        """The mask, and the rest by kind."""


@dataclass(frozen=True)
class Scanned:
    """What one tile gave, as plain arrays, which can be stored and read without running code.

    `SEEN` has the runs of the core that count, and is absent if all of it does.
    """

    tile: Tile
    arrays: Arrays = field(default_factory=dict)


class Scanner(ABC):
    def __init__(
        self, image: Orthophoto, pack: Pack, sensitivity: float, regions: Sequence[Region] = ()
    ) -> None:
        self.image = image
        self.pack = pack
        self.sensitivity = sensitivity
        self.view = image.view(zoom_for(pack, image.pixel_size_mm))
        self._regions = regions

    def rows(self) -> list[list[Tile]]:
        return tile_grid(self.image.data_extent, self.pack, self.view)

    def picture(self, pixels: Pixels) -> Rgb:
        return pixels.rgb

    def predicted(self, model: Model, shown: Sequence[Rgb]) -> Sequence[Any]:
        return model.predict(shown, self.sensitivity)

    @abstractmethod
    def found(self, tile: Tile, predicted: Any, pixels: Pixels, seen: Mask | None) -> Arrays:
        """What is kept of a prediction. `seen` is the part of the core that counts, if not all."""

    def scan(
        self, tiles: Sequence[Tile], model: Model, turn: AbstractContextManager[Any]
    ) -> list[Scanned]:
        """One batch of tiles. The model is used only within `turn`."""
        scanned = [Scanned(tile) for tile in tiles]
        read = [(one, *found) for one in scanned if (found := self._read(one))]
        if read:
            shown = [self.view.show(self.picture(pixels)) for _, pixels, _ in read]
            with turn:
                predictions = self.predicted(model, shown)
            for (one, pixels, seen), predicted in zip(read, predictions, strict=True):
                one.arrays.update(self.found(one.tile, predicted, pixels, seen))
        return scanned

    def _read(self, into: Scanned) -> tuple[Pixels, Mask | None] | None:
        """The window, and which pixels of the core count (None for all), unless none does."""
        window, core = into.tile
        into.arrays[SEEN] = np.empty((3, 0), np.int64)
        seen = None
        for region in self._regions:
            if isinstance(region, Foreground):
                inside, kinds = region.divided(core)
                into.arrays.update({LEFT_OUT + kind: runs.packed() for kind, runs in kinds.items()})
            else:
                inside = region.mask(core)
            seen = inside if seen is None else seen & inside
            if not seen.any():
                return None
        if (pixels := self.image.read(window)) is None:
            return None
        if pixels.valid is not None:
            valid = pixels.valid[core.within(window)]
            seen = valid if seen is None else seen & valid
        if seen is None or seen.all():
            del into.arrays[SEEN]
            return pixels, None
        into.arrays[SEEN] = runs_of(seen, core).packed()
        return (pixels, seen) if seen.any() else None


def batches(tiles: Sequence[Tile], size: int) -> Iterator[list[Tile]]:
    """Of like tiles only: padding an edge tile to its neighbour's size would change it."""
    for _, group in groupby(tiles, lambda tile: (tile.window.top, tile.window.width)):
        alike = list(group)
        yield from (alike[at : at + size] for at in range(0, len(alike), size))
