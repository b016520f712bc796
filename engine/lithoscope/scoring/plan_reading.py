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
from lithoscope.imagery.layers import Layer, read_layer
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
        drawn = _placed(survey, grid, [(one.key, one.shape) for one in survey.counted])
        seen = _placed(survey, grid, [(key, survey.seen(key)) for key in classes])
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
    )


def _placed(survey: Survey, grid: Grid, shapes: list[tuple[str, shapely.Geometry]]) -> Drawn:
    polygons = np.array([shape for _, shape in shapes], object)
    layer = Layer(survey.path, polygons, {}, survey.grid.crs)
    return in_pixels(grid, [key for key, _ in shapes], layer.in_crs(grid.crs))
