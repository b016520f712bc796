"""Score a survey's defects against a plan's, each by its box."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from lithoscope.datasets.layout import folded
from lithoscope.datasets.shapes import IGNORE
from lithoscope.datasets.tracing import Drawn
from lithoscope.errors import LithoscopeError
from lithoscope.inference.tiling import Box
from lithoscope.packs.labels import class_named
from lithoscope.scoring.box_comparison import BoxComparison, Marks, score_boxes
from lithoscope.scoring.box_gallery import box_exhibit, draw_curves
from lithoscope.scoring.box_pairs import rectangles
from lithoscope.scoring.classes import labels_of, match_classes
from lithoscope.scoring.comparison import Verdict
from lithoscope.scoring.evaluation import Evaluation
from lithoscope.scoring.gallery import VERDICT_COLOURS, window_of, worst_and_typical
from lithoscope.scoring.plan_reading import Plan, defect_shapes
from lithoscope.survey.geopackage import new_geopackage
from lithoscope.survey.reading import Survey, image_of
from lithoscope.survey.results import Shade, shaded_style, store_layer
from lithoscope.tables.writing import Sheet

AGREEMENT_LAYER = "agreement.gpkg"
WINDOW = 1024


def score_survey_boxes(survey: Survey, plan: Plan, folder: Path) -> Evaluation:
    """A box is scored if its middle lies where both looked for its class."""
    grid, plan = survey.grid, _in_the_surveys_terms(plan, survey)
    matches, notes = match_classes(plan.classes, survey.classes, "the survey")
    classes, labels = list(matches), labels_of(matches)
    grounds = np.array([_ground(survey, plan, name, keys) for name, keys in matches.items()])
    if not shapely.area(grounds).any():
        raise LithoscopeError(
            f"{survey.path} saw none of the ground to be scored. Check the area of interest."
        )
    defects = [one for one in survey.counted if one.key in labels]
    found = Marks.around(
        defect_shapes(survey, defects, grid),
        [labels[one.key] for one in defects],
        [one.confidence or 1 for one in defects],
    )
    drawn = [one for one in plan.drawn.shapes if one.class_name in matches]
    reference = Marks.around(drawn, [classes.index(one.class_name) for one in drawn])
    shapely.prepare(grounds)
    found, reference = (
        marks[shapely.intersects_xy(grounds[marks.labels], *marks.middles.T)]
        for marks in (found, reference)
    )
    comparison = BoxComparison(found, reference, [0] * len(classes), shapely.union_all(grounds))
    scores, rankings = score_boxes([comparison], classes)
    _write_agreement(folder / AGREEMENT_LAYER, survey, comparison, classes)

    wrong = Counter[Box]()
    for verdict, marks in comparison.judged.items():
        for left, top in (marks.middles // WINDOW * WINDOW).astype(int).tolist():
            wrong[Box(left, top, left + WINDOW, top + WINDOW)] += verdict != Verdict.AGREED
    # From top to bottom, as some formats cannot be read backwards.
    windows = sorted(wrong, key=lambda window: window.top)
    worst, typical = worst_and_typical({at: wrong[window] for at, window in enumerate(windows)})
    shown = {}
    with image_of(survey.runs[-1]) as image:
        for at in sorted(worst + typical):
            window = windows[at].clipped(Box(0, 0, grid.width, grid.height))
            shown[at] = box_exhibit(*window_of(image, window), window, comparison, classes)
    return Evaluation(
        subject=survey.path.name,
        reference=plan.name,
        settings={"scored_px": round(comparison.ground.area)},
        scores=scores,
        notes=[*plan.notes, *notes],
        worst=[shown[at] for at in worst],
        typical=[shown[at] for at in typical],
        agreement=AGREEMENT_LAYER,
        curves=draw_curves(rankings, classes),
    )


def _in_the_surveys_terms(plan: Plan, survey: Survey) -> Plan:
    """A survey holds brick-crack-II as a crack of grade II."""
    own = {folded(key): key for key in survey.classes}
    meant = {name: class_named(name) for name in plan.classes if folded(name) not in own}
    meant = {name: one for name, one in meant.items() if one.damage in own}
    names = {
        name: own.get(str(meant[name].damage) if name in meant else folded(name), name)
        for name in plan.classes
    }

    def restated(drawn: Drawn) -> Drawn:
        shapes = []
        for one in drawn.shapes:
            grade = one.grade or (meant[one.class_name].grade if one.class_name in meant else None)
            shapes.append(
                replace(one, class_name=names.get(one.class_name, one.class_name), grade=grade)
            )
        return Drawn(shapes)

    classes = tuple(dict.fromkeys(names.values()))
    seen = plan.seen and restated(plan.seen)
    return replace(plan, drawn=restated(plan.drawn), seen=seen, classes=classes)


def _ground(survey: Survey, plan: Plan, name: str, keys: Sequence[str]) -> shapely.Geometry:
    def united(drawn: Drawn, only: str | None = None) -> shapely.Geometry:
        its = [one.footprint for one in drawn.shapes if only in (None, one.class_name)]
        return shapely.union_all(its)

    ground = survey.grid.to_pixels(shapely.union_all([survey.seen(key) for key in keys]))
    if plan.area:
        ground = ground.intersection(united(plan.area))
    if plan.seen:
        ground = ground.intersection(united(plan.seen, name))
    return ground.difference(united(plan.drawn, IGNORE))


def _write_agreement(
    path: Path, survey: Survey, comparison: BoxComparison, classes: Sequence[str]
) -> None:
    judged = comparison.judged
    rows = [(classes[at], one.name.lower()) for one in judged for at in judged[one].labels]
    boxes = rectangles(np.concatenate([marks.corners for marks in judged.values()]))
    shades = [Shade(one.name.lower(), one.name.title(), VERDICT_COLOURS[one], 50) for one in judged]
    with new_geopackage(path) as package:
        sheet = Sheet("", ("class", "verdict"), rows)
        store_layer(package, "agreement", sheet, survey.grid.to_map(boxes), survey.grid.crs)
        package.store_style("agreement", "Lithoscope", shaded_style('"verdict"', shades))
