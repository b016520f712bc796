"""A video's frames and a PDF's pages, saved as pictures, so that their surveys can be reviewed."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import pypdfium2

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.feeds.pages import photos_on
from lithoscope.storage import staged_file

# What cannot be read gets our message, without FFmpeg's beside it.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)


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
    """Those that have a photo."""
    given = 0
    try:
        with closing(pypdfium2.PdfDocument(pdf)) as document:
            for index, page in enumerate(document):
                with closing(page):
                    bgra = photos_on(page)
                if bgra is None:
                    progress.warn(f"Page {index + 1} has no photo, and is passed over.")
                    continue
                given += 1
                with progress.step(index / len(document), (index + 1) / len(document)):
                    yield _saved(bgra, folder / f"{pdf.stem}_page{index + 1:03}.png")
    except pypdfium2.PdfiumError as error:
        raise LithoscopeError(
            f"{pdf} cannot be read as a PDF ({error}). Save it again, without a password."
        ) from error
    if not given:
        raise LithoscopeError(f"{pdf} has no photo. To map a page as it is, save it as a picture.")


def _saved(bgr: Any, path: Path) -> Path:
    """A picture that is there already has a survey that depends on it."""
    content = cv2.imencode(path.suffix, bgr)[1].tobytes()
    if not path.exists():
        with staged_file(path) as draft:
            draft.write_bytes(content)
    elif path.read_bytes() != content:
        raise LithoscopeError(f"{path} is another picture, and would be lost. Name a new folder.")
    return path
