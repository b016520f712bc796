"""Reads a CSV or XLSX table, whatever its separator, title rows or letter case."""

import csv
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from lithoscope.errors import LithoscopeError
from lithoscope.records import LARGEST_NUMBER, MALFORMED
from lithoscope.tables.rows import Cells, readings_of, until_open_quote
from lithoscope.tables.values import day_orders, decimal_marks, parse_moment, parse_number

LARGEST_MB = 100
HEADER_WITHIN = 50
BLANKS = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"}
INVISIBLE = str.maketrans({"\xa0": " ", **dict.fromkeys("\0\ufeff\u200b")})
# Rows that are no data: a comment or a sum, and units under the headings.
REMARK = r"#(\s.*)?|```.*|(grand |sub-? ?)?(total|sum):?"
UNIT = r"|-|[(\[].*[)\]]|[mck]?m[23²³]?|°[CF]?|% ?(RH)?|[€$£¥]|EUR|USD|GBP|kg|px"

Value = TypeVar("Value")


def name_of(heading: object) -> str:
    """'Unit rate (€)' is `unit_rate`."""
    text = unicodedata.normalize("NFKC", str(heading)).casefold()
    bare = re.sub(r"[(\[].*?[)\]]", "", text)
    return "_".join(re.findall(r"[^\W_]+", bare) or re.findall(r"[^\W_]+", text))


@dataclass(frozen=True)
class Table:
    """`headings` has each column's name and its heading as typed. A column it lacks is empty."""

    path: Path
    headings: dict[str, str]
    lines: list[int]
    columns: dict[str, list[Any]]
    separator: str

    def __len__(self) -> int:
        return len(self.lines)

    def texts(self, name: str) -> list[str]:
        return [_text(cell) for cell in self.columns.get(name, [None] * len(self))]

    def numbers(self, name: str) -> list[float | None]:
        marks = decimal_marks(self._typed(name)) or self._marks

        def number(cell: Any) -> float:
            value = parse_number(cell, marks) if isinstance(cell, str) else cell
            if not abs(value) < LARGEST_NUMBER:
                raise ValueError("is too large")
            return float(value)

        return self._parsed(name, number)

    def filled_numbers(self, name: str) -> list[float]:
        values = self.numbers(name)
        if None in values:
            raise self.error(values.index(None), f"{name} is empty. Fill it in")
        return [value for value in values if value is not None]

    def moments(self, name: str, time_column: str = "") -> list[datetime | None]:
        """With `time_column`, the time of day is in a column of its own."""
        orders = day_orders(self._typed(name))
        times = zip(self.texts(name), self.texts(time_column), strict=True)
        joined = [day and f"{day} {clock}".strip() for day, clock in times]
        return self._parsed(name, lambda cell: parse_moment(cell, orders), joined)

    def error(self, row: int, problem: str) -> LithoscopeError:
        """For a caller's own objection to the row with this index."""
        return LithoscopeError(f"{self.path}, line {self.lines[row]}: {problem}.")

    @cached_property
    def _marks(self) -> set[str]:
        marks = decimal_marks(cell for name in self.columns for cell in self._typed(name))
        # Semicolons are what a decimal comma leads to, so there a lone 1.234 settles nothing.
        plain = self.separator != ";" and not any(
            "," in cell and re.fullmatch(r"\D{0,4}[\d,]+\D{0,4}", cell)
            for name in self.columns
            for cell in self._typed(name)
        )
        return marks or ({"."} if plain else set())

    def _typed(self, name: str) -> Iterator[str]:
        return (cell for cell in self.columns.get(name, ()) if isinstance(cell, str))

    def _parsed(
        self, name: str, parse: Callable[[Any], Value], cells: Cells | None = None
    ) -> list[Value | None]:
        values: list[Value | None] = []
        for row, cell in enumerate(cells or self.columns.get(name, [None] * len(self))):
            try:
                values.append(None if _text(cell).lower() in BLANKS else parse(cell))
            except (ValueError, TypeError) as error:
                cause = error if isinstance(error, ValueError) else "is not a number"
                raise self.error(row, f"{name} '{str(cell)[:60]}' {cause}") from error
        return values


def read_table(
    path: Path,
    required: Sequence[str],
    aliases: Mapping[str, Sequence[str]] | None = None,
    sheet: str = "",
) -> Table:
    """The table under the first row that names all `required` columns, in any sheet.

    `aliases` lists other headings for a column, as patterns for the whole of their `name_of`.
    A workbook's sheet named `sheet` is searched first.
    """
    if not path.is_file():
        raise LithoscopeError(f"The table {path} does not exist. Check the path.")
    if path.stat().st_size > LARGEST_MB * 2**20:
        raise LithoscopeError(f"{path} is past the limit of {LARGEST_MB} MB for a table. Split it.")
    lacking = list(required)
    try:
        for separator, rows in readings_of(path, sheet):
            numbered = ((line, list(map(_trimmed, row))) for line, row in enumerate(rows, 1) if row)
            filled = ((line, row) for line, row in numbered if any(map(_text, row)))
            for _, row in islice(until_open_quote(filled), HEADER_WITHIN):
                names = _names(row, aliases or {})
                missing = [name for name in required if name not in names]
                if not missing:
                    return _table(path, row, names, list(filled), separator)
                lacking = min(lacking, missing, key=len)
    except (*MALFORMED, csv.Error, zipfile.BadZipFile, RuntimeError) as error:
        raise LithoscopeError(
            f"{path} could not be read as a table ({error}). Save it as XLSX or as CSV UTF-8."
        ) from error
    raise LithoscopeError(
        f"{path} has no column named {' or '.join(lacking)}. Its header row must name "
        f"{', '.join(required)}."
    )


def _names(header: Cells, aliases: Mapping[str, Sequence[str]]) -> list[str]:
    names = [name_of(_text(cell)) for cell in header]
    for name, patterns in aliases.items():
        for pattern in patterns:
            fitting = [one for one in names if one not in aliases and re.fullmatch(pattern, one)]
            if fitting and name not in names:
                names[names.index(fitting[0])] = name
    return names


def _table(
    path: Path, header: Cells, names: list[str], body: list[tuple[int, list[Any]]], separator: str
) -> Table:
    body = [(line, row) for line, row in body if row != header and not _is_remark(row)]
    if len(body) > 1 and all(re.fullmatch(UNIT, _text(cell)) for cell in body[0][1]):
        del body[0]
    for line, row in body if separator else ():
        if any(row[len(names) :]):
            raise LithoscopeError(
                f"{path}, line {line}: there are more values than headings. Put quotes around any "
                f"value with '{separator}' in it."
            )
    columns: dict[str, list[Any]] = {}
    headings: dict[str, str] = {}
    for index, name in enumerate(names):
        cells = [row[index] if index < len(row) else None for _, row in body]
        if name and columns.setdefault(name, cells) != cells:
            if _text(header[index]).casefold() == headings[name].casefold():
                raise LithoscopeError(f"{path} has two columns named {name}. Rename one.")
            name = f"{name}_{index + 1}"
            columns[name] = cells
        if name:
            headings[name] = _text(header[index])
    return Table(path, headings, [line for line, _ in body], columns, separator)


def _is_remark(row: Cells) -> bool:
    first = next(filter(None, map(_text, row)))
    return bool(re.fullmatch(REMARK, first, re.IGNORECASE))


def _trimmed(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    text = unicodedata.normalize("NFC", cell).translate(INVISIBLE).strip()
    # The apostrophe is what keeps a spreadsheet from running the text as a formula.
    return re.sub("^'(?=[-=+@])", "", text)


def _text(cell: Any) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None else str(cell)
