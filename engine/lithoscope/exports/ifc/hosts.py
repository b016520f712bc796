"""The element of a model on which each defect lies."""

from typing import Any

import ifcopenshell.geom
import numpy as np
import shapely
from ifcopenshell.util import element, placement

from lithoscope.exports.ifc.models import Entity, Model
from lithoscope.frames.frame import Floats, Frame
from lithoscope.inference.runtime import core_count

# A survey's plane is an average, so a modelled face may lie this many metres off it.
REACH = 0.1
NOT_FABRIC = ("IfcFeatureElement", "IfcVirtualElement", "IfcFurnishingElement")


class Hosts:
    def __init__(self, model: Model, frame: Frame) -> None:
        self._model, self._frame = model, frame
        self._elements: list[Entity] = []
        self._corners: list[Floats] = []
        triangles, owners = [np.empty((0, 3, 3))], [np.empty(0, int)]
        for owner, corners in self._meshes():
            places = frame.to_map(corners.reshape(-1, 3)).reshape(-1, 3, 3)
            depths = places[..., 2]
            near = (depths.min(axis=1) < REACH) & (depths.max(axis=1) > -REACH)
            self._corners.append(corners[0, 0])
            triangles.append(places[near])
            owners.append(np.full(near.sum(), len(self._elements)))
            self._elements.append(owner)
        self._triangles, self._owners = np.concatenate(triangles), np.concatenate(owners)

    def _meshes(self) -> Any:
        file = self._model.file
        fabric = [
            one
            for one in file.by_type("IfcElement")
            if one.Representation and not any(map(one.is_a, NOT_FABRIC))
        ]
        settings = ifcopenshell.geom.settings()
        settings.set("use-world-coords", True)
        for shape in (
            ifcopenshell.geom.iterate(settings, file, core_count(), fabric) if fabric else ()
        ):
            vertices = np.reshape(shape.geometry.verts, (-1, 3))
            if len(faces := np.reshape(shape.geometry.faces, (-1, 3))):
                yield file.by_id(shape.id), vertices[faces]

    def distance_to(self, points: Floats) -> float:
        """Roughly, from the model to the first of the points. Infinite if either is empty."""
        gaps = (np.linalg.norm(corner - point) for corner in self._corners for point in points[:1])
        return float(min(gaps, default=np.inf))

    def under(self, shapes: Any) -> list[Entity | None]:
        """For each shape on the map, the element with the nearest face behind a point inside it."""
        places = shapely.get_coordinates(shapely.point_on_surface(shapes))
        flat = shapely.polygons(self._triangles[..., :2])
        facing = np.flatnonzero(shapely.area(flat) * self._frame.scale**2 > 1e-8)
        point, at = shapely.STRtree(flat[facing]).query(shapely.points(places), "intersects")
        a, b, c = self._triangles[facing[at]].transpose(1, 0, 2)
        normals = np.cross(b - a, c - a)
        slide = ((places[point] - a[:, :2]) * normals[:, :2]).sum(axis=1) / normals[:, 2]
        # Where two elements meet, the face that looks at the surveyor wins.
        gaps = np.abs(a[:, 2] - slide) + 0.002 * (normals[:, 2] < 0)
        found: list[Entity | None] = [None] * len(places)
        for index in np.argsort(-gaps, kind="stable"):
            if gaps[index] < REACH:
                found[point[index]] = self._elements[self._owners[facing[at[index]]]]
        return found


def containers(model: Model, hosts: list[Entity | None], points: Floats) -> list[Entity]:
    """Each defect's storey: its element's, or else the highest whose floor is below it."""
    levels = sorted(
        (placement.get_local_placement(one.ObjectPlacement)[2, 3] / model.metre, one.id())
        for one in model.file.by_type("IfcBuildingStorey")
    )
    of_host = {
        host: element.get_container(host, ifc_class="IfcBuildingStorey")
        for host in set(filter(None, hosts))
    }
    floors = np.searchsorted([level for level, _ in levels], points[:, 2], "right").clip(1) - 1
    return [
        of_host.get(host)
        or (model.file.by_id(levels[at][1]) if levels else model.fallback_container)
        for host, at in zip(hosts, floors, strict=True)
    ]
