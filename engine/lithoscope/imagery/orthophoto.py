"""An image on disk, read a window at a time."""

import logging
import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from queue import LifoQueue
from typing import Any

import cv2
import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.enums import MaskFlags
from rasterio.errors import NodataShadowWarning, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.colours import Colours, colour_bands, read_colours
from lithoscope.imagery.gaps import FRINGE_PX, LOSSY_FRINGE_PX, fill_gaps
from lithoscope.imagery.grid import Grid
from lithoscope.inference.tiling import Box, View

SUFFIXES = {".tif", ".tiff", ".jpg", ".jpeg", ".png", ".jp2", ".webp", ".bmp", ".vrt", ".img"}
LONGEST_SIDE = 1_000_000
MOST_PIXELS = 50_000_000_000
# Up to here, an extra pass to find where the data lies costs a fraction of a second.
SMALL_IMAGE_PX = 20_000_000
SAMPLE_SIDE = 512
SAMPLES = 64
MB = 2**20
LEAST_CACHE, MOST_OPTIONAL_CACHE = 32 * MB, 128 * MB
# Where QGIS draws an image that has no georeferencing.
PIXEL_GRID = Affine(1, 0, 0, 0, -1, 0)
# libjpeg only warns of damage, and paints the rest of the picture grey.
STRICT = {"GDAL_ERROR_ON_LIBJPEG_WARNING": True, "GDAL_PNG_WHOLE_IMAGE_OPTIM": False}


@dataclass(frozen=True)
class Pixels:
    """A window's colours, with nodata painted over. `valid` is None where all are."""

    rgb: NDArray[np.uint8]
    valid: NDArray[np.bool_] | None

    @property
    def grey(self) -> NDArray[np.uint8]:
        return np.asarray(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY), np.uint8)


