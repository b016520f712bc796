"""Each photo of a folder with its facts and its verdict."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import cv2
import imagehash
import numpy as np
from PIL import ExifTags, Image

from lithoscope.errors import LithoscopeError
from lithoscope.inference.segmenter import Rgb
from lithoscope.photos.files import Photo
from lithoscope.photos.quality import Quality, assess_photo
from lithoscope.tables.values import parse_moment

# Sharpness is judged at this size: that at which a photo is looked at, whatever the sensor.
JUDGED_SIDE = 2000
# Of a hash's 256 bits.
MOST_DIFFERING_BITS = 48
EXIF_FACTS = {
    "taken": ExifTags.Base.DateTimeOriginal,
    "make": ExifTags.Base.Make,
    "camera": ExifTags.Base.Model,
    "focal_length_mm": ExifTags.Base.FocalLength,
    "exposure_s": ExifTags.Base.ExposureTime,
    "f_number": ExifTags.Base.FNumber,
    "iso": ExifTags.Base.ISOSpeedRatings,
}
HEADER = (
    *("file", "verdict", "reasons", "sharpness", "streak", "tilt_deg", "brightness"),
    *("clipped_share", "shadow_share", "duplicate_of", "width", "height", *EXIF_FACTS, "has_gps"),
)


@dataclass
class Screened:
    """`quality` is None for a file that cannot be read."""

    path: Path
    reasons: list[str]
    quality: Quality | None = None
    bits: Any = None
    facts: dict[str, Any] = field(default_factory=dict)

    def row(self) -> list[Any]:
        figures = asdict(self.quality) if self.quality else {}
        cells = {name: value and round(value, 3) for name, value in figures.items()} | self.facts
        verdict = "rejected" if self.reasons else "usable"
        return [self.path.name, verdict, "; ".join(self.reasons), *map(cells.get, HEADER[3:])]


def screen(path: Path) -> Screened:
    try:
        photo = Photo(path)
        rgb, facts = photo.reduced(JUDGED_SIDE)[0], _facts(photo)
    except LithoscopeError as error:
        return Screened(
            path, [f"cannot be read ({error.__cause__ or error})".replace(str(path), "")]
        )
    if min(rgb.shape[:2]) < 32:
        return Screened(path, ["too small"], facts=facts)
    quality = assess_photo(rgb)
    bits = np.packbits(imagehash.phash(Image.fromarray(rgb), 16).hash).view(np.uint64)
    return Screened(path, quality.faults(), quality, bits, facts)


def _facts(photo: Photo) -> dict[str, Any]:
    with photo.open() as image:
        exif = image.getexif()
        tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    facts: dict[str, Any] = {"height": photo.size[0], "width": photo.size[1]}
    for name, tag in EXIF_FACTS.items():
        with suppress(KeyError, TypeError, ValueError):
            text = isinstance(tags[tag], str)
            facts[name] = tags[tag].strip("\0 ") if text else float(tags[tag])
    with suppress(KeyError, TypeError, ValueError):
        facts["taken"] = parse_moment(facts["taken"]).isoformat(" ")
    return facts | {"has_gps": ExifTags.IFD.GPSInfo in tags}


def mark_duplicates(photos: Sequence[Screened]) -> None:
    """Of photos that are nearly the same, the soundest stays."""
    readable = [(one, one.quality) for one in photos if one.quality]
    readable.sort(key=lambda pair: (len(pair[0].reasons), -round(pair[1].sharpness, 2)))
    kept: list[Screened] = []
    hashes = np.empty((len(readable), 4), np.uint64)
    for one, _ in readable:
        gaps = np.bitwise_count(hashes[: len(kept)] ^ one.bits).sum(axis=1)
        if kept and gaps.min() <= MOST_DIFFERING_BITS:
            one.facts["duplicate_of"] = name = kept[gaps.argmin()].path.name
            one.reasons.append(f"near-duplicate of {name}")
        else:
            hashes[len(kept)] = one.bits
            kept.append(one)


def write_corrected(photo: Screened, path: Path) -> None:
    """Levelled, cut to what the turn leaves, and with its highlights made neutral."""
    assert photo.quality
    source = Photo(photo.path)
    rgb = _balanced(_levelled(source.rgb(), photo.quality.tilt_deg or 0))
    with source.open() as image:
        exif = image.getexif()
        exif.pop(ExifTags.Base.Orientation, None)
        kept: dict[str, Any] = {"exif": exif} if image.format != "TIFF" else {}
        Image.fromarray(rgb).save(path, quality=95, **kept)


def _levelled(rgb: Rgb, tilt_deg: float) -> Rgb:
    if abs(tilt_deg) < 0.5:
        return rgb
    height, width = rgb.shape[:2]
    sine, cosine = abs(math.sin(math.radians(tilt_deg))), math.cos(math.radians(tilt_deg))
    share = 1 / (cosine + sine * max(width / height, height / width))
    size = np.array([width * share - 2, height * share - 2], int)
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -tilt_deg, 1)
    turn[:, 2] += (size - (width, height)) / 2
    return np.asarray(cv2.warpAffine(rgb, turn, size.tolist(), flags=cv2.INTER_CUBIC), np.uint8)


def _balanced(rgb: Rgb) -> Rgb:
    """Making the mean grey would bleach a brick wall, and its colour is evidence."""
    white = np.quantile(rgb[::8, ::8].reshape(-1, 3), 0.995, axis=0) + 1
    gains = np.clip(white.mean() / white, 0.8, 1.25)
    return np.asarray(cv2.transform(rgb, np.diag(gains)), np.uint8)
