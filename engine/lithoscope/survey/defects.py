"""One defect, with its measures."""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import shapely

from lithoscope.imagery.layers import Geometries

BOX, OUTLINE = "box", "outline"


class Measures(NamedTuple):
    """Metric ones are None without a scale, and all but the areas unless the class is linear."""

    area_m2: float | None
    length_m: float | None
    width_mm: float | None
    max_width_mm: float | None
    orientation_deg: float | None
    area_px: float
    length_px: float | None
    width_px: float | None
    max_width_px: float | None
    below_resolution: bool | None


@dataclass(frozen=True, slots=True)
class Defect:
    """`shape` and `lines` are in map coordinates. `key` is its class.

    It is `edited` if its shape or class is not the one that a model gave. If it is `boxed`, its
    shape only bounds it, and its area is not a damaged area.
    """

    key: str
    shape: shapely.MultiPolygon
    measures: Measures
    lines: shapely.MultiLineString | None = None
    confidence: float | None = None
    id: str = ""
    status: str = "predicted"
    material: str | None = None
    grade: str | None = None
    note: str | None = None
    run_id: str | None = None
    edited: bool = False
    boxed: bool = False
    graded_by_model: bool = False

    @property
    def drawn_as(self) -> str:
        return BOX if self.boxed else OUTLINE


def digests(shapes: Any) -> list[str]:
    """What tells that a shape was edited. Saving it again in another program changes nothing."""
    coordinates = shapely.get_coordinates(shapes)
    ends = np.cumsum(shapely.get_num_coordinates(shapes)).tolist()
    return [
        hashlib.sha256(coordinates[start:end].tobytes()).hexdigest()[:24]
        for start, end in zip([0, *ends], ends, strict=False)
    ]


def multipolygons(shapes: Any) -> Geometries:
    """Valid MultiPolygons, possibly empty, from whatever an edit or an overlay left."""
    shapes = np.array(shapes, object)
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    for index in np.flatnonzero(shapely.get_type_id(shapes) != shapely.GeometryType.MULTIPOLYGON):
        parts = shapely.get_parts(shapely.get_parts(shapes[index]))
        shapes[index] = shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
    return shapes
