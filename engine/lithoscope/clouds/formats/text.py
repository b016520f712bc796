"""Points as lines of text: XYZ in its many spellings, PTS and PTX."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from lithoscope import progress
from lithoscope.clouds.cloud import CHUNK, SCANNER_RANGE, Cloud, Gatherer, fewer_than_promised
from lithoscope.errors import LithoscopeError
from lithoscope.frames.frame import Floats
from lithoscope.tables.reading import HEADER_WITHIN, name_of
from lithoscope.tables.rows import ENCODINGS

AXES = ("x|e|east|easting", "y|n|north|northing", "z|h|height|elevation|elev|altitude")
# Each separator, and whether a comma is then a decimal mark. None is any white space.
SPELLINGS = ((";", True), ("|", True), ("\t", True), (",", False), (None, True))
# A spreadsheet's #DIV/0! is no comment.
COMMENT = r"//|#(?![A-Z/0]+[!?]|N/A)"
PTX_HEADER_LINES = 10


@dataclass(frozen=True)
class Layout:
    separator: str | None = None
    decimal_comma: bool = False
    columns: Sequence[int] = (0, 1, 2)

    def cells(self, line: str) -> list[str]:
        line = line.replace(",", ".") if self.decimal_comma else line
        line = line.replace("−", "-").strip("\r\n")
        quoted = self.separator and '"' in line
        cells = next(csv.reader([line], delimiter=self.separator or " ")) if quoted else None
        return [cell.strip().strip('"') for cell in cells or line.split(self.separator)]


class Lines:
    """The lines of a file, counted so that an error can name one."""

    def __init__(self, path: Path, file: TextIO, total: int) -> None:
        self.path, self.total = path, total
        self.number = 0
        self._rest: Iterator[str] = file

    def peek(self, count: int) -> list[str]:
        ahead = list(islice(self._rest, count))
        self._rest = chain(ahead, self._rest)
        return ahead

    def take(self, count: int) -> list[str]:
        lines = list(islice(self._rest, count))
        self.number += len(lines)
        progress.advance(min(self.number / self.total, 1))
        return lines

    def next_filled(self) -> str:
        """An empty string at the end of the file."""
        while line := self.take(1):
            if line[0].strip():
                return line[0].strip()
        return ""

    def points(self, layout: Layout, promised: int | None = None) -> Iterator[Floats]:
        """All that follow, or the promised number."""
        left = promised if promised is not None else np.inf
        while left and (lines := self.take(int(min(left, CHUNK)))):
            points = self._parsed(lines, layout)
            left -= len(points)
            yield points
        if promised and left:
            raise fewer_than_promised(self.path, promised, promised - int(left))

    def _parsed(self, lines: list[str], layout: Layout) -> Floats:
        if layout.decimal_comma and "," in lines[0]:
            lines = [line.replace(",", ".") for line in lines]
        if lines[0].strip():
            with suppress(ValueError):
                return np.loadtxt(
                    lines,
                    delimiter=layout.separator,
                    usecols=layout.columns,
                    ndmin=2,
                    comments=None,
                )
        rows = []
        for number, line in enumerate(lines, self.number - len(lines) + 1):
            cells = layout.cells(line)
            if not any(cells) or re.match(COMMENT, cells[0]):
                continue
            try:
                rows.append([float(cells[column] or "nan") for column in layout.columns])
            except (ValueError, IndexError) as error:
                raise LithoscopeError(
                    f"{self.path}, line {number}: '{line.strip()[:60]}' is not a point's x, y and "
                    "z. Mend the line or, if the file is truncated, copy it again."
                ) from error
        return np.array(rows).reshape(-1, 3)


@contextmanager
def open_lines(path: Path, encoding: str | None = None) -> Iterator[Lines]:
    with path.open("rb") as file:
        if encoding is None:
            from charset_normalizer import from_bytes

            best = from_bytes(file.read(1 << 14), cp_isolation=ENCODINGS, threshold=0.5).best()
            encoding = best.encoding if best and best.encoding != "utf_8" else "utf-8-sig"
            file.seek(0)
        ends = np.zeros(2, int)
        while block := file.read(1 << 24):
            ends += block.count(b"\n"), block.count(b"\r")
    with path.open(encoding=encoding, errors="replace") as text:
        yield Lines(path, text, int(ends.max()) + 1)


def read_xyz(path: Path) -> Cloud:
    with open_lines(path) as lines:
        gatherer = Gatherer(path, lines.total)
        for points in lines.points(_skip_to_points(lines)):
            gatherer.add(points)
        return gatherer.cloud()


def read_pts(path: Path) -> Cloud:
    """Each scan is its number of points and then the points."""
    with open_lines(path) as lines:
        if not "".join(lines.peek(1)).strip().isdigit():
            return read_xyz(path)
        gatherer = Gatherer(path, lines.total)
        while count := lines.next_filled():
            if not count.isdigit():
                raise ValueError(f"line {lines.number} is a point more than its header promises")
            spelled = _layout("".join(lines.peek(1))) or Layout()
            for points in lines.points(replace(spelled, columns=(0, 1, 2)), int(count)):
                # A lone point at the origin may be a real one.
                if (no_return := ~points.any(axis=1)).sum() > 1:
                    points[no_return] = np.nan
                gatherer.add(points)
        return gatherer.cloud()


def read_ptx(path: Path) -> Cloud:
    """Each scan has its columns, rows, position, axes and matrix, then a point for each ray."""
    with open_lines(path) as lines:
        gatherer = Gatherer(path, lines.total)
        while columns := lines.next_filled():
            rows, *pose = (lines.next_filled() for _ in range(PTX_HEADER_LINES - 1))
            matrix = np.array([row.split() for row in pose[4:]], float).reshape(4, 4)
            position = np.array(pose[0].split(), float).reshape(3)
            # Registered points keep the scanner's position, under a matrix that moves nothing.
            scanner = position if np.array_equal(matrix, np.eye(4)) else matrix[3, :3]
            for points in lines.points(Layout(), int(columns) * int(rows)):
                points[~points.any(axis=1)] = np.nan
                points = points @ matrix[:3, :3] + matrix[3, :3]
                back = scanner - points
                gatherer.add(points, None if (np.abs(back) > SCANNER_RANGE).any() else back)
        return gatherer.cloud("the scanner's position")


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _layout(line: str) -> Layout | None:
    """How the line is spelled, if it is a point. It may start with the point's name."""
    for separator, decimal_comma in SPELLINGS:
        layout = Layout(separator, decimal_comma)
        numeric = [_is_number(cell) for cell in layout.cells(line)]
        for first in (0, 1):
            if sum(numeric[first : first + 3]) == 3 and not line.startswith(("#", "//")):
                return Layout(separator, decimal_comma, range(first, first + 3))
    return None


