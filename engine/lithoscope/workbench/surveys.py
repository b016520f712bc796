"""What the dock needs to know of a survey, and measures for the shapes that a person edits."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely

from lithoscope.imagery.grid import Grid
from lithoscope.imagery.orthophoto import open_orthophoto
from lithoscope.survey.defects import multipolygons
from lithoscope.survey.geopackage import open_geopackage
from lithoscope.survey.measuring import measure_shape
from lithoscope.survey.reading import Survey, image_of, refresh_measures, survey_runs
from lithoscope.survey.runs import has_lines
from lithoscope.survey.styles import grade_style, layer_style
from lithoscope.survey.tables import read_coverage, store_styles
from lithoscope.survey.taxonomy import load_taxonomy


@dataclass(frozen=True)
class ImageFacts:
    """`pixel_units` is a pixel's side in the map's units."""

    path: Path
    width: int
    height: int
    pixel_units: float
    pixel_size_mm: float | None


@dataclass(frozen=True)
class ClassFacts:
    """`seen_px` is 0 for a class that no run looked for."""

    key: str
    term: str
    colour: str
    linear: bool
    seen_px: float


@dataclass(frozen=True)
class SurveyFacts:
    """`model` is the last run's, if that is a user's own and is still there."""

    image: ImageFacts
    model: Path | None
    classes: list[ClassFacts]


@dataclass(frozen=True)
class Measured:
    fields: dict[str, Any]
    lines: str | None


def _image_facts(path: Path, grid: Grid) -> ImageFacts:
    side = abs(grid.transform.determinant) ** 0.5
    return ImageFacts(path, grid.width, grid.height, side, grid.pixel_size_mm)


def describe_image(image: str) -> ImageFacts:
    with open_orthophoto(Path(image)) as opened:
        return _image_facts(opened.path, opened.grid)


def describe_survey(survey: str, classes: list[str]) -> SurveyFacts:
    """Of the taxonomy's classes, those that the runs looked for, and `classes`."""
    path, taxonomy = Path(survey), load_taxonomy()
    with open_geopackage(path) as package:
        runs = survey_runs(package, path)
        found = Survey(path, runs, [], [row[1:] for row in read_coverage(package)])
    keys = dict.fromkeys([*(one.key for one in taxonomy.classes), *found.classes, *classes])
    described = []
    for look in map(taxonomy.describe, keys):
        seen_px = found.grid.to_pixels(found.seen(look.key)).area
        linear = has_lines(look.key, runs)
        described.append(ClassFacts(look.key, look.term, look.colour, linear, seen_px))
    named = runs[-1].parameters.get("model")
    model = (path.parent / named).resolve() if named and (path.parent / named).exists() else None
    return SurveyFacts(_image_facts(found.image, found.grid), model, described)


def styles(classes: list[str]) -> dict[str, str]:
    looks = [load_taxonomy().describe(key) for key in classes]
    return {"class": layer_style("damage", looks), "grade": grade_style(looks)}


def measure(survey: str, classes: list[str], shapes: list[str]) -> list[Measured]:
    """For shapes that are not saved yet."""
    with open_geopackage(Path(survey)) as package:
        runs = survey_runs(package, Path(survey))
    polygons = multipolygons(shapely.force_2d(shapely.from_wkb(shapes, on_invalid="fix")))
    with image_of(runs[-1]) as image:
        defects = [
            measure_shape(runs[-1].grid, image, key, shape, has_lines(key, runs))
            for key, shape in zip(classes, polygons, strict=True)
        ]
    return [Measured(one.measures._asdict(), one.lines and one.lines.wkb_hex) for one in defects]


def store_measures(survey: str, classes: list[str]) -> None:
    """Bring the file in line with its shapes, and its legend with the classes that it has."""
    refresh_measures(Path(survey))
    with open_geopackage(Path(survey), write=True) as package:
        store_styles(package, classes)
