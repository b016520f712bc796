"""The units that damage is counted in: any polygon layer, or else the whole surface."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from rasterio.crs import CRS

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.layers import Geometries, Layer, read_layer
from lithoscope.survey.defects import multipolygons
from lithoscope.survey.reading import Survey

NAME_FIELDS = ("unit", "unit_id", "id", "name", "label", "code")


@dataclass(frozen=True)
class Units:
    """`attributes` are the user's own fields, which travel into the result."""

    shapes: Geometries
    names: list[str]
    materials: list[str]
    attributes: dict[str, list[Any]] = field(default_factory=dict)


def read_units(source: Path, usual_layer: str = "units") -> Layer:
    layer = read_layer(source, usual_layer)
    polygons = shapely.area(layer.geometries) > 0
    if not polygons.any():
        raise LithoscopeError(f"{source} holds no polygon. Units are a layer of polygons.")
    fields = {name: column[polygons] for name, column in layer.fields.items()}
    return Layer(source, layer.geometries[polygons], fields, layer.crs)


def units_in(layer: Layer, crs: CRS | None) -> Units:
    attributes = {name: _values(column) for name, column in layer.fields.items()}
    texts = {
        name.casefold(): ["" if value is None else str(value).strip() for value in values]
        for name, values in attributes.items()
    }
    blank = [""] * len(layer.geometries)
    names = next((texts[name] for name in NAME_FIELDS if any(texts.get(name, ()))), blank)
    return Units(
        layer.in_crs(crs),
        [name or str(number) for number, name in enumerate(names, 1)],
        texts.get("material", blank),
        attributes,
    )


def whole_surface(survey: Survey, seen: shapely.Geometry) -> Units:
    material = survey.runs[-1].parameters.get("material") or ""
    return Units(multipolygons([seen]), [survey.path.stem], [material])


def _values(column: Any) -> list[Any]:
    """A column of whole numbers with gaps in it is read as one of floats."""
    if column.dtype.kind != "f":
        plain = str | int | None
        return [one if isinstance(one, plain) else str(one) for one in column.tolist()]
    known = np.isfinite(column)
    kind = int if not known.all() and (column[known] % 1 == 0).all() else float
    return [kind(value) if has else None for value, has in zip(column, known, strict=True)]
