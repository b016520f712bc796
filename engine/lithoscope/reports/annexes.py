"""What the report says of the results of `compare` and `deviation`."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine

from lithoscope.change.writing import SHADES
from lithoscope.drawings.overlay import draw_plan, shaded
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.layers import transformed
from lithoscope.imagery.reducing import box_of
from lithoscope.quantities.summary import Summary
from lithoscope.reports.condition import plan_of
from lithoscope.reports.document import Document, figure
from lithoscope.survey.defects import BOX
from lithoscope.survey.geopackage import Table, open_geopackage
from lithoscope.survey.reading import Survey
from lithoscope.survey.results import DEVIATION_SHADES

MOST_ROWS = 20


def _read(path: Path, layer: str, facts: str, tool: str) -> tuple[Table, dict[str, Any]]:
    with open_geopackage(path) as package:
        if not (package.has(layer) and package.has(facts)):
            raise LithoscopeError(
                f"{path} is not a result of {tool}. Choose the file that it wrote."
            )
        columns = package.read(facts).columns
        return package.read(layer), {name: values[0] for name, values in columns.items()}


def add_change(document: Document, summary: Summary, path: Path) -> None:
    table, facts = _read(path, "change", "comparison", "compare")
    document.heading("Change")
    size = facts.get("level_of_detection_mm")
    level = figure(size, "mm") if size else figure(facts["level_of_detection_px"], "px")
    document.paragraph(
        f"From {facts['before']} to {facts['after']}, registered on their {facts['registered_on']}."
        f" Outlines that moved less than {level} count as unchanged."
        + " The two were made with different models or settings."
        * (not facts["same_model"])
    )
    for text, count in Counter(filter(None, table.column("alert"))).items():
        document.paragraph(f"{text}: {count:,}", alert=True)
    keys, changes = (np.array(table.column(name), object) for name in ("class", "change"))
    deltas = np.array(table.column("delta_m2"), float)
    boxed = np.array([drawn_as == BOX for drawn_as in table.column("drawn_as")], bool)
    rows = []
    for key, in_boxes in dict.fromkeys(zip(keys, boxed.tolist(), strict=True)):
        its = (keys == key) & (boxed == in_boxes)
        rows.append(
            [
                summary.policy.taxonomy.describe(key).term + ", in boxes" * in_boxes,
                *(int((its & (changes == shade.value)).sum()) for shade in SHADES),
                figure(np.nansum(deltas[its]) if size else None, "m² of box" if in_boxes else "m²"),
            ]
        )
    document.table("Class|>" + "|>".join(shade.label for shade in SHADES) + "|>Net change", rows)
    for survey in _surveys(summary):
        if survey.path.name == facts["after"]:
            shapes = survey.grid.to_pixels(table.shapes)
            layers = [shaded(shapes[changes == one.value], one) for one in SHADES]
            document.picture(plan_of(survey, layers), "What changed")


def add_deviation(document: Document, summary: Summary, path: Path) -> None:
    table, facts = _read(path, "deviation", "statistics", "deviation")
    document.heading("Deviation in 3D")

    def mm(name: str) -> str:
        return figure(facts[name] and 1000 * facts[name], "mm")

    document.facts(
        {
            "Method": f"{facts['method'].upper()}, on {facts['count']:,} points. Loss is negative.",
            "Distances": f"From {mm('min')} to {mm('max')}, with a mean of {mm('mean')}",
            "Scatter": f"Standard deviation {mm('std')}, RMSE {mm('rmse')}",
            "Volume lost": figure(facts["volume_lost_m3"], "m³"),
            "Volume gained": figure(facts["volume_gained_m3"], "m³"),
            "Outside": facts["outside"],
        }
    )
    if not table.rowids:
        return
    units = {"area_m2": "m²", "mean_depth_mm": "mm", "max_depth_mm": "mm", "volume_m3": "m³"}
    rows = [
        [change.capitalize(), *(figure(table.column(n)[at], unit) for n, unit in units.items())]
        for at, change in enumerate(table.column("change")[:MOST_ROWS])
    ]
    document.table("Largest patches|>Area|>Mean depth|>Greatest depth|>Volume", rows)
    changes, (survey, *others) = np.array(table.column("change")), _surveys(summary)
    on_survey = not others and survey.seen().intersects(shapely.envelope(table.shapes[0]))
    if on_survey and "frame" in facts["drawing"]:
        shapes = survey.grid.to_pixels(table.shapes)
        layers = [shaded(shapes[changes == one.value], one) for one in DEVIATION_SHADES]
        document.picture(plan_of(survey, layers), "Where the surface was lost or has moved out")
        return
    # Millimetres stand for pixels.
    per_unit = 1000 * (table.column("area_m2")[0] / table.shapes[0].area) ** 0.5
    shapes = transformed(table.shapes, Affine.scale(per_unit, -per_unit))
    box = box_of(shapely.box(*shapely.total_bounds(shapes)))
    layers = [shaded(shapes[changes == one.value], one) for one in DEVIATION_SHADES]
    plan = draw_plan(box.grown(max(box.width, box.height) // 8), None, layers, 1, kind="jpg")
    document.picture(plan, f"The patches ({facts['drawing']})")


def _surveys(summary: Summary) -> list[Survey]:
    return [part.survey for part in summary.assessments]
