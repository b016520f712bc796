"""Mask pictures: class numbers (grey or palette), black and white, or a colour for each class."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.datasets.formats.class_names import is_background, read_class_names, read_lines
from lithoscope.datasets.formats.planes import UNKNOWN_NUMBER, planes_file, with_planes
from lithoscope.datasets.layout import listed
from lithoscope.datasets.pictures import Labels, Rgb
from lithoscope.datasets.shapes import Size
from lithoscope.errors import LithoscopeError
from lithoscope.photos.files import Photo

UNNAMED_CLASS = "damage"
NAME_FILES = ("classes.txt", "labelmap.txt", "class_names.txt")

Codes = NDArray[np.unsignedinteger[Any]]
"""Each pixel's colour as 0xRRGGBB, or its class number or grey level."""

_GREY = 0x010101
_MOST_UNNAMED = 24  # More values than this are the soft edges of one class.
_COLOURED_NAME = re.compile(
    r"(?P<name>.+?)[\s:,;=]+(?:#(?P<hex>[0-9a-fA-F]{6})|"
    r"\(?(?P<r>\d{1,3})[\s,;]+(?P<g>\d{1,3})[\s,;]+(?P<b>\d{1,3})\)?(?::.*)?)"
)


@dataclass(frozen=True)
class Legend:
    """What the values in a folder's masks mean."""

    classes: Mapping[str, tuple[int, ...]]
    by_colour: bool = False
    unknown: int | None = None

    def labels(self, codes: Codes) -> Labels:
        masks = {
            name: codes == values[0] if len(values) == 1 else np.isin(codes, values)
            for name, values in self.classes.items()
        }
        size = codes.shape[0], codes.shape[1]
        unknown = np.zeros(size, np.bool_) if self.unknown is None else codes == self.unknown
        return Labels.of(size, masks, unknown)


def numbered_legend(names: Mapping[int, str]) -> Legend:
    classes = {number: name for number, name in names.items() if not is_background(name)}
    return Legend(_grouped(classes), unknown=None if UNKNOWN_NUMBER in names else UNKNOWN_NUMBER)


def read_legend(masks: Sequence[Photo], names_file: Path | None) -> Legend:
    """Decide once for all masks, since one mask alone may not show how it is encoded."""
    lines = read_lines(names_file) if names_file else []
    coloured = [match for line in lines if (match := _COLOURED_NAME.fullmatch(line))]
    if lines and len(coloured) == len(lines):
        return _colour_legend(masks, {_colour(match): match["name"] for match in coloured})
    numbered = read_class_names(names_file, first=1) if names_file else {}
    names = [name for name in numbered.values() if not is_background(name)]
    found = _values_in(masks, by_colour=False)
    if found is None:
        return _unlisted_colours(masks, names, names_file)
    marked = sorted(found.keys() - {0})
    numbers = [value for value in marked if value != UNKNOWN_NUMBER]
    soft = len(numbers) > _MOST_UNNAMED
    if len(names) <= 1 and (not numbers or soft or (len(marked) == 1 and marked[0] >= 128)):
        return Legend({names[0] if names else UNNAMED_CLASS: tuple(range(128, 256))})
    if len(names) <= 1 and len(numbers) == 1:
        name = names[0] if names else UNNAMED_CLASS
        return Legend({name: (numbers[0],)}, unknown=UNKNOWN_NUMBER)
    if not names:
        return Legend({f"class_{n}": (n,) for n in numbers}, unknown=UNKNOWN_NUMBER)
    if not numbers and marked and UNKNOWN_NUMBER not in numbered:
        raise LithoscopeError(
            f"{names_file} names {len(names)} classes, but the masks are black and white. "
            "Name one class, or number the classes 1, 2, … in the masks."
        )
    if nameless := [number for number in numbers if number not in numbered]:
        raise LithoscopeError(
            f"{found[nameless[-1]]} has the value {nameless[-1]}, but {names_file} names only "
            f"{len(names)} ({listed(names)}). Name the classes 1, 2, … there, one on each line."
        )
    if 0 in numbered and not is_background(numbered[0]):
        raise LithoscopeError(
            f"{names_file} gives 0 to {numbered[0]}, but in a mask 0 is the background. "
            "Number the classes 1, 2, … and remove that line."
        )
    return numbered_legend(numbered)


