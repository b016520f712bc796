"""Picture files, turned upright by their EXIF orientation."""

import base64
import io
import json
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from affine import Affine
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.orthophoto import open_orthophoto

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"})

# For each EXIF orientation: swap the axes, then mirror left to right, then top to bottom.
_TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
# Opening a raster changes Python's warning filters, which threads share.
_OPENING = threading.Lock()
Scalar = TypeVar("Scalar", bound=np.generic)
Mask = NDArray[np.bool_]


def photos_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")
    )


def with_plain_background(rgb: NDArray[np.uint8], subject: Mask) -> NDArray[np.uint8]:
    """The background takes the subject's mean colour, so that an outline draws no hard edge."""
    plain = rgb.copy()
    plain[~subject] = np.round(cv2.mean(plain, subject.view(np.uint8))[:3])
    return plain


def turned_upright(stored: NDArray[Scalar], orientation: int) -> NDArray[Scalar]:
    swap, mirror, flip = _TURNS[orientation]
    turned = stored.swapaxes(0, 1) if swap else stored
    return np.ascontiguousarray(turned[:: 1 - 2 * flip, :: 1 - 2 * mirror])


def as_stored(upright: NDArray[Scalar], orientation: int) -> NDArray[Scalar]:
    """Each orientation undoes itself, but for the two quarter turns, which undo each other."""
    return turned_upright(upright, {6: 8, 8: 6}.get(orientation, orientation))


def _is_deep(image: Image.Image) -> bool:
    """Pillow keeps the high 8 bits of 16, which are nearly black if only 12 are used."""
    packed = any(";16" in str(tile[3]) for tile in getattr(image, "tile", ()))
    return packed or image.mode.startswith(("I", "F"))


def _needs_raster_reader(image: Image.Image) -> bool:
    """Pillow would clip deep colours, and show whatever lies under transparent pixels."""
    return image.format == "TIFF" or _is_deep(image) or image.has_transparency_data


def _opened(path: Path) -> Image.Image:
    """Pillow does not know many of GDAL's TIFFs, such as its usual ones of 16-bit colour."""
    try:
        return Image.open(path)
    except UnidentifiedImageError:
        if path.suffix.lower() not in (".tif", ".tiff"):
            raise
    with _OPENING, open_orthophoto(path) as raster:
        size = raster.box.width, raster.box.height
        if math.prod(size) > 2 * (Image.MAX_IMAGE_PIXELS or math.inf):
            raise Image.DecompressionBombError
        if not (pixels := raster.read(raster.box)):
            return Image.new("RGBA", size)
    image = Image.fromarray(pixels.rgb)
    if pixels.valid is not None:
        image.putalpha(Image.fromarray(pixels.valid))
    return image


def _is_for_pillow_alone(image: Image.Image) -> bool:
    turned = image.format == "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) != 1
    return turned or image.mode == "CMYK"


@dataclass(frozen=True)
class Photo:
    """A picture file or, if `embedded`, the picture inside a Labelme file."""

    path: Path
    embedded: bool = False

    @contextmanager
    def open(self) -> Iterator[Image.Image]:
        try:
            with (
                Image.open(self._embedded_bytes()) if self.embedded else _opened(self.path) as image
            ):
                yield image
        except Image.DecompressionBombError as error:
            raise LithoscopeError(
                f"{self.path} is too large for a labelled folder. "
                "Give it as an orthophoto, with its labels as a layer."
            ) from error
        except (OSError, ValueError, SyntaxError) as error:
            raise LithoscopeError(
                f"{self.path} cannot be read as a picture ({error}). Save it again or remove it."
            ) from error

    def _embedded_bytes(self) -> io.BytesIO:
        return io.BytesIO(base64.b64decode(json.loads(self.path.read_bytes())["imageData"]))

    @cached_property
    def _header(self) -> tuple[tuple[int, int], int, bool]:
        with self.open() as image:
            # The base class reads only the header; the PNG plugin would decode the picture.
            orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
            # Pillow turns a TIFF by itself.
            turned = orientation in _TURNS and image.format != "TIFF"
            size = image.height, image.width
            return size, int(orientation or 1) if turned else 1, image.has_transparency_data

    @property
    def stored_size(self) -> tuple[int, int]:
        return self._header[0]

    @property
    def orientation(self) -> int:
        return self._header[1]

    @property
    def size(self) -> tuple[int, int]:
        """Height and width."""
        height, width = self.stored_size
        return (width, height) if _TURNS[self.orientation][0] else (height, width)

    @property
    def stored_to_upright(self) -> Affine:
        swap, mirror, flip = _TURNS[self.orientation]
        height, width = self.size
        mirroring = Affine(1 - 2 * mirror, 0, width * mirror, 0, 1 - 2 * flip, height * flip)
        return mirroring @ Affine.permutation() if swap else mirroring

    def upright(self, stored: NDArray[Scalar]) -> NDArray[Scalar]:
        return turned_upright(stored, self.orientation)

    def rgb(self) -> NDArray[np.uint8]:
        with self.open() as image:
            if not _needs_raster_reader(image):
                return self.upright(np.array(image.convert("RGB")))
        return self.upright(self.as_mapped()[0])

    def reduced(self, side: int) -> tuple[NDArray[np.uint8], Mask | None]:
        """Upright and no longer than `side`, with what is opaque if not all of it is."""
        zoom = min(1, side / max(self.size))
        height, width = (max(1, round(length * zoom)) for length in self.size)
        with self.open() as image:
            if _is_deep(image):
                planes = self.rgb()
                if (clear := self.transparent()) is not None:
                    planes = np.dstack([planes, ~clear * np.uint8(255)])
            else:
                # A JPEG decodes several times faster at a fraction of its size.
                image.draft("RGB", (math.ceil(image.width * zoom), math.ceil(image.height * zoom)))
                ImageOps.exif_transpose(image, in_place=True)
                planes = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))

        def shrunk(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
            return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)

        if planes.shape[2] == 3 or (opaque := planes[..., 3] > 127).all():
            return shrunk(planes[..., :3]), None
        plain = with_plain_background(planes[..., :3], opaque)
        return shrunk(plain), shrunk(opaque * np.uint8(255)) > 127

    def as_mapped(self) -> tuple[NDArray[np.uint8], float | None]:
        """The stored pixels and their size in mm, as `segment` reads them.

        JPEG decoders differ by a grey level or two, which moves a few pixels of a mask.
        """
        with self.open() as image:
            if self.embedded or _is_for_pillow_alone(image):
                return np.array(image.convert("RGB")), None
        with _OPENING, open_orthophoto(self.path) as raster:
            pixels = raster.read(raster.box)
        blank = np.zeros((*self.stored_size, 3), np.uint8)
        return pixels.rgb if pixels else blank, raster.pixel_size_mm

    def transparent(self) -> Mask | None:
        if not self._header[2]:
            return None
        with self.open() as image:
            return self.upright(np.asarray(image.convert("RGBA").getchannel("A")) == 0)
