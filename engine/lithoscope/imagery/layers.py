"""Vector layers that users give beside an image."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS

from lithoscope.errors import LithoscopeError

Geometries = NDArray[np.object_]


@dataclass(frozen=True)
class Layer:
    """Valid, flat geometries with their attributes. Rows without a geometry are left out."""

    source: Path
    geometries: Geometries
    fields: dict[str, NDArray[Any]]
    crs: CRS | None

    def in_crs(self, crs: CRS | None) -> Geometries:
        """The geometries in an image's system.

        Nothing leads into or out of a local or unknown system, so there they stay as they are,
        as in QGIS. Two local systems differ only by their unit.
        """
        if crs is None or self.crs is None or crs == self.crs:
            return self.geometries
        on_earth = [one.is_geographic or one.is_projected for one in (self.crs, crs)]
        if not any(on_earth):
            factor = (self.crs.units_factor[1] or 1) / (crs.units_factor[1] or 1)
            return transformed(self.geometries, Affine.scale(factor))
        if not all(on_earth):
            return self.geometries
        import pyproj

        convert = pyproj.Transformer.from_crs(self.crs.to_wkt(), crs.to_wkt(), always_xy=True)
        moved = shapely.transform(self.geometries, convert.transform, interleaved=False)
        if not np.isfinite(shapely.get_coordinates(moved)).all():
            raise LithoscopeError(
                f"{self.source} has coordinates outside its CRS. Assign the layer the right CRS."
            )
        return _mended(moved)


def _mended(geometries: Geometries) -> Geometries:
    """In place. Checking a shape is many times quicker than rebuilding it."""
    broken = ~shapely.is_valid(geometries)
    geometries[broken] = shapely.make_valid(geometries[broken], method="structure")
    return geometries


def transformed(geometries: Any, transform: Affine) -> Any:
    return shapely.transform(geometries, lambda x, y: transform @ (x, y), interleaved=False)


def read_layer(source: Path, default_layer: str | None = None) -> Layer:
    """`source` is a file, or `file|layername=name` as QGIS writes it."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    file, _, name = str(source).partition("|layername=")
    if not Path(file).exists():
        raise LithoscopeError(f"The layer {file} does not exist. Check the path.")
    try:
        with warnings.catch_warnings(action="ignore"):
            names = [layer for layer, geometry in pyogrio.list_layers(file) if geometry]
            name = name or _only_layer(file, names, default_layer)
            meta, _, wkb, columns = pyogrio.raw.read(file, layer=name, force_2d=True)
    except (DataSourceError, DataLayerError) as error:
        raise LithoscopeError(
            f"{source} could not be read as a vector layer ({error}). Save it as a GeoPackage."
        ) from error
    geometries = shapely.from_wkb(wkb, on_invalid="fix")
    present = ~(shapely.is_missing(geometries) | shapely.is_empty(geometries))
    return Layer(
        source,
        _mended(geometries[present]),
        {name: column[present] for name, column in zip(meta["fields"], columns, strict=True)},
        CRS.from_user_input(meta["crs"]) if meta["crs"] else None,
    )


def _only_layer(file: str, names: list[str], default: str | None) -> str:
    if default in names:
        return str(default)
    if len(names) == 1:
        return names[0]
    if not names:
        raise LithoscopeError(f"{file} holds no layer with geometries. Choose another file.")
    raise LithoscopeError(
        f'{file} holds the layers {", ".join(names)}. Name one: "{file}|layername={names[0]}".'
    )
