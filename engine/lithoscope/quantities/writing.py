"""A summary as a styled GeoPackage, and as a workbook."""

from pathlib import Path

import numpy as np

from lithoscope import progress
from lithoscope.quantities import columns, shades
from lithoscope.quantities.summary import Summary
from lithoscope.survey.geopackage import new_geopackage
from lithoscope.survey.results import store_layer
from lithoscope.tables.writing import Sheet, write_table

OTHER_LAYERS = ("units", "defects", "classes", "bill", "together")


def write_quantities(path: Path, table: Path | None, summary: Summary) -> None:
    parts = summary.assessments
    systems = [one.survey.grid.crs for one in parts]
    crs = systems[0] if all(one == systems[0] for one in systems) else None
    if crs is None and any(systems):
        progress.warn(f"The surveys differ in their CRS, so {path.name} has none.")
    units = columns.unit_columns(summary)
    defects = columns.sheet_of("Defects", columns.defect_columns(summary))
    cells = {
        "survey": [one.survey.path.stem for one in parts for _ in one.cells],
        **columns.amount_columns(summary, summary.by_cell, brief=True),
    }
    classes, bill = columns.class_sheet(summary), columns.bill_sheet(summary)
    together = columns.together_sheet(summary)
    with new_geopackage(path) as package:
        shapes = np.concatenate([one.units.shapes for one in parts])
        store_layer(package, "units", columns.sheet_of("Units", units), shapes, crs)
        package.store_style("units", "By condition", shades.condition_style())
        by_share = shades.density_style(summary.has_boxes, "#444444")
        package.store_style("units", "By share damaged", by_share, False)
        shapes = np.concatenate([one.cells for one in parts])
        store_layer(package, "density", columns.sheet_of("Density", cells), shapes, crs)
        package.store_style("density", "Heat map", shades.density_style(summary.has_boxes))
        shapes = np.concatenate([one.surface.shapes for one in parts])
        store_layer(package, "defects", defects, shapes, crs)
        package.store_style("defects", "By grade", shades.grade_style())
        for name, sheet in (("classes", classes), ("bill", bill), ("together", together)):
            store_layer(package, name, sheet)
        if table:
            order = [*summary.ranking, *np.flatnonzero(summary.condition < 0)]
            total = ["Total", *[None] * (len(bill.header) - 2), summary.cost]
            write_table(
                table,
                columns.sheet_of("Units", units, order),
                classes,
                Sheet(bill.name, bill.header, [*bill.rows, *([total] if summary.cost else [])]),
                defects,
                together,
                summary.policy.rules.sheet(),
                summary.policy.treatments.sheet(),
            )
