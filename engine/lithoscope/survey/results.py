"""Layers that are worked out from a survey, and their styles."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, tostring

import numpy as np
import shapely
from rasterio.crs import CRS

from lithoscope.survey.geopackage import GeoPackage
from lithoscope.survey.styles import OLDEST_QGIS
from lithoscope.survey.symbols import element, line, symbol, wash
from lithoscope.tables.writing import Sheet

SQL_TYPES = {str: "TEXT", float: "REAL", bool: "BOOLEAN", int: "INTEGER", bytes: "BLOB"}
NUMBER_ENDINGS = (
    "_m2",
    "_m",
    "_mm",
    "_px",
    "_percent",
    "_count",
    "cost",
    "rate",
    "quantity",
    "similarity",
)


class Shade(NamedTuple):
    """An entry of a legend. `value` is what the style's expression gives for it."""

    value: str
    label: str
    colour: str
    alpha: int = 150


DEVIATION_SHADES = (Shade("loss", "Loss", "#b2182b"), Shade("gain", "Gain", "#2166ac"))


def store_layer(
    package: GeoPackage, name: str, sheet: Sheet, shapes: Any = None, crs: CRS | None = None
) -> None:
    """A table, or with `shapes` a layer of polygons. Each field's type follows from its values."""
    columns = {}
    for index, field in enumerate(sheet.header):
        first = next((row[index] for row in sheet.rows if row[index] is not None), None)
        empty = "REAL" if field.endswith(NUMBER_ENDINGS) else "TEXT"
        columns[field] = SQL_TYPES.get(type(first), empty)
    package.ensure_table(name, columns, "" if shapes is None else "MULTIPOLYGON", crs)
    if shapes is not None:
        shapes = np.array(shapes, object)
        single = shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON
        shapes[single] = shapely.multipolygons(shapes[single, None])
    package.insert(name, list(columns), sheet.rows, shapes)


def shaded_style(expression: str, shades: Sequence[Shade], edge: str | None = None) -> str:
    """Each polygon's outline has its own colour, unless `edge` gives one or is empty."""
    categories, symbols = [], []
    for number, shade in enumerate(shades):
        entry: Mapping[str, object] = {"value": shade.value, "label": shade.label, "symbol": number}
        categories.append(element("category", type="string", render="true", **entry))
        pen: list[Element] = [] if edge == "" else [line(edge or shade.colour, 0.25)]
        symbols.append(symbol("fill", wash(shade.colour, shade.alpha), *pen, name=str(number)))
    parts = [element("categories", categories), element("symbols", symbols)]
    renderer = element("renderer-v2", parts, type="categorizedSymbol", attr=expression)
    root = element("qgis", [renderer], version=OLDEST_QGIS, styleCategories="Symbology")
    return tostring(root, encoding="unicode")


def line_style(colour: str) -> str:
    pen = element("symbols", [symbol("line", line(colour, 0.3), name="0")])
    renderer = element("renderer-v2", [pen], type="singleSymbol")
    root = element("qgis", [renderer], version=OLDEST_QGIS, styleCategories="Symbology")
    return tostring(root, encoding="unicode")
