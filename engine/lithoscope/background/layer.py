"""The layer that shows what a run took for sky, windows or street, and so did not look at."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import tostring

import shapely

from lithoscope import progress
from lithoscope.survey.defects import multipolygons
from lithoscope.survey.geopackage import GeoPackage
from lithoscope.survey.runs import Run
from lithoscope.survey.symbols import element, hatching, line, symbol, wash
from lithoscope.survey.tables import read_coverage

LAYER = "left_out"
COLUMNS = {"kind": "TEXT", "run_id": "TEXT"}


def store_left_out(package: GeoPackage, run: Run, left_out: Mapping[str, shapely.Geometry]) -> None:
    """After a run is saved. Shapes are in (column, row). The latest run's verdict holds."""
    coverage = read_coverage(package)
    grid = run.grid
    if package.has(LAYER):
        seen = [grid.to_pixels(shape) for _, run_id, shape in coverage if run_id == run.run_id]
        _clear(package, run, [*seen, *left_out.values()])
    if not left_out:
        return
    package.ensure_table(LAYER, COLUMNS, "MULTIPOLYGON", grid.crs)
    shapes = multipolygons([grid.to_map(shape) for shape in left_out.values()])
    package.insert(LAYER, list(COLUMNS), [(kind, run.run_id) for kind in left_out], shapes)
    package.store_style(LAYER, "Lithoscope", _style())
    earlier = [shape for _, run_id, shape in coverage if run_id != run.run_id]
    if any(shapely.relate_pattern(shape, shapes, "2********").any() for shape in earlier):
        progress.warn(
            "An earlier run in this survey mapped some of what was left out now, and its findings "
            "there stay. Name a new survey to be rid of them."
        )


def _clear(package: GeoPackage, run: Run, judged: Sequence[shapely.Geometry]) -> None:
    table = package.read(LAYER)
    for rowid, run_id, shape in zip(
        table.rowids, table.column("run_id"), table.shapes, strict=True
    ):
        if run_id is None or shape is None:
            continue  # The user's own.
        rest = multipolygons([run.grid.to_pixels(shape)])[0]
        for other in judged:
            rest = rest.difference(other)
        if rest.area < 0.5:
            package.delete(LAYER, [rowid])
        else:
            package.update(LAYER, [rowid], [], [()], multipolygons([run.grid.to_map(rest)]))


def _style() -> str:
    """A pale veil, so that what was left out can still be made out beneath it."""
    layers = wash("#ffffff", 150), *hatching("#555555", "diagonal_cross"), line("#555555", 0.25)
    marks = element("symbols", [symbol("fill", *layers, name="0")])
    renderer = element("renderer-v2", [marks], type="singleSymbol")
    return tostring(element("qgis", [renderer], styleCategories="Symbology"), encoding="unicode")
