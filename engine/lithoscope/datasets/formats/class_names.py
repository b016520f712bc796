"""The files that name a folder's classes."""

import re
from pathlib import Path

import yaml

from lithoscope.datasets.layout import class_name_of, read_text, reading
from lithoscope.errors import LithoscopeError

_LONGEST_LINE = 2000
_NUMBER_FIRST = re.compile(r"(?P<number>\d{1,9})[\s:,;=.)]+(?P<name>\D.*)")
_NUMBER_LAST = re.compile(r"(?P<name>\D+?)\s*[:,;=]\s*(?P<number>\d{1,9})")
_NO_NAME = re.compile(r"(#|```|sep=).*|[^:]*:|class(es|[ _]names?)?|names?|labels?", re.IGNORECASE)
_BACKGROUND = re.compile(r"_*background_*", re.IGNORECASE)


def is_background(name: str) -> bool:
    return bool(_BACKGROUND.fullmatch(name))


def read_lines(path: Path) -> list[str]:
    """Without empty lines, comments, headings, or a spreadsheet's quotes and empty cells."""
    with reading(path, "as a list of classes"):
        typed = [line.replace('"', "").strip(" \t\xa0,;") for line in read_text(path).splitlines()]
        rows = [row for row, line in enumerate(typed) if line and not _NO_NAME.fullmatch(line)]
        lines = [class_name_of(typed[row].replace("\t", ";")) for row in rows]
    if any(len(line) > _LONGEST_LINE for line in lines):
        raise LithoscopeError(f"{path} has a line too long for names of classes. Shorten it.")
    if not lines:
        raise LithoscopeError(f"{path} names no class. Write one name on each line.")
    # Taken for a class, a title would shift every name by one.
    stands_apart = len(rows) > 2 and rows[1] - rows[0] > 1 and rows[-1] - rows[1] == len(rows) - 2
    if stands_apart and not any(character.isdigit() for character in lines[1]):
        raise LithoscopeError(
            f"{path} begins with {lines[0]!r}, which may be a title or a class. "
            "Remove that line, or the gap below it."
        )
    return lines


def read_class_names(path: Path, first: int = 0) -> dict[int, str]:
    """Names by their number, which is written beside them or else counted from `first`.

    A list of masks' classes, which counts from 1, may begin with the background.
    """
    if path.suffix.lower() in (".yaml", ".yml"):
        return _ultralytics_names(path)
    lines = read_lines(path)
    for pattern in (_NUMBER_FIRST, _NUMBER_LAST):
        matches = [match for line in lines if (match := pattern.fullmatch(line))]
        numbered = {int(match["number"]): match["name"].strip() for match in matches}
        if len(numbered) == len(lines):
            return dict(sorted(numbered.items()))
        if len(numbered) == len(lines) - 1 > 1 and not pattern.fullmatch(lines[0]):
            return dict(sorted(numbered.items()))  # Under a heading.
    if len(lines) == 1:
        lines = re.split(r"\s*[,;]\s*", lines[0])
    if first:
        lines = [line for line in lines if line != "__ignore__"]
        first -= bool(lines) and is_background(lines[0])
    return dict(enumerate(lines, first))


def _ultralytics_names(path: Path) -> dict[int, str]:
    with reading(path, "as a list of classes"):
        # BaseLoader, or a class called "no" or "010" would come back as something else.
        document = yaml.load(read_text(path), yaml.BaseLoader) or {}  # nosec B506
        settings = {key.lower(): value for key, value in document.items()}
        names = settings["names"]
        names = names.split(",") if isinstance(names, str) else names
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        found = {int(number): class_name_of(name) for number, name in numbered}
        if not found:
            raise ValueError("it names no class")
        if int(settings.get("nc") or len(found)) != len(found):
            raise ValueError(f"nc is {settings['nc']}, but it names {len(found)} classes")
    return dict(sorted(found.items()))
