"""YOLO: a text file for each picture, with a box or polygon on each line, as fractions."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from lithoscope.datasets import shapes
from lithoscope.datasets.formats.class_names import read_class_names
from lithoscope.datasets.formats.drawing import UNIT_SQUARE, Drawing
from lithoscope.datasets.layout import Layout, read_text, reading
from lithoscope.errors import LithoscopeError

_NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "classes.names")
_LARGEST_FRACTION = 2.0  # Labels overshoot an edge a little; beyond this they are pixels.


def read_yolo(layout: Layout) -> list[Drawing]:
    @cache
    def names_for(folder: Path) -> dict[int, str]:
        own_yaml = [path.name.lower() for path in layout.with_suffix(".yaml", ".yml")]
        file = layout.nearest(folder, _NAME_FILES) or layout.nearest(folder, own_yaml)
        if file is None:
            raise LithoscopeError(
                f"{folder} has YOLO labels but nothing that names their classes. "
                "Add a classes.txt with one name on each line, starting with class 0."
            )
        return read_class_names(file)

    return [
        _read_file(path, names_for(path.parent))
        for path in layout.with_suffix(".txt")
        if path.name.lower() not in _NAME_FILES
        and (layout.picture_for(path) or "labels" in layout.folders(path))
    ]


def _read_file(path: Path, names: Mapping[int, str]) -> Drawing:
    found = []
    with reading(path, "YOLO"):
        lines = read_text(path).splitlines()
    for number, text in enumerate(lines, 1):
        if text.strip(" \t,;") and not text.lstrip().startswith("#"):
            with reading(path, f"YOLO at line {number}"):
                found.append(_read_line(text, names))
    return Drawing(path, None, tuple(found), UNIT_SQUARE, tuple(names.values()))


def _read_line(text: str, names: Mapping[int, str]) -> shapes.Shape:
    # Where spaces or semicolons part the numbers, a comma inside one is a decimal comma.
    parts = re.findall(r"[^\s;]+", re.sub(r",(?=\s|$)", " ", text.replace('"', "")))
    parts = parts[0].split(",") if len(parts) == 1 else [part.replace(",", ".") for part in parts]
    index, *values = map(float, filter(None, parts))
    if index not in names:
        raise ValueError(f"class {index:g} has no name (the list has {len(names)}, from 0)")
    if len(values) < 4:
        raise ValueError("a box needs four numbers after its class")
    if max(map(abs, values)) > _LARGEST_FRACTION:
        raise ValueError("coordinates must be fractions of the picture, from 0 to 1")
    name = names[int(index)]
    # A detector's own output ends each line with a confidence.
    confidence = values.pop() if len(values) % 2 else 1.0
    if len(values) > 4:
        return replace(shapes.area(name, values), confidence=confidence)
    x, y, width, height = values
    corners = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    return replace(shapes.box(name, corners), confidence=confidence)
