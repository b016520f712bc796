"""What a model finds on one image, as a stream that a survey can be written from."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import shapely

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.outlines.runs import NO_RUNS, Runs, components, join
from lithoscope.outlines.tracing import trace
from lithoscope.segmentation.assembly import Assembler
from lithoscope.segmentation.mask_file import write_mask
from lithoscope.segmentation.scanning import Scanner
from lithoscope.survey.defects import Defect


class ScanFindings:
    """With `mask`, that GeoTIFF is written after the last defect, before the survey is saved."""

    def __init__(
        self, scanner: Scanner, mask: Path | None = None, material: str | None = None
    ) -> None:
        self._scanner = scanner
        self._mask = mask
        self._material = material
        self._seen = NO_RUNS

    def defects(self) -> Iterator[list[Defect]]:
        scanner, image = self._scanner, self._scanner.image
        zoom = scanner.view.zoom
        assemblers = [
            Assembler(image.grid, image.data_extent, channel, kind, kind.min_area_px / zoom**2)
            for channel, kind in enumerate(scanner.pack.classes)
        ]
        painted: list[list[Runs]] = [[] for _ in assemblers]
        bands: list[Runs] = []
        band: list[Runs] = []
        columns = len(scanner.rows[0])
        with closing(scanner.scan()) as tiles:
            for done, tile in enumerate(tiles, 1):
                band.append(tile.seen)
                for assembler in assemblers:
                    assembler.add(tile)
                progress.advance(done / (columns * len(scanner.rows)))
                if done % columns:
                    continue
                bands.append(join(band))
                band = []
                for assembler, pixels in zip(assemblers, painted, strict=True):
                    defects, runs = assembler.finished(tile.core.bottom)
                    if self._mask:
                        pixels.append(runs)
                    if self._material:
                        defects = [replace(one, material=self._material) for one in defects]
                    yield defects
        self._seen = join(bands)
        if not len(self._seen):
            raise LithoscopeError(
                f"{image.path} has no valid pixel to map: all of it, or all of the area chosen, is "
                "nodata, transparent or left out as background. Check its nodata value and its "
                "alpha band."
            )
        if self._mask:
            layers = dict(zip(scanner.pack.keys, map(join, painted), strict=True))
            write_mask(self._mask, image, layers, self._seen)

    def coverage(self) -> shapely.MultiPolygon:
        _, piece = components(self._seen)
        return trace(self._seen, piece * 0, piece)[0]
