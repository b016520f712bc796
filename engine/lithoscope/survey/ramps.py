"""QGIS styles that colour a raster or a cloud by its values."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring

from lithoscope.survey.styles import OLDEST_QGIS
from lithoscope.survey.symbols import element


class Stop(NamedTuple):
    value: float
    color: str
    label: str
    alpha: int = 255


def raster_style(stops: Sequence[Stop]) -> str:
    span = {"classificationMin": stops[0].value, "classificationMax": stops[-1].value}
    shader = element("rastershader", [_shader(stops)])
    renderer = element("rasterrenderer", [shader], type="singlebandpseudocolor", band=1, **span)
    root = element("qgis", [element("pipe", [renderer])], version=OLDEST_QGIS)
    return tostring(root, encoding="unicode")


def cloud_style(stops: Sequence[Stop], attribute: str) -> str:
    span = {"min": stops[0].value, "max": stops[-1].value, "attribute": attribute}
    renderer = element("renderer", [_shader(stops)], type="ramp", **span)
    return tostring(element("qgis", [renderer], version=OLDEST_QGIS), encoding="unicode")


def _shader(stops: Sequence[Stop]) -> Element:
    items = [element("item", **stop._asdict()) for stop in stops]
    span = {"minimumValue": stops[0].value, "maximumValue": stops[-1].value}
    return element("colorrampshader", items, colorRampType="INTERPOLATED", clip=0, **span)
