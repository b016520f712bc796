"""Labelme: a JSON file for each picture, which may hold the picture too."""

import base64
import io
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image

from lithoscope.datasets import shapes
from lithoscope.datasets.formats.drawing import Drawing, canvas_of
from lithoscope.datasets.layout import class_name_of
from lithoscope.datasets.shapes import Shape


def parse_labelme(path: Path, document: dict[str, Any]) -> list[Drawing]:
    found = []
    groups: dict[tuple[str, object], list[Shape]] = defaultdict(list)
    for entry in document["shapes"]:
        for shape in _shapes(entry):
            if shape.kind == "area" and entry.get("group_id") is not None:
                groups[shape.class_name, entry["group_id"]].append(shape)
            else:
                found.append(shape)
    for (name, _), parts in groups.items():
        found.append(Shape(name, "area", shapely.union_all([part.geometry for part in parts])))
    canvas = canvas_of(document.get("imageHeight"), document.get("imageWidth"))
    if not isinstance(document.get("imageData") or "", str):
        raise ValueError("its imageData is not text")
    embedded = bool(document.get("imageData"))
    return [Drawing(path, document.get("imagePath"), tuple(found), canvas, has_picture=embedded)]


def _shapes(entry: dict[str, Any]) -> list[Shape]:
    name, points = class_name_of(entry["label"]), np.array(entry["points"], float).tolist()
    if name == "_background_" or not points:
        return []
    match entry.get("shape_type") or "polygon":
        case "polygon" | "oriented_rectangle" | "rotation":
            return [shapes.area(name, points)]
        case "rectangle":
            return [shapes.box(name, points)]
        case "circle":
            return [shapes.ellipse(name, points[0], [math.dist(points[0], points[1])] * 2)]
        case "line" | "linestrip" | "point":
            return [shapes.line(name, points)]
        case "points":
            return [shapes.line(name, point) for point in points]
        case "mask":
            with Image.open(io.BytesIO(base64.b64decode(entry["mask"]))) as image:
                mask = np.asarray(image.convert("L")) > 0
            return [shapes.painted(name, mask, int(points[0][0]), int(points[0][1]))]
        case other:
            raise ValueError(f"the shape type {other!r} is unknown")