class Orthophoto:
    """Safe to read from several threads. `transform` goes from (column, row) to the map."""

    def __init__(
        self,
        path: Path,
        dataset: DatasetReader,
        pixel_size_mm: float | None,
        colours: Colours | None = None,
    ) -> None:
        _check_usable(path, dataset)
        self.path = path
        self.box = Box(0, 0, dataset.width, dataset.height)
        self.georeferenced = not dataset.transform.is_identity
        self.transform: Affine = dataset.transform if self.georeferenced else PIXEL_GRID
        self.crs: CRS | None = (dataset.crs or None) if self.georeferenced else None
        self.grid = Grid(self.transform, dataset.width, dataset.height, self.crs, pixel_size_mm)
        self.scale = self.grid.scale
        self.pixel_size_mm = self.grid.pixel_size_mm
        if self.pixel_size_mm is not None and not 0 < self.pixel_size_mm < math.inf:
            raise LithoscopeError(
                f"{path} has coordinates that lie outside its CRS. Assign the right CRS, or give "
                "the pixel size."
            )
        self.tags: dict[str, str] = dataset.tags() | dataset.tags(ns="EXIF")
        self._dataset = dataset
        self._readers: LifoQueue[DatasetReader] = LifoQueue()
        self._readers.put(dataset)
        self._striped = dataset.block_shapes[0][1] >= dataset.width
        self._bands = colour_bands(dataset)
        self._flags = dataset.mask_flag_enums[self._bands[0] - 1]
        compression = dataset.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION", dataset.driver)
        self._lossy = "JPEG" in compression or "WEBP" in compression
        self._colours = colours or read_colours(dataset, self._samples())

    def __getstate__(self) -> tuple[Any, ...]:
        """Another process opens the file for itself, and is spared the passes over all of it."""
        facts = self._dataset.shape, self.path.stat().st_size
        path = self.path.absolute()
        return path, facts, self.grid.given_pixel_size_mm, self._colours, self.data_extent

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        path, facts, pixel_size_mm, colours, self.data_extent = state
        dataset = _opened(path)
        if facts != (dataset.shape, path.stat().st_size):
            raise LithoscopeError(f"{path} is not the same file there. Copy it again.")
        Orthophoto.__init__(self, path, dataset, pixel_size_mm, colours)

    @property
    def files(self) -> list[Path]:
        """Those beside the image's own that hold its pixels or its mask, as a VRT's tiles do."""
        return [Path(name) for name in self._dataset.files[1:] if Path(name).is_file()]

    def read(self, box: Box) -> Pixels | None:
        """The pixels of a box inside the image, or None if all of them are nodata."""
        values, valid = self._read_values(box)
        if values is None:
            return None
        rgb = self._colours.to_rgb(values)
        if valid.all():
            return Pixels(rgb, None)
        return Pixels(fill_gaps(rgb, valid, LOSSY_FRINGE_PX if self._lossy else FRINGE_PX), valid)

    def view(self, zoom: float) -> View:
        """The quarter turns and mirrorings that show the image as it lies on the map."""
        (a, b), (d, e) = self.scale.at(np.array([self.box[2:]]) / 2)[0]
        if abs(a * e) >= abs(b * d):
            return View(zoom, reverse_columns=a < 0, reverse_rows=e > 0)
        return View(zoom, reverse_columns=d > 0, reverse_rows=b < 0, transpose=True)

    @cached_property
    def data_extent(self) -> Box:
        """The box without an empty border, so that a border does not shift the tiles."""
        small = self.box.width * self.box.height <= SMALL_IMAGE_PX
        if MaskFlags.all_valid in self._flags or self._lossy or not small:
            return self.box
        rows, columns = np.zeros(self.box.height, bool), np.zeros(self.box.width, bool)
        for box in self.box.windows(SAMPLE_SIDE):
            _, valid = self._read_values(box)
            rows[box.top : box.bottom] |= valid.any(axis=1)
            columns[box.left : box.right] |= valid.any(axis=0)
        if not rows.any():
            return self.box
        (top, bottom), (left, right) = (np.flatnonzero(used)[[0, -1]] for used in (rows, columns))
        return Box(int(left), int(top), int(right) + 1, int(bottom) + 1)

    def cache_bytes(self, rows: int) -> int:
        """Enough for a band of tiles, so that no block is decoded twice, where that pays."""
        dataset = self._dataset
        planes = dataset.count + (MaskFlags.all_valid not in self._flags)
        row_bytes = dataset.width * planes * np.dtype(dataset.dtypes[0]).itemsize
        band = row_bytes * (rows + dataset.block_shapes[0][0] + 64)
        # Without its cache, a file in strips would be decoded again for every column of tiles.
        needed = self._striped or dataset.driver == "VRT" or band <= MOST_OPTIONAL_CACHE
        return max(LEAST_CACHE, band * needed)

    @contextmanager
    def caching_rows(self, rows: int) -> Iterator[None]:
        with rasterio.Env(GDAL_CACHEMAX=self.cache_bytes(rows)):
            yield

    @contextmanager
    def decoding_on(self, threads: int) -> Iterator[None]:
        """Lets a TIFF be decoded on many cores, which costs more work in all than one does."""
        with ExitStack() as stack:
            if self._dataset.driver == "GTiff" and not (self._striped and self._lossy):
                # Each reader has a cache of its own, which neighbouring strips cannot afford.
                options = [{"num_threads": str(threads)}] if self._striped else [{}] * threads
                readers: LifoQueue[DatasetReader] = LifoQueue()
                for chosen in options:
                    readers.put(stack.enter_context(_opened(self.path, **chosen)))
                stack.callback(setattr, self, "_readers", self._readers)
                self._readers = readers
            yield

    @contextmanager
    def _reader(self) -> Iterator[DatasetReader]:
        readers = self._readers
        dataset = readers.get()
        try:
            with _reading(self.path):
                yield dataset
        finally:
            readers.put(dataset)

    def _read_values(self, box: Box) -> tuple[NDArray[Any] | None, NDArray[np.bool_]]:
        window = Window(box.left, box.top, box.width, box.height)
        with self._reader() as dataset:
            valid = self._valid(dataset, box, window)
            if not valid.any():
                return None, valid
            values = dataset.read(self._bands, window=window)
        if values.dtype.kind == "f":
            valid &= np.isfinite(values).all(axis=0)
        return (values if valid.any() else None), valid

    def _valid(self, dataset: DatasetReader, box: Box, window: Window) -> NDArray[np.bool_]:
        if MaskFlags.all_valid in self._flags:
            valid = self._written(dataset, box)
        elif MaskFlags.per_dataset in self._flags:
            valid = dataset.read_masks(self._bands[0], window=window) > 0
        else:
            # A pixel at the nodata value in only some bands is a shadow or a highlight.
            valid = dataset.read_masks(self._bands, window=window).any(axis=0)
        if MaskFlags.alpha not in self._flags:
            # GDAL ignores alpha beside a nodata value, or in an unusual place.
            for band, meaning in zip(dataset.indexes, dataset.colorinterp, strict=True):
                if meaning.name == "alpha":
                    valid &= dataset.read(band, window=window) > 0
        return valid

    def _written(self, dataset: DatasetReader, box: Box) -> NDArray[np.bool_]:
        """Blocks that a sparse GeoTIFF never stored read as black, but are not a picture."""
        written = np.ones((box.height, box.width), bool)
        if dataset.driver == "GTiff":
            height, width = dataset.block_shapes[0]
            # GDAL presents one huge strip as blocks of a line, which have no offsets.
            for y in range(box.top // height, -(-box.bottom // height)) if height > 1 else ():
                for x in range(box.left // width, -(-box.right // width)):
                    tag = f"BLOCK_OFFSET_{x}_{y}"
                    if not any(dataset.get_tag_item(tag, "TIFF", b) for b in self._bands):
                        block = Box(x * width, y * height, (x + 1) * width, (y + 1) * height)
                        written[block.clipped(box).within(box)] = False
        return written

    def _samples(self) -> Iterator[NDArray[Any]]:
        blocks = self.box.windows(SAMPLE_SIDE)
        order = np.random.default_rng(0).permutation(len(blocks))
        found = 0
        for start in range(0, len(order), SAMPLES):
            for index in sorted(order[start : start + SAMPLES]):
                values, valid = self._read_values(blocks[index])
                if values is not None:
                    found += 1
                    yield values[:, valid]
            if found >= SAMPLES // 2:
                return


def _opened(path: Path, **options: str) -> DatasetReader:
    if not path.is_file():
        raise LithoscopeError(f"The image {path} does not exist. Check the path.")
    cv2.setNumThreads(1)  # Tiles already keep every core busy.
    try:
        with (
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            rasterio.Env(**STRICT),  # How a small PNG is read is settled on opening it.
        ):
            return rasterio.open(path.absolute(), **options)
    except RasterioError as error:
        raise LithoscopeError(
            f"{path} is not an image that can be read ({error}). Copy it again, or export it as "
            "GeoTIFF, JPEG or PNG."
        ) from error


@contextmanager
def open_orthophoto(path: Path, pixel_size_mm: float | None = None) -> Iterator[Orthophoto]:
    with (
        _opened(path) as dataset,
        rasterio.Env(GDAL_CACHEMAX=MOST_OPTIONAL_CACHE),
        warnings.catch_warnings(action="ignore", category=NodataShadowWarning),
    ):
        yield Orthophoto(path, dataset, pixel_size_mm)


def images_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and not path.is_dir()
    )


def _check_usable(path: Path, dataset: DatasetReader) -> None:
    if not dataset.count:
        raise LithoscopeError(f"{path} holds several rasters or none. Export one as a GeoTIFF.")
    if max(dataset.shape) > LONGEST_SIDE or dataset.width * dataset.height > MOST_PIXELS:
        raise LithoscopeError(
            f"{path} is {dataset.width:,} × {dataset.height:,} px, past the limit of "
            f"{LONGEST_SIDE:,} px a side and {MOST_PIXELS // 10**9} gigapixels. Map it in parts."
        )
    if dataset.transform.is_identity and (dataset.gcps[0] or dataset.rpcs):
        raise LithoscopeError(
            f"{path} is placed only by control points, so its pixels have no single size or place. "
            "Rectify it first (in QGIS: Raster > Projections > Warp)."
        )
    if not 0 < abs(dataset.transform.determinant) < math.inf:
        raise LithoscopeError(f"{path} has pixels of no size. Georeference it again.")


class _Complaints(logging.Handler):
    """Collects this thread's warnings from GDAL's decoders, which rasterio only logs."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.thread = threading.get_ident()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.thread == self.thread and ("Corrupt" in message or "Premature" in message):
            self.messages.append(message)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    complaints = _Complaints()
    logging.getLogger("rasterio").addHandler(complaints)
    try:
        with rasterio.Env(**STRICT):
            yield
        if complaints.messages:
            raise RasterioError(complaints.messages[0])
    except RasterioError as error:
        raise LithoscopeError(
            f"{path} is truncated or corrupt ({error.__cause__ or error}). Copy or export it again."
        ) from error
    finally:
        logging.getLogger("rasterio").removeHandler(complaints)