def _unlisted_colours(masks: Sequence[Photo], names: list[str], file: Path | None) -> Legend:
    colours = sorted((_values_in(masks, by_colour=True) or {}).keys() - {0})
    if len(colours) == 1 and len(names) <= 1:
        return Legend({names[0] if names else UNNAMED_CLASS: (colours[0],)}, by_colour=True)
    if len(colours) > _MOST_UNNAMED:
        raise LithoscopeError(
            f"The masks in {masks[0].path.parent} have {len(colours)} colours, so they were "
            "smoothed or saved as JPEG. Save them as PNG, with one flat colour for each class."
        )
    if names:
        raise LithoscopeError(
            f"{file} does not say which colour is which class. The masks use "
            f"{listed((f'#{colour:06x}' for colour in colours), 8)}: write each after its name, "
            f"as in '{names[0]} #{colours[0]:06x}'."
        )
    return Legend({f"colour_{colour:06x}": (colour,) for colour in colours}, by_colour=True)


def _colour_legend(masks: Sequence[Photo], names: dict[int, str]) -> Legend:
    for colour, mask in (_values_in(masks, by_colour=True) or {}).items():
        if colour and colour not in names:
            raise LithoscopeError(
                f"{mask} has the colour #{colour:06x}, which the list of classes does not name. "
                f"Add a line such as 'crack #{colour:06x}', or 'background #{colour:06x}'."
            )
    classes = {colour: name for colour, name in names.items() if not is_background(name)}
    return Legend(_grouped(classes), by_colour=True)


def _grouped(names: Mapping[int, str]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(v for v in names if names[v] == name) for name in names.values()}


def _colour(match: re.Match[str]) -> int:
    if match["hex"]:
        return int(match["hex"], 16)
    return int(match["r"]) << 16 | int(match["g"]) << 8 | int(match["b"])


def _values_in(masks: Sequence[Photo], *, by_colour: bool) -> dict[int, Path] | None:
    """Each value with a mask that has it; None if numbers were asked of masks in colour."""
    found: dict[int, Path] = {}
    for mask in masks:
        codes = _read_codes(mask, by_colour=by_colour)
        if codes.dtype != np.uint8 and not by_colour:
            return None
        flat = codes.ravel()
        starts_of_runs = flat[np.flatnonzero(flat[1:] != flat[:-1]) + 1]
        found = (
            dict.fromkeys([int(flat[0]), *np.unique(starts_of_runs).tolist()], mask.path) | found
        )
    return found


def _read_codes(mask: Photo, *, by_colour: bool) -> Codes:
    with mask.open() as image:
        if not by_colour and (image.mode in ("L", "P") or image.mode.startswith(("I", "F"))):
            return mask.upright(np.asarray(image).clip(0, 255).astype(np.uint8))
        quads = np.asarray(image.convert("RGBA")).view(">u4")[..., 0]
    # What is transparent was not painted.
    colours = mask.upright(np.where(quads & 0xFF, quads >> 8, 0).astype(np.uint32))
    if not by_colour and not (colours % _GREY).any():
        return colours.astype(np.uint8)
    return colours


@dataclass(frozen=True)
class MaskedContent:
    photo: Photo
    mask: Photo
    legend: Legend

    @property
    def size(self) -> Size:
        return self.photo.size

    def rgb(self) -> Rgb:
        return self.photo.rgb()

    def shapes(self) -> None:
        return None

    def labels(self) -> Labels:
        codes = _read_codes(self.mask, by_colour=self.legend.by_colour)
        if self._follows_stored_pixels(codes):
            codes = self.photo.upright(codes)
        if codes.shape != self.size:
            raise LithoscopeError(
                f"{self.mask.path} is {codes.shape[1]} x {codes.shape[0]} px, but "
                f"{self.photo.path} is {self.size[1]} x {self.size[0]} px. "
                "Save the mask at its picture's size."
            )
        names = {value: name for name, values in self.legend.classes.items() for value in values}
        labels = with_planes(planes_file(self.mask.path), self.legend.labels(codes), codes, names)
        return labels.hiding(self.photo.transparent())

    def _follows_stored_pixels(self, codes: Codes) -> bool:
        """Paint programs make masks for the upright photo, and scripts for its stored pixels."""
        photo = self.photo
        if photo.orientation == 1 or self.mask.orientation != 1 or codes.shape != photo.stored_size:
            return False
        if photo.size != photo.stored_size:
            return True
        rgb, marked = photo.rgb(), (codes != 0).astype(np.uint8)
        return _contrast(rgb, photo.upright(marked)) > 1.5 * _contrast(rgb, marked)


def _contrast(rgb: Rgb, marked: NDArray[np.uint8]) -> float:
    """How much the marked pixels differ in colour from those just around them."""
    around = cv2.dilate(marked, np.ones((15, 15), np.uint8)) - marked
    return float(np.linalg.norm(np.subtract(cv2.mean(rgb, marked), cv2.mean(rgb, around))))
