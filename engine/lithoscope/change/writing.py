"""A comparison as a styled GeoPackage."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rasterio.crs import CRS

from lithoscope.change.comparison import MEASURES, Comparison
from lithoscope.survey.geopackage import new_geopackage
from lithoscope.survey.results import Shade, shaded_style, store_layer
from lithoscope.tables.writing import Sheet

FIELDS = (
    "class",
    "change",
    "alert",
    *MEASURES,
    "area_before_m2",
    "drawn_as",
    "ids_before",
    "ids_after",
)
SHADES = (
    Shade("new", "New", "#b2182b", 200),
    Shade("grown", "Grown", "#e69f00", 200),
    Shade("shrunk", "Shrunk", "#56b4e9", 170),
    Shade("gone", "Gone", "#0072b2", 170),
    Shade("unchanged", "Unchanged", "#ffffff", 70),
    Shade("not_seen", "Not seen", "#555555", 110),
)


def write_changes(
    path: Path, found: Comparison, crs: CRS | None, method: Mapping[str, Any]
) -> None:
    rows = [[row[name] for name in FIELDS] for row in found.rows]
    with new_geopackage(path) as package:
        store_layer(package, "change", Sheet("", FIELDS, rows), found.shapes, crs)
        package.store_style("change", "Lithoscope", shaded_style('"change"', SHADES))
        store_layer(package, "comparison", Sheet("", list(method), [list(method.values())]))
