"""The photos on a PDF's page. Paper is no wall, and a model would take print for graffiti."""

import math
from typing import Any

import cv2
import numpy as np
import pypdfium2
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

POINTS_PER_INCH, PLAIN_DPI = 72, 200
MOST_PAGE_PIXELS = 100_000_000
# A smaller picture on a page is a logo or a stamp.
PHOTO_SHARE = 0.02
# A scan has margins of paper, and more marks than these that are no higher than print.
PAPER_LEVEL, MARGIN_SHARE, LEAST_LETTERS, LETTER_SHARE = 215, 0.04, 20, 0.01
LOOK_PX = 1600


def photos_on(page: Any) -> Pixels | None:
    """The page as BGRA, transparent but for its photos. None if it has none."""
    for part in page.get_objects():
        if part.type not in (pypdfium2.raw.FPDF_PAGEOBJ_IMAGE, pypdfium2.raw.FPDF_PAGEOBJ_FORM):
            pypdfium2.raw.FPDFPageObj_SetIsActive(part, False)
    bitmap = page.render(_scale_of(page), fill_color=(255, 255, 255, 0), draw_annots=False)
    bgra = bitmap.to_numpy().copy()
    shown = _large_parts(bgra[..., 3] > 127)
    if shown.any() and (scanned := _photos_in_scan(bgra)) is not None:
        shown &= scanned
    bgra[~shown], bgra[shown, 3] = (255, 255, 255, 0), 255
    return bgra if shown.any() else None


def _large_parts(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Some programs store one photo as many strips."""
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return mask & (stats[:, cv2.CC_STAT_AREA] >= PHOTO_SHARE * mask.size)[numbers]


def _photos_in_scan(bgra: Pixels) -> NDArray[np.bool_] | None:
    """The rectangles that are too solid to be print. None if the page is not a scan of paper."""
    zoom = min(1, LOOK_PX / max(bgra.shape))
    size = [math.ceil(side * zoom) for side in bgra.shape[1::-1]]
    small = cv2.resize(bgra, size, interpolation=cv2.INTER_AREA)
    ink = (small[..., :3].min(axis=2) < PAPER_LEVEL) & (small[..., 3] > 127)
    margin, inset = np.ones_like(ink), math.ceil(MARGIN_SHARE * min(size))
    margin[inset:-inset, inset:-inset] = False
    if ink[margin].mean() > 0.25 or (small[..., 3] > 127).mean() < 0.7:
        return None
    letter = math.ceil(LETTER_SHARE * max(size))
    solid = cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_OPEN, np.ones((letter | 1,) * 2, "u1"))
    photos = np.zeros(ink.shape, np.uint8)
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(solid)[2][1:]:
        if width * height >= PHOTO_SHARE * ink.size:
            photos[top : top + height, left : left + width] = 1
    marks = cv2.connectedComponentsWithStats((ink & (photos == 0)).view(np.uint8))[2][1:]
    heights = marks[:, cv2.CC_STAT_HEIGHT]
    if ((heights > letter / 4) & (heights < 2 * letter)).sum() < LEAST_LETTERS:
        return None
    return cv2.resize(photos, bgra.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0


def _scale_of(page: Any) -> float:
    """Pixels to a point: those of the page's largest photo, so that its pixel size still holds."""
    area, photos = math.prod(page.get_size()), []
    for image in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]):
        covered, form = _stretch(image), image.container
        while form:
            covered, form = covered * _stretch(form), form.container
        if covered >= PHOTO_SHARE * area:
            photos.append((covered, math.sqrt(math.prod(image.get_px_size()) / covered)))
    scale = max(photos)[1] if photos else PLAIN_DPI / POINTS_PER_INCH
    # A page's size is rounded up, and must not gain a pixel by a rounding error.
    return min(scale, math.sqrt(MOST_PAGE_PIXELS / area)) * (1 - 1e-6)


def _stretch(part: Any) -> float:
    matrix = part.get_matrix()
    return abs(matrix.a * matrix.d - matrix.b * matrix.c)
