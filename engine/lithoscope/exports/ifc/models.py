"""The model that damage is added to: a copy of the user's, or a new and empty one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ifcopenshell
import ifcopenshell.api.context
import ifcopenshell.api.georeference
import ifcopenshell.api.project
import ifcopenshell.api.unit
import ifcopenshell.guid
import numpy as np
from ifcopenshell.util import geolocation, unit

from lithoscope.errors import LithoscopeError
from lithoscope.frames.frame import Floats, Frame
from lithoscope.frames.placing import frame_in
from lithoscope.frames.systems import system_of

Entity = Any


@dataclass(frozen=True)
class Model:
    """`metre` is one metre in the model's unit of length. `square_metre` is likewise."""

    file: ifcopenshell.file
    context: Entity
    fallback_container: Entity

    @property
    def is_old(self) -> bool:
        return self.file.schema == "IFC2X3"

    @property
    def metre(self) -> float:
        return 1 / unit.calculate_unit_scale(self.file)

    @property
    def square_metre(self) -> float:
        return 1 / unit.calculate_unit_scale(self.file, "AREAUNIT")


def open_host(path: Path) -> Model:
    if not path.is_file():
        raise LithoscopeError(f"The model {path} does not exist. Check the path.")
    try:
        if path.suffix.lower() == ".ifc":
            with path.open("rb") as raw:
                raw.seek(max(0, path.stat().st_size - 4096))
                # The parser takes half a file without a word.
                if b"END-ISO-10303-21" not in raw.read():
                    raise ValueError("it is truncated, or is another kind of file")
        file: Any = ifcopenshell.open(path)
        contexts = file.by_type("IfcGeometricRepresentationContext")
        containers = [*file.by_type("IfcBuilding"), *file.by_type("IfcSite")]
    except (ifcopenshell.Error, OSError, ValueError, RuntimeError, LookupError) as error:
        raise LithoscopeError(
            f"{path} could not be read as IFC ({error}). Export it again as IFC2X3 or IFC4."
        ) from error
    spatial = [one for one in contexts if one.ContextType != "Plan"]
    if not spatial or not containers:
        raise LithoscopeError(f"{path} has no 3D context, or no building or site. Export it again.")
    body = [one for one in spatial if one.ContextIdentifier == "Body"]
    return Model(file, (body or spatial)[0], containers[0])


def new_model(schema: str, name: str, frame: Frame, middle: Floats, guid: Any) -> Model:
    """Georeferenced at a round place near `middle`, if the frame names a CRS."""
    api = ifcopenshell.api
    file = api.project.create_file(schema)
    project = file.create_entity("IfcProject", guid("project"), Name=name)
    units = [api.unit.add_si_unit(file, f"{kind}UNIT") for kind in ("LENGTH", "AREA", "VOLUME")]
    api.unit.assign_unit(file, units)
    whole = api.context.add_context(file, "Model")
    body = api.context.add_context(file, "Model", "Body", "MODEL_VIEW", parent=whole)
    parent = project
    for kind, label in (
        ("IfcSite", "Site"),
        ("IfcBuilding", name),
        ("IfcBuildingStorey", "Survey"),
    ):
        axes = file.createIfcAxis2Placement3D(file.createIfcCartesianPoint((0.0, 0.0, 0.0)))
        place = file.createIfcLocalPlacement(getattr(parent, "ObjectPlacement", None), axes)
        child = file.create_entity(kind, guid(kind), Name=label, ObjectPlacement=place)
        file.createIfcRelAggregates(guid(f"{kind} in"), None, None, None, parent, [child])
        parent = child
    if (crs := system_of(frame.crs)).on_earth and crs.crs:
        code, foot = crs.crs.to_epsg(), crs.across
        map_unit = units[0] if foot == 1 else _foot(file, foot, units[0])
        target = file.create_entity(
            "IfcProjectedCRS", f"EPSG:{code}" if code else crs.crs.name, MapUnit=map_unit
        )
        target.Description = crs.crs.name if code else crs.crs.to_wkt()
        east, north, height = (np.round(middle) / foot).tolist()
        file.createIfcMapConversion(whole, target, east, north, height, 1.0, 0.0, 1 / foot)
    return Model(file, body, parent)


def _foot(file: ifcopenshell.file, metres: float, metre: Entity) -> Entity:
    length = file.createIfcMeasureWithUnit(file.createIfcLengthMeasure(metres), metre)
    dimensions = file.createIfcDimensionalExponents(1, 0, 0, 0, 0, 0, 0)
    name = "foot" if abs(metres - 0.3048) < 1e-9 else "US survey foot"
    return file.createIfcConversionBasedUnit(dimensions, "LENGTHUNIT", name, length)


def in_model_axes(frame: Frame, model: Model) -> tuple[Frame, bool]:
    """The frame in the model's own metres, and whether a map conversion led there."""
    file = model.file
    helmert = geolocation.get_helmert_transformation_parameters(file) if frame.crs else None
    if helmert is None:
        return frame, False
    target = None if model.is_old else file.by_type("IfcCoordinateOperation")[0].TargetCRS
    name = (geolocation.get_crs(file) or {}).get("Name") or ""
    if name.upper().startswith("EPSG:") and name[5:].strip().isdigit():
        frame = frame_in(frame, system_of(name))
    map_metres = _metres(getattr(target, "MapUnit", None)) or 1 / model.metre
    # Writers disagree on whether Scale includes the units, so only a grid's own factor is taken.
    factors = (helmert.scale * map_metres * model.metre, helmert.scale, 1.0)
    stretch = next(one for one in factors if abs(one - 1) < 0.05)
    if target is not None and not getattr(target, "MapUnit", None) and helmert.scale < 0.5:
        map_metres = 1.0
    cosine, sine = np.array([helmert.xaa, helmert.xao]) / np.hypot(helmert.xaa, helmert.xao)
    turn = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
    origin = (frame.origin - np.array([helmert.e, helmert.n, helmert.h]) * map_metres) @ turn
    origin /= (stretch, stretch, 1)
    axes = frame.u_axis @ turn / stretch, frame.v_axis @ turn / stretch
    return Frame(origin, *axes, frame.radius, frame.middle), True


def _metres(length: Entity) -> float | None:
    if length is None:
        return None
    if length.is_a("IfcSIUnit"):
        return unit.get_prefix_multiplier(length.Prefix)
    factor = length.ConversionFactor
    return factor.ValueComponent.wrappedValue * _metres(factor.UnitComponent)
