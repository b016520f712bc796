"""A summary as named columns, which become both layers and spreadsheets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lithoscope.outlines.runs import Indices
from lithoscope.quantities.amounts import Amount, Tally
from lithoscope.quantities.assessment import Assessment
from lithoscope.quantities.rules import CONDITIONS, GRADES
from lithoscope.quantities.summary import Summary
from lithoscope.survey.runs import has_lines
from lithoscope.survey.totals import counted_shapes
from lithoscope.tables.writing import Sheet

Columns = dict[str, list[Any]]

RESERVED = ("fid", "geom")
DEFECT_MEASURES = ("area_m2", "length_m", "width_mm", "max_width_mm")


def listed(values: Any, kind: type = float) -> list[Any]:
    """With None for NaN."""
    values = np.asarray(values, float)
    known = np.isfinite(values)
    cells = np.where(known, values, 0).astype(kind).astype(object)
    cells[~known] = None
    return cells.tolist()


def amount_columns(summary: Summary, tally: Tally, brief: bool = False) -> Columns:
    """Pixels are added only where there may be no metres."""
    areas, lengths = (("m2",), ("m",)) if summary.scaled else (("m2", "px"), ("m", "px"))
    columns = {f"seen_{unit}": listed(getattr(tally.damaged, f"seen_{unit}")) for unit in areas}
    taken = ["seen", "boxed"] if summary.has_boxes else ["seen"]
    for key, amount in (("damaged", tally.damaged), *tally.classes.items()):
        name = _free(key, taken)
        taken.append(name)
        for unit in areas:
            columns[f"{name}_{unit}"] = listed(amount.measured(f"area_{unit}"))
        columns[f"{name}_percent"] = listed(amount.percent)
        if summary.has_boxes:
            columns |= _box_columns(amount, "" if amount is tally.damaged else f"{name}_", areas)
        if brief:
            continue
        columns[f"{name}_count"] = listed(amount.measured("count"), int)
        if amount is not tally.damaged and is_lined(summary, key):
            for unit in lengths:
                columns[f"{name}_length_{unit}"] = listed(amount.measured(f"length_{unit}"))
    return columns


def _box_columns(amount: Amount, prefix: str, units: Sequence[str]) -> Columns:
    return {
        f"{prefix}box_count": listed(amount.measured("box_count"), int),
        **{f"{prefix}boxed_{unit}": listed(amount.measured(f"boxed_{unit}")) for unit in units},
        f"{prefix}boxed_percent": listed(amount.boxed_percent),
    }


def is_lined(summary: Summary, key: str) -> bool:
    return any(has_lines(key, one.survey.runs) for one in summary.assessments)


def unit_columns(summary: Summary) -> Columns:
    parts = summary.assessments
    count = len(summary.condition)
    columns: Columns = {
        "unit": [name for one in parts for name in one.units.names],
        "survey": [name for one in parts for name in [one.survey.path.stem] * len(one.worst)],
        "material": [name or None for one in parts for name in one.units.materials],
        "rank": _places(summary.ranking, count),
        "priority": _places(summary.priorities, count),
        "condition": [None if level < 0 else CONDITIONS[level] for level in summary.condition],
        "worst_grade": [GRADES[level] for level in summary.worst],
    }
    if summary.cost is not None:
        cost = np.concatenate([one.cost for one in parts]).round(2)
        columns["cost"] = listed(np.where(summary.condition < 0, np.nan, cost))
    columns |= amount_columns(summary, summary.by_unit)
    for name in parts[0].units.attributes:
        if name.casefold() not in ("unit", "material"):
            values = [value for one in parts for value in one.units.attributes[name]]
            columns[_free(name, [*columns, *RESERVED])] = values
    return columns


def defect_columns(summary: Summary) -> Columns:
    parts = [_defect_columns(one, summary) for one in summary.assessments]
    return {name: [value for part in parts for value in part[name]] for name in parts[0]}


def _defect_columns(assessment: Assessment, summary: Summary) -> Columns:
    defects, graded = assessment.surface.defects, assessment.graded
    names, levels = [*assessment.units.names, None], graded.level.tolist()
    measures = [*DEFECT_MEASURES, *(() if summary.scaled else ("area_px", "length_px"))]
    if summary.has_boxes:
        measures += ["boxed_m2"] if summary.scaled else ["boxed_m2", "boxed_px"]
    return {
        "id": [one.id for one in defects],
        "survey": [assessment.survey.path.stem] * len(defects),
        "unit": [names[unit] for unit in graded.unit.tolist()],
        "class": [one.key for one in defects],
        "material": [name or None for name in graded.material],
        "grade": [GRADES[level] for level in levels],
        "graded_by": graded.graded_by,
        "drawn_as": [one.drawn_as for one in defects],
        **{name: listed(assessment.surface.measures[name]) for name in measures},
        "treatment": list(graded.treatment),
        "cost": listed(graded.cost.round(2)),
        "status": [one.status for one in defects],
        "note": [one.note for one in defects],
    }


def class_sheet(summary: Summary) -> Sheet:
    """The whole's quantities, a class to a row. The last row counts overlaps once."""
    names = ("count", "area_m2", "length_m", "seen_m2")
    pixels = () if summary.scaled else ("area_px", "length_px", "seen_px")
    units = ("m2",) if summary.scaled else ("m2", "px")
    rows = []
    for key, amount in (*summary.whole.classes.items(), (None, summary.whole.damaged)):
        term = summary.policy.taxonomy.describe(key).term if key else "Overlaps counted once"
        lined = key is not None and is_lined(summary, key)
        values = [
            listed(amount.measured(name), int if name == "count" else float)[0]
            if lined or not name.startswith("length")
            else None
            for name in (*names, *pixels)
        ]
        counts = counted_shapes(amount.count[0], amount.box_count[0])
        boxes = _box_columns(amount, "", units) if summary.has_boxes else {}
        boxed = (column[0] for column in boxes.values())
        rows.append([key or "all", term, *listed(amount.percent), *values, counts, *boxed])
    return Sheet("Classes", ("class", "term", "percent", *names, *pixels, "counts", *boxes), rows)


def bill_sheet(summary: Summary) -> Sheet:
    header = "treatment group class material grade drawn_as defects quantity unit rate cost"
    rows = [[*vars(item).values(), item.cost] for item in summary.bill]
    return Sheet("Bill of quantities", header.split(), rows)


def together_sheet(summary: Summary) -> Sheet:
    header = "class_a class_b places_with_both places_with_a places_with_b lift overlap_m2"
    rows = [[*pair[:-1], *listed(pair[-1:])] for pair in summary.together()]
    return Sheet("Together", header.split(), rows)


def sheet_of(name: str, columns: Columns, order: Sequence[int] | None = None) -> Sheet:
    rows = list(zip(*columns.values(), strict=True))
    return Sheet(name, list(columns), rows if order is None else [rows[row] for row in order])


def _places(order: Indices, count: int) -> list[int | None]:
    places = np.full(count, np.nan)
    places[order] = np.arange(1, len(order) + 1)
    return listed(places, int)


def _free(name: str, taken: Sequence[str]) -> str:
    """A GeoPackage does not tell fields apart by their letter case."""
    while name.casefold() in (one.casefold() for one in taken):
        name += "_2"
    return name
