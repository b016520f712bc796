"""Turns a raster's bands, whatever their order and depth, into 8-bit RGB."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

from lithoscope.errors import LithoscopeError

DEPTHS = (8, 10, 12, 14, 16)
# Colours stored as floats run up to one of these, give or take the overshoot of resampling.
FLOAT_WHITES = (1, 255, 4095, 65535)


@dataclass(frozen=True)
class Colours:
    """`bands` are one grey or palette band, or red, green and blue. `gain` takes them to 0–255."""

    bands: tuple[int, ...]
    gain: float = 1.0
    palette: NDArray[np.uint8] | None = None

    def to_rgb(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        if self.palette is not None:
            return self.palette.take(values[0], axis=0, mode="clip")
        if values.dtype != np.uint8 or self.gain != 1:
            scaled = np.nan_to_num(values * np.float32(self.gain), copy=False)
            values = scaled.clip(0, 255).astype(np.uint8)
        return np.asarray(cv2.merge(list(values) * (3 // len(values))), np.uint8)


def colour_bands(dataset: DatasetReader) -> tuple[int, ...]:
    meanings = dict(zip(dataset.indexes, dataset.colorinterp, strict=True))
    tagged = {meaning: band for band, meaning in reversed(meanings.items())}
    primaries = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
    if all(colour in tagged for colour in primaries):
        return tuple(tagged[colour] for colour in primaries)
    bands = tuple(band for band, meaning in meanings.items() if meaning != ColorInterp.alpha)
    if len(bands) in (1, 3, 4) and ColorInterp.cyan not in tagged:
        return bands[:3]
    raise _not_a_picture(dataset, f"has {len(bands)} bands that are not tagged red, green and blue")


def read_colours(dataset: DatasetReader, samples: Iterable[NDArray[Any]]) -> Colours:
    """`samples` are valid values from across the image, and are read only if depth is in doubt."""
    bands = colour_bands(dataset)
    if dataset.colorinterp[bands[0] - 1] == ColorInterp.palette:
        table = dataset.colormap(bands[0])
        colours = [table.get(index, (0, 0, 0))[:3] for index in range(max(table) + 1)]
        return Colours(bands, palette=np.array(colours, np.uint8))
    stored = dataset.dtypes[bands[0] - 1]
    if stored == "uint8":
        bits = int(dataset.tags(bands[0], "IMAGE_STRUCTURE").get("NBITS", 8))
        return Colours(bands, 255 / (2**bits - 1))
    if "complex" in stored or (len(bands) == 1 and stored != "uint16"):
        raise _not_a_picture(dataset, f"holds {stored} values, like a height model and not a photo")
    # 65535 alone tells nothing: it also pads 12-bit images.
    brightest = max((float(values[values < 65535].max(initial=0)) for values in samples), default=0)
    if "float" in stored:
        white = next((white for white in FLOAT_WHITES if brightest <= 1.5 * white), 65535)
        return Colours(bands, 255.999 / white)
    # Dropping the low bits gives back exactly the 8-bit values, however they were widened.
    return Colours(bands, 256 / 2 ** next(bits for bits in DEPTHS if brightest < 2**bits))


def _not_a_picture(dataset: DatasetReader, fault: str) -> LithoscopeError:
    return LithoscopeError(f"{dataset.name} {fault}. Export it as an RGB or grey image.")
