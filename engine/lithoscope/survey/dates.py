"""The day on which a wall was surveyed."""

from collections.abc import Mapping
from contextlib import suppress

from lithoscope.errors import LithoscopeError
from lithoscope.tables.values import parse_moment


def typed_day(text: str) -> str:
    """As YYYY-MM-DD."""
    try:
        return parse_moment(text.strip()).date().isoformat()
    except ValueError as error:
        raise LithoscopeError(f"The date '{text}' {error}.") from error


def day_taken(tags: Mapping[str, str]) -> str | None:
    """A file's other dates say only when it was last saved."""
    for name in ("EXIF_DateTimeOriginal", "EXIF_DateTimeDigitized"):
        with suppress(KeyError, ValueError):
            return parse_moment(tags[name]).date().isoformat()
    return None
