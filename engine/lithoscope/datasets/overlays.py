"""Small pictures with labels painted on them."""

from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.datasets.pictures import Rgb
from lithoscope.datasets.shapes import Mask
from lithoscope.survey.taxonomy import SPARE_COLOURS, load_taxonomy

Colour = tuple[int, int, int]


def class_colours(classes: Sequence[str]) -> dict[str, Colour]:
    """The taxonomy's colours; other classes take the remaining ones, so that no two are alike."""
    listed = {one.key: one.colour for one in load_taxonomy().classes}
    spare = [*(c for key, c in listed.items() if key not in classes), *SPARE_COLOURS]
    others = [name for name in classes if name not in listed]
    codes = listed | {name: spare[number % len(spare)] for number, name in enumerate(others)}
    return {name: colour_of(codes[name]) for name in classes}


def colour_of(code: str) -> Colour:
    red, green, blue = bytes.fromhex(code[1:])
    return red, green, blue


def overlay(
    rgb: Rgb, layers: Iterable[tuple[Mask, Colour]], side: int, unknown: Mask | None = None
) -> Rgb:
    """The picture fitted into a square, with masks tinted and outlined and the unknown hatched."""
    scale = side / max(rgb.shape[:2])
    size = [max(1, round(length * scale)) for length in rgb.shape[1::-1]]

    def fitted(plane: NDArray[Any]) -> Rgb:
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST_EXACT
        return np.asarray(cv2.resize(plane, size, interpolation=method), np.uint8)

    shown = fitted(rgb)
    if unknown is not None and unknown.any():
        rows, columns = np.ogrid[: size[1], : size[0]]
        stripes = (fitted(unknown * np.uint8(255)) > 127) & ((rows + columns) % 8 < 3)
        shown[stripes] = shown[stripes] // 3 + 170
    for mask, colour in layers:
        if mask.any():
            # Any cover at all counts, or a hairline would vanish from the thumbnail.
            covered = fitted(mask * np.uint8(255)) > 0
            inner = cv2.erode(covered.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
            shown[inner] = shown[inner] * 0.55 + np.multiply(colour, 0.45)
            shown[covered & ~inner] = colour
    return shown
