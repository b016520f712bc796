"""One survey assessed: its defects graded and priced, and its units put in condition classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.layers import Geometries, Layer
from lithoscope.outlines.runs import Indices
from lithoscope.quantities.amounts import Tally
from lithoscope.quantities.bill import Item, Rates, load_rates
from lithoscope.quantities.density import cells_over
from lithoscope.quantities.overlay import Values
from lithoscope.quantities.rules import GRADES, Rules, level_of, load_rules
from lithoscope.quantities.surface import Pieces, Surface
from lithoscope.quantities.treatments import Treatments, load_treatments
from lithoscope.quantities.units import Units, units_in, whole_surface
from lithoscope.survey.reading import Survey
from lithoscope.survey.taxonomy import Taxonomy, load_taxonomy

# Of the defect or of the unit. A defect that only grazes a unit does not give it its grade.
GRAZING = 0.01


@dataclass(frozen=True)
class Policy:
    """Everything about an assessment that users can edit."""

    taxonomy: Taxonomy
    rules: Rules
    treatments: Treatments
    rates: Rates


def load_policy(
    taxonomy: Path | None, rules: Path | None, treatments: Path | None, rates: Path | None
) -> Policy:
    classes = load_taxonomy(taxonomy)
    prices = load_rates(rates, classes)
    return Policy(classes, load_rules(rules), prices.added_to(load_treatments(treatments)), prices)


@dataclass(frozen=True)
class Graded:
    """One entry for each counted defect. `unit` holds most of it, or is -1. `cost` may be NaN."""

    unit: Indices
    material: list[str]
    level: Indices
    graded_by: list[str | None]
    treatment: list[str]
    cost: Values


@dataclass(frozen=True)
class Assessment:
    """`worst`, `condition` and `cost` are by unit. An unseen unit's condition is -1."""

    surface: Surface
    whole: Tally
    graded: Graded
    items: list[Item]
    units: Units
    by_unit: Tally
    worst: Indices
    condition: Indices
    cost: Values
    cells: Geometries
    by_cell: Tally

    @property
    def survey(self) -> Survey:
        return self.surface.survey


def assess(survey: Survey, layer: Layer | None, policy: Policy) -> Assessment:
    surface = Surface(survey)
    if surface.seen.is_empty:
        raise LithoscopeError(f"{survey.path} has no coverage, so nothing in it was seen.")
    whole, count = surface.whole(), len(surface.defects)
    if layer is None:
        units = whole_surface(survey, surface.seen)
        by_unit, pieces = whole, Pieces(np.arange(count), np.zeros(count, np.intp), surface.area)
    else:
        units = units_in(layer, survey.grid.crs)
        by_unit, pieces = surface.share_out(units.shapes)
    graded, items = _grade(surface, units, pieces, policy)

    places = len(units.names)
    share = pieces.area / surface.area[pieces.defect]
    seen = by_unit.damaged.seen_px[pieces.place] * abs(survey.grid.transform.determinant)
    telling = (share >= GRAZING) | (pieces.area >= GRAZING * seen)
    worst = np.zeros(places, np.intp)
    np.maximum.at(worst, pieces.place, graded.level[pieces.defect] * telling)
    measures = {
        "damaged_percent": np.nan_to_num(by_unit.damaged.percent),
        "boxed_percent": by_unit.damaged.boxed_percent,
        "damaged_m2": by_unit.damaged.area_m2,
        "worst_grade": worst.astype(float),
    }
    condition = np.zeros(places, np.intp)
    for material, its in _groups(units.materials):
        condition[its] = policy.rules.conditions(material, _taken(measures, its))
    condition[by_unit.damaged.seen_px == 0] = -1
    cost = np.bincount(pieces.place, np.nan_to_num(graded.cost[pieces.defect]) * share, places)

    cells = cells_over(surface.seen)
    by_cell, _ = surface.share_out(cells, lengths=False)
    shown = by_cell.damaged.seen_px > 0
    by_cell = by_cell.each(lambda values: values[shown])
    return Assessment(
        surface, whole, graded, items, units, by_unit, worst, condition, cost, cells[shown], by_cell
    )


