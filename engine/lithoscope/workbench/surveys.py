"""What the dock needs to know of a survey, and measures for the shapes that a person edits."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely

from lithoscope.imagery.grid import Grid
from lithoscope.imagery.orthophoto import open_orthophoto
from lithoscope.survey.defects import BOX, OUTLINE, multipolygons
from lithoscope.survey.geopackage import open_geopackage
from lithoscope.survey.measuring import measure_shape
from lithoscope.survey.reading import Survey, image_of, refresh_measures, survey_runs
from lithoscope.survey.runs import Run, has_boxes, has_lines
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
    boxed: bool
    seen_px: float


@dataclass(frozen=True)
class SurveyFacts:
    """`model` is the last run's, unless that is the starter or is no longer there."""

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
        drawn = has_lines(look.key, runs), has_boxes(look.key, runs)
        described.append(ClassFacts(look.key, look.term, look.colour, *drawn, seen_px))
    return SurveyFacts(_image_facts(found.image, found.grid), _model(runs[-1], path), described)


def _model(run: Run, survey: Path) -> Path | None:
    model = run.model_in(survey)
    return model.resolve() if model and model.exists() else None


def styles(classes: list[str]) -> dict[str, str]:
    looks = [load_taxonomy().describe(key) for key in classes]
    return {"class": layer_style("damage", looks), "grade": grade_style(looks)}


def measure(survey: str, defects: list[tuple[str, str | None, str]]) -> list[Measured]:
    """For defects that are not saved yet: each one's class, `drawn_as` and shape."""
    with open_geopackage(Path(survey)) as package:
        runs = survey_runs(package, Path(survey))
    measured = []
    with image_of(runs[-1]) as image:
        for key, drawn_as, wkb in defects:
            (shape,) = multipolygons(shapely.force_2d(shapely.from_wkb([wkb], on_invalid="fix")))
            like_a_box = shapely.get_num_coordinates(shape) == 5 and has_boxes(key, runs)
            drawn_as = drawn_as or (BOX if like_a_box else OUTLINE)
            linear = has_lines(key, runs) and drawn_as != BOX
            one = measure_shape(runs[-1].grid, image, key, shape, linear)
            fields = one.measures._asdict() | {"drawn_as": drawn_as}
            measured.append(Measured(fields, one.lines and one.lines.wkb_hex))
    return measured


def store_measures(survey: str, classes: list[str]) -> None:
    """Bring the file in line with its shapes, and its legend with the classes that it has."""
    refresh_measures(Path(survey))
    with open_geopackage(Path(survey), write=True) as package:
        store_styles(package, classes)
