"""The 3D coordinate systems of sites: their units, and the way from one to another."""

import math
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lithoscope.errors import LithoscopeError
from lithoscope.frames.frame import Floats
from lithoscope.imagery.scale import NOT_TO_SCALE

if TYPE_CHECKING:
    from pyproj import CRS

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "us-ft": 1200 / 3937}
# A change of datum that is less accurate than this would swamp any change in the stone.
DATUM_ACCURACY = 0.01


@dataclass(frozen=True)
class System:
    """`across` and `up` are the metres in one stored unit. `crs` is None if none is declared."""

    crs: "CRS | None" = None
    across: float = 1.0
    up: float = 1.0

    @property
    def metres(self) -> Floats:
        return np.array([self.across, self.across, self.up])

    @property
    def declared(self) -> bool:
        return self != System()

    @property
    def horizontal(self) -> "CRS | None":
        return None if self.crs is None else _parts(self.crs)[0].to_2d()

    @property
    def on_earth(self) -> bool:
        return self.crs is not None and self.crs.geodetic_crs is not None

    @property
    def to_scale(self) -> bool:
        """Whether its coordinates are lengths, with z up."""
        flat = self.horizontal
        if flat is None or not self.on_earth:
            return True
        with warnings.catch_warnings(action="ignore"):
            return flat.is_projected and flat.to_dict().get("proj") not in NOT_TO_SCALE


def system_of(crs: "CRS | str | None") -> System:
    """Heights are in the horizontal unit, unless they have one of their own."""
    if crs is None:
        return System()
    import pyproj

    try:
        crs = pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError as error:
        raise LithoscopeError(
            f"{crs!r} is not a coordinate system. Give one such as EPSG:25832."
        ) from error
    axes = [axis for part in _parts(crs) for axis in part.axis_info]
    lengths = [_metres(axis.unit_name, axis.unit_conversion_factor) for axis in axes] or [1.0]
    across = 1.0 if crs.is_geographic else lengths[0]
    return System(crs, across, lengths[2] if len(lengths) > 2 else across)


def _metres(name: str, factor: float) -> float:
    """Some writers name a foot and give it the factor 1."""
    if factor == 1 and re.search("f(oo|ee)?t", name, re.IGNORECASE):
        return UNITS["us-ft" if "us" in name.lower() else "ft"]
    return factor


def _parts(crs: "CRS") -> list["CRS"]:
    if crs.is_bound and crs.source_crs is not None:
        return _parts(crs.source_crs)
    return [part for one in crs.sub_crs_list for part in _parts(one)] or [crs]


def conversion(source: System, target: System, name: str) -> Callable[[Floats], Floats] | None:
    """From metres in `source` to metres in `target`, or None if they are the same.

    Raises ValueError, with the reason, if nothing leads there exactly. `name` is the source's.
    """
    if source.crs is None or target.crs is None or not (source.on_earth or target.on_earth):
        return None
    both = f"{name} is in {source.crs.name} and the reference in {target.crs.name}"
    if not (source.on_earth and target.on_earth):
        raise ValueError(f"{both}, and nothing leads into or out of a local system")
    heights = [_height_datum(one) for one in (source.crs, target.crs)]
    if all(heights) and heights[0] != heights[1]:
        raise ValueError(f"{both}, whose heights start from different levels")
    if source.horizontal == target.horizontal:
        return None
    import pyproj

    way = pyproj.Transformer.from_crs(source.horizontal, target.horizontal, always_xy=True)
    if source.crs.is_geocentric or not 0 <= way.accuracy <= DATUM_ACCURACY:
        known = f"only to {way.accuracy:g} m" if way.accuracy > 0 else "only roughly"
        if not _same_datum(source, target):
            raise ValueError(f"{both}, and the shift between their datums is known {known}")
    return projection(source, target)


def projection(source: System, target: System) -> Callable[[Floats], Floats]:
    """The best way there is between two systems on the earth. Heights stay as they are."""
    import pyproj

    way = pyproj.Transformer.from_crs(source.horizontal, target.horizontal, always_xy=True)

    def convert(points: Floats) -> Floats:
        x, y = way.transform(points[:, 0] / source.across, points[:, 1] / source.across)
        return np.column_stack([x * target.across, y * target.across, points[:, 2]])

    return convert


def _same_datum(one: System, other: System) -> bool:
    first, second = (system.horizontal for system in (one, other))
    return bool(first and second and not first.is_geocentric and first.datum == second.datum)


def _height_datum(crs: "CRS") -> str | None:
    parts = _parts(crs)
    if len(parts) == 1:
        return "ellipsoid" if len(parts[0].axis_info) > 2 else None
    name = re.sub(r"[\W_]", "", parts[1].datum.name.lower()) if parts[1].datum else "unknown"
    return None if "unknown" in name else name


def compass(direction: Floats) -> str:
    """A direction in words, with y as north."""
    x, y, z = direction
    if abs(z) > math.hypot(x, y):
        return "up" if z > 0 else "down"
    names = ("north", "north-east", "east", "south-east", "south", "south-west", "west")
    return (*names, "north-west")[round(math.degrees(math.atan2(x, y)) / 45) % 8]