def grade_defects(survey: Survey, policy: Policy) -> Graded:
    """Without the sums that `assess` makes."""
    surface = Surface(survey)
    count = len(surface.defects)
    pieces = Pieces(np.arange(count), np.zeros(count, np.intp), surface.area)
    return _grade(surface, whole_surface(survey, surface.seen), pieces, policy)[0]


def _grade(
    surface: Surface, units: Units, pieces: Pieces, policy: Policy
) -> tuple[Graded, list[Item]]:
    defects = surface.defects
    unit = np.full(len(defects), -1, np.intp)
    largest_last = np.argsort(pieces.area, kind="stable")
    unit[pieces.defect[largest_last]] = pieces.place[largest_last]
    # What a person typed for one defect is more exact than its unit's, and that than a whole run's.
    usual = {run.run_id: run.parameters.get("material") for run in surface.survey.runs}
    last = surface.survey.runs[-1].parameters.get("material") or ""
    of_unit = [*units.materials, ""]
    materials = [
        one.material
        if one.material and one.material != usual.get(one.run_id or "")
        else of_unit[at] or one.material or last
        for one, at in zip(defects, unit.tolist(), strict=True)
    ]
    kinds = [(one.key, made_of, one.boxed) for one, made_of in zip(defects, materials, strict=True)]
    level = np.zeros(len(defects), np.intp)
    for (key, material, boxed), its in _groups(kinds):
        level[its] = policy.rules.grades(key, material, boxed, _taken(surface.measures, its))
    graded_by = ["rule" if found else None for found in level.tolist()]
    for index, one in enumerate(defects):
        if not (one.grade and str(one.grade).strip()):
            continue
        graded_by[index] = "model" if one.graded_by_model else "person"
        level[index] = level_of(str(one.grade)) or 0
        if not level[index]:
            raise LithoscopeError(
                f"{surface.survey.path}: the defect {one.id} has the grade '{one.grade}'. "
                "Make it I, II or III, or clear it."
            )
    treatment, cost, items = _price(surface, materials, level, policy)
    return Graded(unit, materials, level, graded_by, treatment, cost), items


def _price(
    surface: Surface, materials: list[str], levels: Indices, policy: Policy
) -> tuple[list[str], Values, list[Item]]:
    count = len(levels)
    length = surface.measures["length_m"]
    # A crack too small for a centre line adds no length, but without a scale none has any.
    if surface.survey.grid.scale.known:
        lined = np.isin(surface.kind, surface.kind[np.isfinite(length)])
        length = np.where(lined & ~surface.boxed, np.nan_to_num(length), np.nan)
    quantities = {"m²": surface.net_areas_m2(), "m": length, "each": np.ones(count)}
    names, cost, items = np.full(count, "", object), np.full(count, np.nan), []
    keys, shapes = ([getattr(one, name) for one in surface.defects] for name in ("key", "drawn_as"))
    kinds = list(zip(keys, materials, levels.tolist(), shapes, strict=True))
    for (key, material, level, drawn_as), its in _groups(kinds):
        proposed = policy.treatments.proposed(key, material, level)
        names[its] = "; ".join(one.name for one in proposed)
        for one in proposed:
            rate = policy.rates.find(one, key, material, level, main=one is proposed[0])
            unit = rate.unit if rate and rate.unit else one.unit
            total = float(quantities[unit][its].sum())
            quantity = None if np.isnan(total) else total
            price = rate.price if rate else None
            described = (one.name, one.group, key, material, GRADES[level])
            items.append(Item(*described, drawn_as, len(its), quantity, unit, price))
            if price is not None and quantity is not None:
                cost[its] = np.nan_to_num(cost[its]) + quantities[unit][its] * price
    return names.tolist(), cost, items


def _groups(labels: Sequence[Any]) -> Iterator[tuple[Any, Indices]]:
    members: dict[Any, list[int]] = {}
    for index, label in enumerate(labels):
        members.setdefault(label, []).append(index)
    return ((label, np.array(its)) for label, its in members.items())


def _taken(columns: dict[str, Values], rows: Indices) -> dict[str, Values]:
    return {name: values[rows] for name, values in columns.items()}
