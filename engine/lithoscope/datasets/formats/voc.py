"""Pascal VOC: an XML file of boxes for each picture."""

from pathlib import Path
from xml.etree.ElementTree import Element

from lithoscope.datasets import shapes
from lithoscope.datasets.formats.drawing import Drawing, canvas_of
from lithoscope.datasets.layout import class_name_of


def parse_voc(path: Path, root: Element) -> list[Drawing]:
    boxes = tuple(
        shapes.box(
            class_name_of(_text(entry, "name")),
            [float(_text(entry, f"bndbox/{edge}")) for edge in ("xmin", "ymin", "xmax", "ymax")],
        )
        for entry in root.iterfind("object")
    )
    canvas = canvas_of(root.findtext("size/height"), root.findtext("size/width"))
    return [Drawing(path, (root.findtext("filename") or "").strip(), boxes, canvas)]


def _text(element: Element, tag: str) -> str:
    if not (text := (element.findtext(tag) or "").strip()):
        raise KeyError(tag)
    return text
