"""The rows of cells in a text file or a workbook."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

MOST_SHEET_ROWS = 1 << 20
SEPARATORS = ",;\t| "
# What spreadsheets save as text, in the West and in China.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]

Cells = Sequence[Any]
Value = TypeVar("Value")


class _OpenQuoteError(ValueError):
    pass


def readings_of(path: Path, sheet: str) -> Iterator[tuple[str, Iterator[Cells]]]:
    """Each way to read it, the likeliest first: a separator with its rows, or a sheet's rows."""
    return _workbook(path, sheet) if zipfile.is_zipfile(path) else _delimited(path)


def _delimited(path: Path) -> Iterator[tuple[str, Iterator[Cells]]]:
    from charset_normalizer import from_path

    readings = from_path(path, cp_isolation=ENCODINGS, threshold=0.5)
    # Text is valid UTF-8 by design, never by chance.
    text = next((one for one in readings if one.encoding == "utf_8"), readings.best())
    if text is None:
        raise ValueError("it is not text")
    start = str(text)[:20_000]
    # A lone heading parses with any separator, so the commonest is tried first.
    for separator in sorted(SEPARATORS, key=lambda one: (one == " ", -start.count(one))):
        yield separator, _split(str(text), separator)


def _split(text: str, separator: str) -> Iterator[Cells]:
    """An empty line is added, which only a quote that is never closed takes into a cell."""
    lines = chain(io.StringIO(text, newline=""), ["\n"])
    row: Cells = []
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        yield row
    if row:
        raise _OpenQuoteError(f"the quote before '{row[-1].strip()[:30]}' is never closed")


def until_open_quote(rows: Iterator[Value]) -> Iterator[Value]:
    """Above the header, an open quote only shows that the separator is another."""
    with suppress(_OpenQuoteError):
        for row in rows:  # noqa: UP028 (`yield from` would close `rows` with this generator)
            yield row


def _workbook(path: Path, first: str) -> Iterator[tuple[str, Iterator[Cells]]]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    for sheet in sorted(
        book.worksheets, key=lambda one: (one.title != first, one.sheet_state != "visible")
    ):
        sheet.reset_dimensions()
        # A damaged sheet may number a row in the billions, and all before it would be made up.
        rows = sheet.iter_rows(values_only=True)
        yield "", chain(islice(rows, MOST_SHEET_ROWS), map(_past_the_sheet, rows))


def _past_the_sheet(_: Cells) -> Cells:
    raise ValueError("it has a row past the end of a sheet")
