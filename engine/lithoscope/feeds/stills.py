"""A video's frames and a PDF's pages, saved as pictures, so that their surveys can be reviewed."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import pypdfium2

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.storage import staged_file

POINTS_PER_INCH, PLAIN_DPI = 72, 200
MOST_PAGE_PIXELS = 100_000_000
# A smaller picture on a page is a logo or a stamp.
PHOTO_SHARE = 0.05


def frames_of(video: Path, folder: Path, every: float) -> Iterator[Path]:
    """The first frame of each span of `every` seconds, named by its time."""
    capture = cv2.VideoCapture(str(video.resolve()), cv2.CAP_FFMPEG)
    try:
        total, read, last_span = capture.get(cv2.CAP_PROP_FRAME_COUNT), 0, -1
        while capture.grab():
            read += 1
            milliseconds = round(capture.get(cv2.CAP_PROP_POS_MSEC))
            span = milliseconds // round(1000 * every) if every >= 0.001 else milliseconds
            if span > last_span and (bgr := capture.retrieve()[1]) is not None:
                last_span = span
                minutes, seconds = divmod(milliseconds / 1000, 60)
                done = min(1, read / max(1, total))
                with progress.step(done, done):
                    yield _saved(bgr, folder / f"{video.stem}_{minutes:03.0f}m{seconds:06.3f}s.jpg")
    finally:
        capture.release()
    if last_span < 0:
        raise LithoscopeError(f"{video} cannot be read as a video. Save it again as MP4.")
    # Some formats only estimate their length.
    if read < 0.9 * total:
        progress.warn(f"{video.name} breaks off after {read:,} of its {total:,.0f} frames.")


def pages_of(pdf: Path, folder: Path) -> Iterator[Path]:
    try:
        with closing(pypdfium2.PdfDocument(pdf)) as document:
            for index, page in enumerate(document):
                with closing(page):
                    bgr = page.render(_scale_of(page)).to_numpy()[..., :3].copy()
                with progress.step(index / len(document), (index + 1) / len(document)):
                    yield _saved(bgr, folder / f"{pdf.stem}_page{index + 1:03}.png")
    except pypdfium2.PdfiumError as error:
        raise LithoscopeError(
            f"{pdf} cannot be read as a PDF ({error}). Save it again, without a password."
        ) from error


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


def _saved(bgr: Any, path: Path) -> Path:
    """A picture that is there already has a survey that depends on it."""
    content = cv2.imencode(path.suffix, bgr)[1].tobytes()
    if not path.exists():
        with staged_file(path) as draft:
            draft.write_bytes(content)
    elif path.read_bytes() != content:
        raise LithoscopeError(f"{path} is another picture, and would be lost. Name a new folder.")
    return path
