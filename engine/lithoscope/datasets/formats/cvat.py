"""CVAT for images 1.1: one XML file for many pictures."""

import math
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from shapely import affinity

from lithoscope.datasets import shapes
from lithoscope.datasets.formats.coco import decode_runs
from lithoscope.datasets.formats.drawing import Drawing, canvas_of, classes_drawn
from lithoscope.datasets.layout import class_name_of, split_named
from lithoscope.datasets.shapes import Shape


def parse_cvat(path: Path, root: Element) -> list[Drawing]:
    if root.find("track") is not None:
        raise ValueError('it holds video tracks, where "CVAT for images 1.1" is needed')
    drawings = [
        Drawing(
            path,
            image.attrib["name"],
            tuple(_turned(shape, entry) for entry in image for shape in _shapes(entry)),
            canvas_of(image.get("height"), image.get("width")),
            split=split_named(image.get("subset", "")),
        )
        for image in root.iterfind("image")
    ]
    declared = [
        class_name_of(label.findtext("name"))
        for label in root.iterfind("meta/*/labels/label")
        if label.findtext("type") != "tag"
    ]
    classes = (*declared, *classes_drawn(drawings))
    return [replace(drawing, classes=classes) for drawing in drawings]


def _shapes(entry: Element) -> list[Shape]:
    def numbers(*keys: str) -> list[float]:
        return [float(entry.attrib[key]) for key in keys]

    def points() -> list[list[float]]:
        return [[float(v) for v in pair.split(",")] for pair in entry.attrib["points"].split(";")]

    name = class_name_of(entry.attrib["label"])
    match entry.tag:
        case "tag":
            return []
        case "box":
            return [shapes.box(name, numbers("xtl", "ytl", "xbr", "ybr"))]
        case "polygon":
            return [shapes.area(name, points())]
        case "polyline":
            return [shapes.line(name, points())]
        case "points":
            return [shapes.line(name, point) for point in points()]
        case "ellipse":
            return [shapes.ellipse(name, numbers("cx", "cy"), numbers("rx", "ry"))]
        case "mask":
            left, top, width, height = map(int, numbers("left", "top", "width", "height"))
            runs = [int(run) for run in entry.attrib["rle"].split(",")]
            return [shapes.painted(name, decode_runs(runs, height, width), left, top)]
        case other:
            raise ValueError(f"the shape type {other!r} is not one that marks damage")


def _turned(shape: Shape, entry: Element) -> Shape:
    if degrees := float(entry.get("rotation", 0)):
        turned = affinity.rotate(shape.geometry, math.fmod(degrees, 360))
        return replace(shape, kind="line" if shape.kind == "line" else "area", geometry=turned)
    return shape
