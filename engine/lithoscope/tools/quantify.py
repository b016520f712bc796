"""A survey becomes quantities, grades and a priced bill."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from lithoscope import progress
from lithoscope.tools import assessment_options as options
from lithoscope.tools.declaration import About, tool

WORST_LISTED = 5


@dataclass(frozen=True)
class QuantifyResult:
    """`classes` and `worst` are rows of the tables `classes` and `units`."""

    output: Path
    table: Path | None
    unit_count: Annotated[int, About("Number of units")]
    count: Annotated[int, About("Number of defects")]
    seen_m2: Annotated[float | None, About("Area seen", unit="m²")]
    damaged_m2: Annotated[float | None, About("Area damaged", unit="m²")]
    damaged_percent: Annotated[float, About("Share damaged", unit="%")]
    cost: Annotated[float | None, About("Cost of the priced work")]
    unpriced: list[str]
    conditions: dict[str, int]
    classes: dict[str, dict[str, Any]]
    worst: list[dict[str, Any]]

    def summary(self) -> str:
        area = (
            "" if self.seen_m2 is None else f" ({self.damaged_m2:,.3f} of {self.seen_m2:,.2f} m²)"
        )
        lines = [f"Damaged: {self.damaged_percent:.2f}% of the area seen{area}"]
        width = max(map(len, self.classes), default=0)
        for key, row in self.classes.items():
            share = "not seen" if row["percent"] is None else f"{row['percent']:.2f}%"
            lines.append(f"  {key:<{width}}  {row['count'] or 0:>5} found, {share}")
        lines.append(
            "Units: " + ", ".join(f"{n} {name}" for name, n in self.conditions.items() if n)
        )
        if self.unit_count > 1 and self.worst:
            named = (f"{row['unit']} ({row['damaged_percent']:.1f}%)" for row in self.worst)
            lines.append(f"Most damaged: {', '.join(named)}")
        if self.cost is not None:
            lines.append(f"Cost: {self.cost:,.2f}" + " (not all priced)" * bool(self.unpriced))
        lines.append(f"Quantities: {self.output}")
        return "\n".join(lines + [f"Table: {self.table}"] * bool(self.table))


@tool("Quantify damage", group="Quantities and reports")
def quantify(
    survey: options.Surveys,
    *,
    output: Annotated[
        Path,
        About(
            "Quantities", "The GeoPackage to write.", kind="vector", written=True, suffix=".gpkg"
        ),
    ],
    units: options.UnitsLayer = None,
    rates: options.Rates = None,
    rules: options.Rules = None,
    treatments: options.Treatments = None,
    taxonomy: options.TaxonomyFile = None,
    table: Annotated[
        Path | None,
        About(
            "Table",
            "Also write a workbook (.xlsx), or a CSV of the units with the other tables beside it.",
            kind="file",
            written=True,
            suffix=".xlsx",
        ),
    ] = None,
) -> QuantifyResult:
    """Measure, grade and price the damage in each unit and in the whole.

    Each class gets its area, length, count and share of the surface seen. Where classes overlap,
    the total counts the area once. Defects are graded I to III, units are put in the condition
    classes CC0 to CC3 and ranked, and the treatments proposed make a bill of quantities.

    The thresholds are our defaults, not a standard's. A grade that a person gave always wins.
    """
    from lithoscope.quantities import columns
    from lithoscope.quantities.assessment import load_policy
    from lithoscope.quantities.rules import CONDITIONS
    from lithoscope.quantities.summary import collector_paused, summarise
    from lithoscope.quantities.writing import OTHER_LAYERS, write_quantities
    from lithoscope.survey.folders import check_apart, check_replaceable
    from lithoscope.tables.writing import check_table_path

    check_apart([output, table], [survey, units, rates, rules, treatments])
    check_replaceable(output, "density", OTHER_LAYERS)
    if table:
        check_table_path(table)
    with collector_paused():
        with progress.step(0, 0.6):
            found = summarise(survey, units, load_policy(taxonomy, rules, treatments, rates))
        write_quantities(output, table, found)
    progress.advance(1)
    sheet = columns.class_sheet(found)
    *classes, whole = (dict(zip(sheet.header, row, strict=True)) for row in sheet.rows)
    names = [name for one in found.assessments for name in one.units.names]
    percent = found.by_unit.damaged.percent
    levels = {**dict(enumerate(CONDITIONS)), -1: "not seen"}
    return QuantifyResult(
        output=output,
        table=table,
        unit_count=len(names),
        count=whole["count"],
        seen_m2=whole["seen_m2"],
        damaged_m2=whole["area_m2"],
        damaged_percent=whole["percent"],
        cost=found.cost,
        unpriced=list(dict.fromkeys(item.treatment for item in found.unpriced)),
        conditions={name: int((found.condition == level).sum()) for level, name in levels.items()},
        classes={row.pop("class"): row for row in classes},
        worst=[
            {"unit": names[unit], "damaged_percent": float(percent[unit])}
            for unit in found.ranking[:WORST_LISTED]
            if percent[unit] > 0
        ],
    )
