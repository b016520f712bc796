"""A survey becomes quantities, grades and a priced bill."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from lithoscope import progress
from lithoscope.survey.totals import BOXES_ARE_NOT_DAMAGE
from lithoscope.tools import assessment_options as options
from lithoscope.tools.declaration import About, tool

WORST_LISTED = 5


@dataclass(frozen=True)
class QuantifyResult:
    """`classes` and `worst` are rows of the tables `classes` and `units`.

    What is damaged is measured on outlines alone, and is None if there are only boxes.
    """

    output: Path
    table: Path | None
    unit_count: Annotated[int, About("Number of units")]
    count: Annotated[int, About("Number of defects")]
    seen_m2: Annotated[float | None, About("Area seen", unit="m²")]
    damaged_m2: Annotated[float | None, About("Area damaged", unit="m²")]
    damaged_percent: Annotated[float | None, About("Share damaged", unit="%")]
    counts: str
    box_count: int
    boxed_m2: Annotated[float | None, About("Area in boxes", unit="m²")]
    cost: Annotated[float | None, About("Cost of the priced work")]
    unpriced: list[str]
    conditions: dict[str, int]
    classes: dict[str, dict[str, Any]]
    worst: list[dict[str, Any]]

    def summary(self) -> str:
        lines = []
        if self.damaged_percent is not None:
            area = f" ({self.damaged_m2:,.3f} of {self.seen_m2:,.2f} m²)" if self.seen_m2 else ""
            what = "Damaged, in outlines" if self.box_count else "Damaged"
            lines.append(f"{what}: {self.damaged_percent:.2f}% of the area seen{area}")
        if self.box_count:
            area = f", over {self.boxed_m2:,.3f} m²" if self.boxed_m2 else ""
            lines.append(f"Boxes: {self.box_count:,}{area}. {BOXES_ARE_NOT_DAMAGE}")
        width = max(map(len, self.classes), default=0)
        for key, row in self.classes.items():
            shares = [] if row["percent"] is None else [f"{row['percent']:.2f}%"]
            if row.get("box_count"):
                shares.append(f"{row['box_count']} in boxes over {row['boxed_percent']:.2f}%")
            share = ", ".join(shares) or "not seen"
            lines.append(f"  {key:<{width}}  {row['count'] or 0:>5} found, {share}")
        lines.append(
            "Units: " + ", ".join(f"{n} {name}" for name, n in self.conditions.items() if n)
        )
        if self.unit_count > 1 and self.worst:
            named = (f"{row['unit']} ({row['marked_percent']:.1f}%)" for row in self.worst)
            what = "Most marked, with boxes" if self.box_count else "Most damaged"
            lines.append(f"{what}: {', '.join(named)}")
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

    The thresholds are our defaults, not a standard's. A grade that a person or a detector gave
    wins. Boxes are counted, and their area is given apart: it is neither graded nor priced.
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
    percent, marked = (
        columns.listed(found.by_unit.damaged.percent),
        found.by_unit.damaged.marked_percent,
    )
    levels = {**dict(enumerate(CONDITIONS)), -1: "not seen"}
    return QuantifyResult(
        output=output,
        table=table,
        unit_count=len(names),
        count=whole["count"],
        seen_m2=whole["seen_m2"],
        damaged_m2=whole["area_m2"],
        damaged_percent=whole["percent"],
        counts=whole["counts"],
        box_count=whole.get("box_count", 0),
        boxed_m2=whole.get("boxed_m2"),
        cost=found.cost,
        unpriced=list(dict.fromkeys(item.treatment for item in found.unpriced)),
        conditions={name: int((found.condition == level).sum()) for level, name in levels.items()},
        classes={row.pop("class"): row for row in classes},
        worst=[
            {
                "unit": names[unit],
                "damaged_percent": percent[unit],
                "marked_percent": float(marked[unit]),
            }
            for unit in found.ranking[:WORST_LISTED]
            if marked[unit] > 0
        ],
    )
