"""The files that name a folder's classes."""

import re
from pathlib import Path

import yaml

from lithoscope.datasets.layout import read_text, reading
from lithoscope.errors import LithoscopeError

_NUMBER_FIRST = re.compile(r"(?P<number>\d+)[\s:,;=.)]+(?P<name>\D.*)")
_NUMBER_LAST = re.compile(r"(?P<name>\D+?)\s*[\t:,;=]\s*(?P<number>\d+)")
_BACKGROUND = re.compile(r"_*background_*", re.IGNORECASE)


def is_background(name: str) -> bool:
    return bool(_BACKGROUND.fullmatch(name))


def read_lines(path: Path) -> list[str]:
    """Without empty lines, comments, and the quotes and empty cells that a spreadsheet adds."""
    with reading(path, "as a list of classes"):
        lines = [line.replace('"', "").strip(" \t\xa0,;") for line in read_text(path).splitlines()]
    if not (lines := [line for line in lines if line and not line.startswith("#")]):
        raise LithoscopeError(f"{path} names no class. Write one name on each line.")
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
        lines = re.split(r"\s*[,;\t]\s*", lines[0])
    if first:
        lines = [line for line in lines if line != "__ignore__"]
        first -= bool(lines) and is_background(lines[0])
    return dict(enumerate(lines, first))


def _ultralytics_names(path: Path) -> dict[int, str]:
    with reading(path, "as a list of classes"):
        # BaseLoader, or a class called "no" or "010" would come back as something else.
        document = yaml.load(read_text(path), yaml.BaseLoader)
        settings = {key.lower(): value for key, value in document.items()}
        names = settings["names"]
        names = names.split(",") if isinstance(names, str) else names
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        found = {int(number): " ".join(name.split()) for number, name in numbered}
        if not found or not all(found.values()):
            raise ValueError("a class has no name")
        if int(settings.get("nc") or len(found)) != len(found):
            raise ValueError(f"nc is {settings['nc']}, but it names {len(found)} classes")
    return dict(sorted(found.items()))
