"""COCO: one JSON file for many pictures, with boxes, polygons or run-length masks."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from shapely.geometry.base import BaseGeometry

from lithoscope.datasets import shapes
from lithoscope.datasets.formats.drawing import Drawing, canvas_of
from lithoscope.datasets.layout import class_name_of, split_named
from lithoscope.datasets.shapes import Mask, Shape


def parse_coco(path: Path, document: dict[str, Any]) -> list[Drawing]:
    names = {_id(entry["id"]): class_name_of(entry["name"]) for entry in document["categories"]}
    by_picture: dict[str, list[Shape]] = defaultdict(list)
    for entry in document["annotations"]:
        if (category := _id(entry["category_id"])) not in names:
            raise ValueError(f"category {category} is used but not listed")
        crowd = _id(entry.get("iscrowd")) in ("1", "True")
        shape = replace(_shape(names[category], entry), crowd=crowd)
        if isinstance(score := entry.get("score"), int | float) and 0 <= score <= 1:
            shape = replace(shape, confidence=score)
        if shape.kind != "box":
            shape = replace(shape, stated_box=_stated_box(entry))
        by_picture[_id(entry["image_id"])].append(shape)
    if unlisted := by_picture.keys() - {_id(image["id"]) for image in document["images"]}:
        raise ValueError(f"image {min(unlisted)} is labelled but not listed")
    # Roboflow lists the project's own name as a parent category that nothing uses.
    parents = {c.get("supercategory") for c in document["categories"] if _has_parent(c)}
    used = {shape.class_name for found in by_picture.values() for shape in found}
    classes = tuple(name for name in names.values() if name in used or name not in parents)
    split = next(filter(None, map(split_named, re.split(r"[\W_]", path.stem))), None)
    return [
        Drawing(
            path,
            image["file_name"],
            tuple(by_picture[_id(image["id"])]),
            canvas_of(image.get("height"), image.get("width")),
            classes,
            split,
        )
        for image in document["images"]
    ]


def _id(value: object) -> str:
    """Spreadsheets and data frames turn 7 into 7.0 or "7"."""
    return str(value).removesuffix(".0")


def _has_parent(category: dict[str, Any]) -> bool:
    return category.get("supercategory") not in (None, category["name"])


def _shape(name: str, entry: dict[str, Any]) -> Shape:
    outline = entry.get("segmentation")
    if isinstance(outline, dict):
        counts, (height, width) = outline["counts"], map(int, outline["size"])
        runs = _unpack_runs(counts) if isinstance(counts, str) else list(map(int, counts))
        return shapes.painted(name, decode_runs(runs, width, height).T)
    if outline and any(outline):
        rings = outline if isinstance(outline[0], list) else [outline]
        return shapes.area(name, *filter(None, rings))
    return _box(name, entry)


def _box(name: str, entry: dict[str, Any]) -> Shape:
    left, top, wide, tall = map(float, entry["bbox"])
    return shapes.box(name, [left, top, left + wide, top + tall])


def _stated_box(entry: dict[str, Any]) -> BaseGeometry | None:
    """Beside an outline, some tools leave it out or write zeros."""
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        if (box := _box("", entry).geometry).area:
            return box
    return None


def decode_runs(runs: list[int], rows: int, columns: int) -> Mask:
    """Alternating runs of unset and set pixels, starting with unset ones."""
    if sum(runs) != rows * columns or rows * columns > 1e9:
        raise ValueError("a run-length mask does not match its size")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(rows, columns)


def _unpack_runs(text: str) -> list[int]:
    """COCO packs each run as signed groups of five bits, later runs as differences."""
    runs: list[int] = []
    value = shift = 0
    for group in (ord(character) - ord("0") for character in text):
        value |= (group & 0b11111) << shift
        shift += 5
        if shift > 60:
            raise ValueError("a run-length mask is damaged")
        if not group & 0b100000:
            if group & 0b10000:
                value -= 1 << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
