"""Writes tables as CSV or XLSX. Text stays text: a spreadsheet never runs it as a formula."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lithoscope.errors import LithoscopeError
from lithoscope.storage import staged_file

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
MOST_XLSX_ROWS = 1_048_575
WIDEST_COLUMN = 60


@dataclass(frozen=True)
class Sheet:
    """Cells are text, numbers or None. NaN is written as an empty cell."""

    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


def check_table_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise LithoscopeError(f"The table {path} must end in .xlsx or .csv.")


def write_table(path: Path, *sheets: Sheet) -> None:
    """Whole or not at all. As CSV, each sheet after the first is `STEM-NAME.csv` beside it."""
    check_table_path(path)
    if path.suffix.lower() == ".xlsx":
        with staged_file(path) as draft:
            _write_workbook(draft, sheets)
        return
    for index, sheet in enumerate(sheets):
        ending = f"-{sheet.name.lower().replace(' ', '-')}" if index else ""
        with staged_file(path.with_stem(path.stem + ending)) as draft:
            draft.write_bytes(csv_bytes(sheet))


def csv_bytes(sheet: Sheet) -> bytes:
    text = io.StringIO()
    for_csv = ([_inert(_plain(cell)) for cell in row] for row in (sheet.header, *sheet.rows))
    csv.writer(text).writerows(for_csv)
    # Excel takes a file for UTF-8 only by its mark, which plain ASCII does not need.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def _plain(cell: Any) -> Any:
    cell = cell.item() if hasattr(cell, "item") else cell
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    return cell if cell is None or isinstance(cell, int) else str(cell)


def _inert(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{cell}" if risky else cell


def _write_workbook(path: Path, sheets: Sequence[Sheet]) -> None:
    from xlsxwriter import Workbook

    if any(len(sheet.rows) > MOST_XLSX_ROWS for sheet in sheets):
        raise LithoscopeError(f"{path.name} would have more rows than XLSX holds. Write a CSV.")
    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as book:
        heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#eef1f4"})
        decimals = book.add_format({"num_format": "#,##0.00####"})
        for sheet in sheets:
            page = book.add_worksheet(sheet.name)
            page.freeze_panes(1, 0)
            page.autofilter(0, 0, len(sheet.rows), len(sheet.header) - 1)
            for column, name in enumerate(sheet.header):
                texts = (row[column] for row in sheet.rows[:200] if isinstance(row[column], str))
                width = max(len(name) + 4, 11, *(len(text) + 2 for text in texts))
                page.set_column(column, column, min(width, WIDEST_COLUMN))
                page.write_string(0, column, name, heading)
            for line, row in enumerate(sheet.rows, 1):
                for column, cell in enumerate(map(_plain, row)):
                    if isinstance(cell, str):
                        page.write_string(line, column, cell)
                    elif isinstance(cell, bool):
                        page.write_boolean(line, column, cell)
                    elif cell is not None:
                        style = decimals if isinstance(cell, float) else None
                        page.write_number(line, column, cell, style)
