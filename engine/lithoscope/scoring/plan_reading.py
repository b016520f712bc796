"""A surveyor's plan, as the reference of an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from lithoscope import progress
from lithoscope.datasets.layout import folded
from lithoscope.datasets.renaming import parse_renames
from lithoscope.datasets.shapes import Shape
from lithoscope.datasets.surveys import survey_at
from lithoscope.datasets.tracing import Drawn, in_pixels, read_polygons, trace
from lithoscope.imagery.grid import Grid
from lithoscope.imagery.layers import Geometries, Layer, read_layer
from lithoscope.survey.defects import Defect
from lithoscope.survey.reading import Survey


@dataclass(frozen=True)
class Plan:
    """In the survey's pixels. It is complete inside `area`, or else everywhere.

    A plan that is itself a survey knows each of its classes only where it has `seen` it.
    """

    name: str
    drawn: Drawn
    classes: tuple[str, ...]
    area: Drawn | None
    seen: Drawn | None
    notes: tuple[str, ...]
    has_boxes: bool


def read_plan(
    reference: Path,
    area: Path | None,
    grid: Grid,
    class_name: str | None,
    line_width: float,
    renames: Sequence[str] | None,
) -> Plan:
    survey = survey_at(reference)
    seen, notes = None, tuple[str, ...]()
    if survey:
        classes = tuple(survey.classes)
        drawn = Drawn(defect_shapes(survey, survey.counted, grid))
        seen = in_pixels(grid, classes, _on(grid, survey, [survey.seen(key) for key in classes]))
    else:
        layer = read_layer(reference, "damage")
        tracing = trace(layer, grid, class_name=class_name, line_width=line_width)
        drawn, notes = Drawn([*tracing.marked.shapes, *tracing.predicted.shapes]), tracing.notes
        classes = drawn.classes
    for note in notes:
        progress.warn(note)
    names = parse_renames(renames, classes)
    names = {name: names.get(name, name) for name in classes}
    spellings = {folded(name): name for name in names.values() if name}
    names = {old: new and spellings[folded(new)] for old, new in names.items()}

    def renamed(shapes: Sequence[Shape]) -> Drawn:
        pairs = ((shape, names.get(shape.class_name, shape.class_name)) for shape in shapes)
        return Drawn([replace(shape, class_name=name) for shape, name in pairs if name])

    return Plan(
        reference.name.replace("|layername=", ", "),
        renamed(drawn.shapes),
        tuple(spellings.values()),
        read_polygons(area, grid) if area else None,
        seen and renamed(seen.shapes),
        notes,
        bool(survey and survey.has_boxes),
    )


def defect_shapes(survey: Survey, defects: Sequence[Defect], grid: Grid) -> list[Shape]:
    """In the pixels of `grid`."""
    outlines = grid.to_pixels(_on(grid, survey, [one.shape for one in defects]))
    return [
        Shape(one.key, "area", outline, grade=one.grade)
        for one, outline in zip(defects, outlines, strict=True)
    ]


def _on(grid: Grid, survey: Survey, shapes: list[shapely.Geometry]) -> Geometries:
    return Layer(survey.path, np.array(shapes, object), {}, survey.grid.crs).in_crs(grid.crs)
