"""A defect as thin solids on the surface."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from lithoscope.exports.ifc.models import Entity, Model
from lithoscope.frames.frame import Floats, Frame

THICKNESS = 0.002
# On a column, flat strips stray no further than this from the round.
SAG = 0.0004
# Enough to part two rings that touch, and too little to change an area.
HAIR = 1e-5


class Solids:
    def __init__(self, model: Model, frame: Frame) -> None:
        self._make, self._frame, self._old = model.file.create_entity, frame, model.is_old
        self.scale = frame.scale
        self._metre, self._context = model.metre, model.context
        self._outward = self._make("IfcDirection", (0.0, 0.0, 1.0))
        self._directions: dict[tuple[float, ...], Entity] = {}

    def shape(self, outline: shapely.Geometry, style: Entity) -> tuple[Entity, Entity]:
        """The element's placement, at a point inside it, and its shape relative to that."""
        make, frame = self._make, self._frame
        anchor = frame.to_site(shapely.get_coordinates(outline.representative_point()))[0]
        solids = []
        for polygon in self._pieces(outline):
            west, south, east, north = polygon.bounds
            middle = np.array([[(west + east) / 2, (south + north) / 2]])
            outward = frame.outward(middle)[0]
            right = np.cross(frame.axes[1], outward)
            position = make(
                "IfcAxis2Placement3D",
                self._point(frame.to_site(middle)[0] - anchor),
                self._direction(outward),
                self._direction(right),
            )
            outer, *holes = (
                self._curve((shapely.get_coordinates(ring) - middle) * frame.scale)
                for ring in shapely.get_rings(polygon)
            )
            if holes:
                profile = make("IfcArbitraryProfileDefWithVoids", "AREA", None, outer, holes)
            else:
                profile = make("IfcArbitraryClosedProfileDef", "AREA", None, outer)
            depth = THICKNESS * self._metre
            solids.append(make("IfcExtrudedAreaSolid", profile, position, self._outward, depth))
            make("IfcStyledItem", solids[-1], [style])
        body = make("IfcShapeRepresentation", self._context, "Body", "SweptSolid", solids)
        place = make("IfcLocalPlacement", None, make("IfcAxis2Placement3D", self._point(anchor)))
        return place, make("IfcProductDefinitionShape", None, None, [body])

    def _pieces(self, outline: shapely.Geometry) -> Iterator[shapely.Polygon]:
        strips = [outline]
        if radius := self._frame.radius:
            west, south, east, north = outline.bounds
            count = math.ceil((east - west) * self._frame.scale / math.sqrt(8 * radius * SAG))
            edges = np.linspace(west, east, count + 1)
            strips = shapely.intersection(outline, shapely.box(edges[:-1], south, edges[1:], north))
        for part in shapely.orient_polygons(shapely.get_parts(strips)):
            if part.area:
                yield from _without_pinches(part, HAIR / self._frame.scale)

    def _point(self, metres: Floats) -> Entity:
        return self._make("IfcCartesianPoint", (metres * self._metre).round(6).tolist())

    def _direction(self, vector: Floats) -> Entity:
        key = tuple((vector.round(12) + 0.0).tolist())
        if key not in self._directions:
            self._directions[key] = self._make("IfcDirection", key)
        return self._directions[key]

    def _curve(self, metres: Floats) -> Entity:
        corners = (metres[:-1] * self._metre).round(6).tolist()
        if self._old:
            points = [self._make("IfcCartesianPoint", corner) for corner in corners]
            return self._make("IfcPolyline", [*points, points[0]])
        line = self._make("IfcLineIndex", [*range(1, len(corners) + 1), 1])
        points = self._make("IfcCartesianPointList2D", corners)
        return self._make("IfcIndexedPolyCurve", points, [line], False)


def _without_pinches(polygon: shapely.Polygon, hair: float) -> Iterator[shapely.Polygon]:
    """A hole may touch the outline at a corner in a GIS, but not in an IFC profile."""
    corners = shapely.get_coordinates(polygon)
    rings = shapely.get_num_interior_rings(polygon) + 1
    if rings == 1 or len(np.unique(corners, axis=0)) == len(corners) - rings:
        yield polygon
    else:
        grown = polygon.buffer(hair, join_style="mitre")
        yield from shapely.orient_polygons(shapely.get_parts(grown))
