"""The findings as a GeoTIFF: one band for each class, masked where nothing was seen."""

import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import MemoryFile
from rasterio.windows import Window

from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import Runs

BLOCK = 512
LAYOUT = {
    "driver": "GTiff",
    "dtype": "uint8",
    "tiled": True,
    "blockxsize": BLOCK,
    "blockysize": BLOCK,
    "interleave": "band",
    "photometric": "minisblack",
    "compress": "deflate",
    "zlevel": 1,
    "sparse_ok": True,
    "bigtiff": "if_safer",
}


def write_mask(path: Path, image: Orthophoto, classes: Mapping[str, Runs], seen: Runs) -> None:
    """Compressed in memory first, because GDAL misses a disk that fills as it closes a file."""
    grid = image.grid
    placing = {"crs": grid.crs, "transform": grid.transform} if image.georeferenced else {}
    size = {"width": grid.width, "height": grid.height, "count": len(classes)}
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        MemoryFile() as memory,
    ):
        with memory.open(**LAYOUT, **size, **placing) as raster:
            raster.descriptions = tuple(classes)
            for box in _blocks(seen, image.box):
                raster.write_mask(seen.paint(box), window=_window(box))
            for band, runs in enumerate(classes.values(), 1):
                for box in _blocks(runs, image.box):
                    raster.write(runs.paint(box).view(np.uint8), band, window=_window(box))
        with path.open("wb") as file:
            shutil.copyfileobj(memory, file)


def _window(box: Box) -> Window:
    return Window(box.left, box.top, box.width, box.height)


def _blocks(runs: Runs, whole: Box) -> list[Box]:
    """The blocks that hold any of the pixels."""
    edges = np.zeros((whole.height // BLOCK + 1, whole.width // BLOCK + 2), np.int64)
    first = runs.columns
    np.add.at(edges, (runs.rows // BLOCK, first // BLOCK), 1)
    np.add.at(edges, (runs.rows // BLOCK, (first + runs.lengths - 1) // BLOCK + 1), -1)
    return [
        Box(left, top, left + BLOCK, top + BLOCK).clipped(whole)
        for top, left in (np.argwhere(edges.cumsum(axis=1)) * BLOCK).tolist()
    ]