def _skip_to_points(lines: Lines) -> Layout:
    """Passes any titles and the header, which says where x, y and z are."""
    ahead = lines.peek(2 * HEADER_WITHIN)
    for start, line in enumerate(ahead):
        if columns := _named_columns(line):
            lines.take(start + 1)
            return columns
    found = [(start, layout) for start, line in enumerate(ahead) if (layout := _layout(line))]
    if not found:
        if len([line for line in ahead if line.strip()]) > 1:
            raise ValueError("no line near its start holds x, y and z")
        lines.take(len(ahead))
        return Layout()
    lines.take(found[0][0])
    layout = Counter(one for _, one in found).most_common(1)[0][0]
    rows = [layout.cells(ahead[index]) for index, one in found if one == layout]
    return replace(layout, columns=(1, 2, 3)) if _are_numbered(rows) else layout


def _are_numbered(rows: list[list[str]]) -> bool:
    """Whether the first column holds the points' numbers, as a total station's lists do.

    They count from 1, or are the only whole numbers of the first four columns and seldom repeat.
    """
    long = [row for row in rows if len(row) > 3]
    if len(long) <= max(3, len(rows) / 2):
        return False
    if [row[0] for row in rows] == [str(index + 1) for index in range(len(rows))]:
        return True
    numbers = {row[0] for row in long if row[0].isdigit()}
    measured = [sum("." in row[column] for row in long) for column in (1, 2, 3)]
    return min(len(numbers), *measured) > len(long) / 2


def _named_columns(line: str) -> Layout | None:
    for separator, decimal_comma in SPELLINGS:
        bare = re.sub(r"[(\[].*?[)\]]", "", line).lstrip("#/ ")
        names = [name_of(cell) for cell in bare.split(separator)]
        places = [
            next((names.index(name) for name in axis.split("|") if name in names), -1)
            for axis in AXES
        ]
        if min(places) >= 0:
            return Layout(separator, decimal_comma, places)
    return None
