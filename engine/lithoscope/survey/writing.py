"""Saves a run as a survey, whole or not at all."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import shapely
from rasterio.crs import CRS

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.survey.defects import Defect, multipolygons
from lithoscope.survey.geopackage import GeoPackage, new_geopackage, open_geopackage
from lithoscope.survey.merging import merge_run
from lithoscope.survey.runs import Run, read_runs, write_run
from lithoscope.survey.tables import (
    LAYERS,
    add_predictions,
    ensure_layers,
    read_coverage,
    store_styles,
)
from lithoscope.survey.totals import ClassTotal, Totals

TOTALS = """SELECT class, drawn_as IS 'box',
    count(*), total(area_px), sum(area_m2), total(length_px), sum(length_m)
    FROM damage WHERE status IS NOT 'rejected' AND class NOT NULL GROUP BY 1, 2"""


class Findings(Protocol):
    def defects(self) -> Iterator[Sequence[Defect]]:
        """Batches, which are written as they come."""

    def coverage(self) -> shapely.Geometry:
        """What was seen, in (column, row). Asked for after the last batch."""


def earlier_runs(path: Path) -> list[Run]:
    """The runs of the survey that a new one would go into. Refuses a file that cannot take one."""
    if path.suffix.lower() != ".gpkg":
        raise LithoscopeError(f"A survey is a GeoPackage, so {path} must end in .gpkg.")
    if not _exists(path):
        return []
    with open_geopackage(path) as package:
        return _runs(package, path)


def check_fits(path: Path, earlier: Sequence[Run], run: Run, other_image: bool) -> None:
    if not earlier:
        return
    last = earlier[-1]
    same = (last.image_sha256, last.grid.transform) == (run.image_sha256, run.grid.transform)
    if not same and not other_image:
        raise LithoscopeError(
            f"{path} is a survey of another image ({last.image.name}, as it was on "
            f"{last.started[:10]}). Name a new survey, or allow this with --other-image."
        )
    if not _same_system(last.grid.crs, run.grid.crs):
        raise LithoscopeError(
            f"{path} and {run.image.name} are in different coordinate systems. Name a new survey."
        )


def save_run(
    path: Path, image: Orthophoto, run: Run, findings: Findings, other_image: bool = False
) -> Totals:
    if not _exists(path):
        with new_geopackage(path) as package:
            ensure_layers(package, run.grid.crs)
            for defects in findings.defects():
                add_predictions(package, defects, run)
            saved = _finish(package, path, [run], findings.coverage(), kept=0)
            if _exists(path):
                raise LithoscopeError(f"Another program wrote {path} meanwhile. Run this again.")
        return saved
    # The file is locked only now, so the review can go on while the model works.
    found = [defect for defects in findings.defects() for defect in defects]
    seen = findings.coverage()
    with open_geopackage(path, write=True) as package:
        earlier = _runs(package, path)
        check_fits(path, earlier, run, other_image)
        ensure_layers(package, run.grid.crs)
        runs = [*earlier, run]
        return _finish(package, path, runs, seen, merge_run(package, runs, image, found, seen))


def _exists(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _runs(package: GeoPackage, path: Path) -> list[Run]:
    runs = read_runs(package, path)
    taken = [name for name in LAYERS if package.has(name)]
    if taken and not runs:
        raise LithoscopeError(
            f"{path} has a layer '{taken[0]}' but is not a whole survey. Name a new file."
        )
    return runs


def _same_system(one: CRS | None, other: CRS | None) -> bool:
    if one is None or other is None:
        return one is other
    if not any(crs.is_geographic or crs.is_projected for crs in (one, other)):
        return one.units_factor[1] == other.units_factor[1]
    return one == other or CRS.from_wkt(one.to_wkt()) == CRS.from_wkt(other.to_wkt())


def _finish(
    package: GeoPackage, path: Path, runs: Sequence[Run], seen: shapely.Geometry, kept: int
) -> Totals:
    run, grid = runs[-1], runs[-1].grid
    package.insert("coverage", ["run_id"], [[run.run_id]], multipolygons([grid.to_map(seen)]))
    write_run(package, path, run)
    sums = {(key, bool(boxed)): values for key, boxed, *values in package.execute(TOTALS)}
    keys = list(
        dict.fromkeys([*(key for one in runs for key in one.classes), *(key for key, _ in sums)])
    )
    store_styles(package, keys)

    coverage = read_coverage(package)

    def area_seen(run_ids: set[str]) -> tuple[float, float]:
        shapes = [shape for _, run_id, shape in coverage if not run_ids or run_id in run_ids]
        whole = shapes[0] if len(shapes) == 1 else shapely.union_all(shapes)
        pixels, square_metres = grid.areas([grid.to_pixels(whole)])
        return float(pixels[0]), float(square_metres[0])

    nothing = (0, 0.0, 0.0 if grid.scale.known else None, 0.0, None)
    classes = {}
    for key in keys:
        count, area_px, area_m2, length_px, length_m = sums.get((key, False), nothing)
        boxes = sums.get((key, True), nothing)[:3]
        whole = area_seen({one.run_id for one in runs if key in one.classes})[0]
        percent = 100 * area_px / whole if whole else 0.0
        classes[key] = ClassTotal(
            count + boxes[0], area_px, area_m2, length_px, length_m, percent, *boxes
        )
    seen_px, seen_m2 = area_seen(set())
    return Totals(classes, round(seen_px), None if np.isnan(seen_m2) else seen_m2, kept)
