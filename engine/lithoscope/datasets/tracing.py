"""A layer that somebody drew over an image, as shapes in the image's pixels."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from lithoscope.datasets.layout import class_name_of, folded, listed
from lithoscope.datasets.shapes import IGNORE, LINE_WIDTH_PX, Mask, Shape, burn, clip, repaired
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.grid import Grid
from lithoscope.imagery.layers import Layer, read_layer
from lithoscope.inference.tiling import Box

CLASS_FIELDS = ("class", "class_name", "label", "damage", "category", "type")
UNNAMED_CLASS = "damage"
UNNAMED_LINE = "crack"
SOUND = "sound"
"""The class of a polygon that marks ground as free of every class."""


@dataclass(frozen=True)
class Drawn:
    """Shapes that are looked up by window, so that a window costs only what lies in it."""

    shapes: Sequence[Shape] = ()

    @cached_property
    def _tree(self) -> shapely.STRtree:
        bounds = shapely.bounds([shape.geometry for shape in self.shapes]).reshape(-1, 4)
        reach = np.outer([shape.width / 2 for shape in self.shapes], (-1, -1, 1, 1))
        return shapely.STRtree(shapely.box(*(bounds + reach).T))

    def near(self, box: Box) -> list[Shape]:
        return [self.shapes[index] for index in sorted(self._tree.query(shapely.box(*box)))]

    def inside(self, box: Box) -> list[Shape]:
        """Clipped to the box, and in its own coordinates."""
        return clip(self.near(box), (box.height, box.width), box.left, box.top)

    def mask(self, box: Box, classes: Collection[str] | None = None, kind: str = "") -> Mask:
        """The pixels of the box that shapes cover; all shapes, or those of some classes or kind."""
        covers = []
        for shape in self.near(box):
            if (classes is None or shape.class_name in classes) and kind in ("", shape.kind):
                # A network of cracks may span the facade, and only this part of it is needed.
                part = shapely.clip_by_rect(shape.geometry, *box.grown(int(shape.width) + 1))
                covers.append(replace(shape, geometry=part).footprint)
        return burn(covers, (box.height, box.width), box.left, box.top)

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({shape.class_name for shape in self.shapes} - {IGNORE, SOUND}))


def reach_of(shape: Shape) -> Box:
    left, top, right, bottom = shape.geometry.bounds
    corners = np.floor([left, top]).tolist() + np.ceil([right, bottom]).tolist()
    return Box(*map(int, corners)).grown(int(np.ceil(shape.width / 2)))


@dataclass(frozen=True)
class Tracing:
    """A layer's features by their `status`. Without that field, all of them are `marked`."""

    marked: Drawn
    rejected: Drawn
    predicted: Drawn
    notes: tuple[str, ...] = ()


def trace(
    layer: Layer,
    grid: Grid,
    *,
    class_name: str | None = None,
    line_width: float = LINE_WIDTH_PX,
) -> Tracing:
    """`class_name` is for features that have no class of their own."""
    if not len(layer.geometries):
        raise LithoscopeError(f"{layer.source} has no features. Draw some, and save the layer.")
    geometries = grid.to_pixels(layer.in_crs(grid.crs))
    on_image = shapely.intersects(geometries, shapely.box(0, 0, grid.width, grid.height))
    if not on_image.any():
        raise LithoscopeError(
            f"Nothing in {layer.source} lies on the image. Check that the layer has the right CRS."
        )
    notes = []
    if outside := np.count_nonzero(~on_image):
        notes.append(f"Left out {outside} of the features, because they lie outside the image.")
    names = _texts(layer, CLASS_FIELDS)
    named = any(names)
    if named and not class_name and (nameless := names.count("")):
        notes.append(f"{nameless} of the features have no class, so their ground is unknown.")
    elif not named and not class_name:
        notes.append(
            f"{layer.source} has no field that names the class ({listed(CLASS_FIELDS, 6)}), so "
            f"lines are taken as {UNNAMED_LINE} and polygons as {UNNAMED_CLASS}."
        )
    spellings = {folded(name): name for name in [*reversed(names), SOUND]}
    spellings["background"] = SOUND
    statuses, widths = _texts(layer, ("status",)), _line_widths(layer, grid, line_width)
    grades = _texts(layer, ("grade",))
    found: dict[str, list[Shape]] = {"marked": [], "rejected": [], "predicted": []}
    for row in np.flatnonzero(on_image):
        for shape in _shapes(geometries[row], widths[row]):
            fallback = IGNORE if named else shape.class_name
            name = spellings[folded(names[row])] or class_name or fallback
            found.get(folded(statuses[row]), found["marked"]).append(
                replace(shape, class_name=name, grade=grades[row] or None)
            )
    marked, rejected, predicted = map(Drawn, found.values())
    return Tracing(marked, rejected, predicted, tuple(notes))


def in_pixels(grid: Grid, classes: Sequence[str], polygons: Any) -> Drawn:
    """Polygons on the map, each of the class at its place in `classes`."""
    parts, owners = shapely.get_parts(grid.to_pixels(np.array(polygons, object)), return_index=True)
    return Drawn([Shape(classes[i], "area", part) for part, i in zip(parts, owners, strict=True)])


def read_polygons(source: Path, grid: Grid) -> Drawn:
    shapes = trace(replace(read_layer(source), fields={}), grid).marked.shapes
    if not (polygons := [shape for shape in shapes if shape.kind == "area"]):
        raise LithoscopeError(f"{source} holds no polygon. Draw the area as polygons.")
    return Drawn(polygons)


def _shapes(geometry: shapely.Geometry, line_width: float) -> Iterable[Shape]:
    if geometry.geom_type == "GeometryCollection":
        return [shape for part in geometry.geoms for shape in _shapes(part, line_width)]
    if shapely.get_dimensions(geometry) == 2:
        return [Shape(UNNAMED_CLASS, "area", repaired(geometry))]
    return [Shape(UNNAMED_LINE, "line", geometry, line_width)]


def _columns(layer: Layer, names: Sequence[str]) -> list[Any]:
    fields = {folded(name): column for name, column in layer.fields.items()}
    return [fields[name] for name in names if name in fields]


def _texts(layer: Layer, names: Sequence[str]) -> list[str]:
    """The first of these fields that holds anything, with "" for an empty value."""
    for column in _columns(layer, names):
        if any(texts := [_text(value) for value in column.tolist()]):
            return texts
    return [""] * len(layer.geometries)


def _text(value: object) -> str:
    if isinstance(value, float):  # A field of whole numbers that has empty values.
        return "" if np.isnan(value) else f"{value:g}"
    return class_name_of(value) if value is not None and str(value).strip() else ""


def _line_widths(layer: Layer, grid: Grid, default: float) -> list[float]:
    for column in _columns(layer, ("width_mm",)):
        if grid.pixel_size_mm and column.dtype.kind in "fiu":
            pixels = np.maximum(1, column / grid.pixel_size_mm)
            return np.where(column > 0, pixels, default).tolist()
    return [default] * len(layer.geometries)
