"""Drawn labels in pixel coordinates, where (0, 0) is the top left corner of the first pixel."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import ArrayLike, NDArray
from rasterio import features
from rasterio.errors import NotGeoreferencedWarning
from shapely import affinity
from shapely.geometry.base import BaseGeometry

# rasterio hides this warning itself, but not reliably when several threads draw.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio.features")

Mask = NDArray[np.bool_]
Size = tuple[int, int]
"""Height and width in pixels."""

LINE_WIDTH_PX = 3.0
FARTHEST_PX = 10_000_000
IGNORE = "__ignore__"
"""The class of a shape that marks ground as unknown, as Labelme spells it."""


@dataclass(frozen=True)
class Shape:
    """One labelled object. A box only bounds its object; a line or point is `width` wide.

    A `crowd`, as in COCO, is many objects that were not labelled one by one. `stated_box` is
    the box that the file gives beside an outline, by which COCO scores it. A detector's saved
    output has a `confidence`.
    """

    class_name: str
    kind: Literal["area", "box", "line"]
    geometry: BaseGeometry
    width: float = 0.0
    grade: str | None = None
    crowd: bool = False
    confidence: float = 1.0
    stated_box: BaseGeometry | None = None

    @property
    def footprint(self) -> BaseGeometry:
        """The ground that the shape covers."""
        if self.kind == "line":
            return self.geometry.buffer(self.width / 2, quad_segs=4)
        return self.geometry

    def moved(self, transform: Affine) -> Self:
        matrix = transform.to_shapely()
        stated = self.stated_box and affinity.affine_transform(self.stated_box, matrix)
        geometry = affinity.affine_transform(self.geometry, matrix)
        return replace(self, geometry=geometry, stated_box=stated)


def area(class_name: str, *rings: ArrayLike) -> Shape:
    """An object of one or more outlines, which may cross themselves as hand-drawn ones do."""
    outlines = [_vertices(ring) for ring in rings]
    if all(len(outline) < 3 for outline in outlines):
        return line(class_name, outlines[0])
    parts = [repaired(shapely.Polygon(outline)) for outline in outlines if len(outline) >= 3]
    return Shape(class_name, "area", parts[0] if len(parts) == 1 else shapely.union_all(parts))


def box(class_name: str, corners: ArrayLike) -> Shape:
    return Shape(class_name, "box", shapely.box(*shapely.multipoints(_vertices(corners)).bounds))


def ellipse(class_name: str, centre: Sequence[float], radii: Sequence[float]) -> Shape:
    disc = shapely.Point(_vertices(centre)[0]).buffer(1, quad_segs=32)
    return Shape(class_name, "area", repaired(affinity.scale(disc, *_vertices(radii)[0])))


def line(class_name: str, points: ArrayLike) -> Shape:
    vertices = _vertices(points)
    is_dot = (vertices == vertices[0]).all()
    geometry = shapely.Point(vertices[0]) if is_dot else shapely.LineString(vertices)
    return Shape(class_name, "line", geometry, LINE_WIDTH_PX)


def painted(class_name: str, mask: Mask, left: int = 0, top: int = 0) -> Shape:
    """An object given as pixels; its outline follows their edges."""
    _vertices([left, top])
    return Shape(class_name, "area", shapely.MultiPolygon(outlines_of(mask, left, top)))


def patches_of(class_name: str, mask: Mask) -> list[Shape]:
    """Pixels that meet at a corner are one patch, or a diagonal hairline would fall to dust."""
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=8)
    return [
        painted(class_name, numbers[top : top + height, left : left + width] == number, left, top)
        for number, (left, top, width, height, _) in enumerate(stats[1:].tolist(), 1)
    ]


def outlines_of(mask: Mask, left: int = 0, top: int = 0) -> list[shapely.Polygon]:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not rows.size:
        return []
    inside = np.ascontiguousarray(mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1])
    corner = Affine.translation(left + columns[0], top + rows[0])
    traced = features.shapes(inside.view(np.uint8), inside, connectivity=4, transform=corner)
    return [shapely.Polygon(ring["coordinates"][0], ring["coordinates"][1:]) for ring, _ in traced]


def repaired(geometry: BaseGeometry) -> BaseGeometry:
    if geometry.is_valid:
        return geometry
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)


def clip(shapes: Iterable[Shape], size: Size, left: int = 0, top: int = 0) -> list[Shape]:
    """What falls inside a window, in the window's own coordinates."""
    kept = []
    for shape in shapes:
        # A line just outside still reaches in with its width.
        margin = shape.width / 2
        window = shapely.box(
            left - margin, top - margin, left + size[1] + margin, top + size[0] + margin
        )
        inside = shape.geometry
        if not window.covers(inside):
            parts = shapely.get_parts(inside.intersection(window))
            inside = shapely.union_all(
                parts[shapely.get_dimensions(parts) == shapely.get_dimensions(inside)]
            )
        if not inside.is_empty and (shape.kind == "line" or inside.area > 0):
            cut = replace(shape, geometry=inside)
            kept.append(cut.moved(Affine.translation(-left, -top)) if left or top else cut)
    return kept


def burn(geometries: Sequence[BaseGeometry], size: Size, left: int = 0, top: int = 0) -> Mask:
    """The pixels whose centres the polygons cover."""
    mask = np.zeros(size, np.uint8)
    if present := [geometry for geometry in geometries if not geometry.is_empty]:
        features.rasterize(present, out=mask, transform=Affine.translation(left, top))
    return mask.view(np.bool_)


def _vertices(points: ArrayLike) -> NDArray[np.float64]:
    vertices = np.asarray(points, np.float64).ravel()
    if not vertices.size or vertices.size % 2 or not (np.abs(vertices) < FARTHEST_PX).all():
        raise ValueError("a shape's coordinates are not pairs of numbers on a picture")
    return vertices.reshape(-1, 2)
