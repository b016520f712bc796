"""A new run goes into a survey that a person may have worked on. Nothing that they did is lost."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.survey.defects import Defect, digests, multipolygons
from lithoscope.survey.geopackage import GeoPackage
from lithoscope.survey.measuring import remeasured
from lithoscope.survey.reading import refreshed
from lithoscope.survey.runs import Run, has_lines
from lithoscope.survey.tables import (
    PREDICTED,
    Stored,
    add_predictions,
    predicted_values,
    read_coverage,
    read_damage,
    store_measures,
)

# Two models draw the same defect up to this much wider or narrower.
NEAR_PX = 3
# A finding that lies this much on a reviewed defect is that defect.
SAME_SHARE = 0.5
CRUMB_PX = 16

RESCALE = """UPDATE {layer} SET {area} length_m = length_px * ?1 / 1000,
    width_mm = width_px * ?1, max_width_mm = max_width_px * ?1"""


def merge_run(
    package: GeoPackage,
    runs: Sequence[Run],
    image: Orthophoto,
    found: Sequence[Defect],
    seen: shapely.Geometry,
) -> int:
    """`runs` ends with the new one, which saw `seen`, in (column, row). Gives the defects kept."""
    run, grid = runs[-1], runs[-1].grid
    stored = read_damage(package, runs)
    kept = [row for row in stored if row.touched]
    _follow_scale(package, runs)
    stale = [row for row in kept if row.stale]
    store_measures(package, [row.rowid for row in stale], refreshed(stale, runs, image))

    fresh = _clear_of(kept, found, runs, image)
    earlier = [row for row in stored if not row.touched and row.defect.key in run.classes]
    shapely.prepare(seen)
    outlines = grid.to_pixels(np.array([row.defect.shape for row in earlier], object))
    inside = shapely.covers(seen, outlines)
    # A box is one object, so it goes or stays whole.
    boxed = np.array([row.defect.boxed for row in earlier], bool)
    inside[boxed] = shapely.covers(seen, shapely.centroid(outlines[boxed]))
    fresh = _replace(package, [earlier[index] for index in np.flatnonzero(inside)], fresh, run)
    for index in np.flatnonzero(~inside & ~boxed & shapely.intersects(seen, outlines)):
        outline = multipolygons([outlines[index]])[0]
        _trim(package, earlier[index], outline, seen, runs, image)
    add_predictions(package, fresh, run)
    _supersede_coverage(package, runs, seen)
    return len(kept)


def _follow_scale(package: GeoPackage, runs: Sequence[Run]) -> None:
    """A survey has one scale, so one that is given or corrected later reaches every defect."""
    size = runs[-1].grid.given_pixel_size_mm
    if len(runs) > 1 and size is not None and size != runs[-2].grid.given_pixel_size_mm:
        area = "area_m2 = area_px * ?1 * ?1 / 1e6,"
        package.execute(RESCALE.format(layer="damage", area=area), [size])
        package.execute(RESCALE.format(layer="cracks", area=""), [size])


def _clear_of(
    kept: Sequence[Stored], found: Sequence[Defect], runs: Sequence[Run], image: Orthophoto
) -> list[Defect]:
    """The findings without what a person has judged, under its present or its predicted class."""
    grid = runs[-1].grid
    judged = {(row.predicted_class, row.predicted_digest) for row in kept}
    reviewed: dict[str | None, list[Any]] = defaultdict(list)
    for row in kept:
        for key in {row.defect.key, row.predicted_class}:
            reviewed[key].append(row.defect.shape)
    trees = {
        key: shapely.STRtree(multipolygons(grid.to_pixels(np.array(shapes, object))))
        for key, shapes in reviewed.items()
    }
    clear = []
    for defect, digest in zip(found, digests([one.shape for one in found]), strict=True):
        if (defect.key, digest) in judged:
            continue
        if tree := trees.get(defect.key):
            outline = grid.to_pixels(defect.shape)
            beneath = tree.geometries[tree.query(outline, "intersects")]
            if defect.boxed or runs[-1].gives_boxes:
                if _bounds_one_of(outline, beneath):
                    continue
            elif len(beneath):
                near = shapely.union_all(shapely.buffer(beneath, NEAR_PX, join_style="mitre"))
                rest = _without(outline, near)
                if rest.area <= (1 - SAME_SHARE) * outline.area:
                    continue
                defect = _reshaped(defect, rest, runs, image)
        clear.append(defect)
    return clear


def _bounds_one_of(box: shapely.Geometry, shapes: Any) -> bool:
    """A neighbour, or a small object inside a large one's box, is another defect."""
    boxes = shapely.envelope(shapes)
    shared = shapely.area(shapely.intersection(box, boxes))
    return bool((shared >= SAME_SHARE * (box.area + shapely.area(boxes) - shared)).any())


def _replace(
    package: GeoPackage, earlier: Sequence[Stored], fresh: Sequence[Defect], run: Run
) -> list[Defect]:
    """Delete the earlier predictions, and give the findings still to add.

    One that was found again keeps its row, to which QGIS may hold an unsaved edit.
    """
    rows = {(row.defect.key, row.predicted_digest): row for row in earlier}
    again, new = {}, []
    for defect, digest in zip(fresh, digests([one.shape for one in fresh]), strict=True):
        if row := rows.get((defect.key, digest)):
            again[row.rowid] = replace(defect, id=row.defect.id)
        else:
            new.append(defect)
    package.delete("damage", [row.rowid for row in earlier if row.rowid not in again])
    store_measures(package, list(again), list(again.values()))
    values = [predicted_values(one, run) for one in again.values()]
    package.update("damage", list(again), PREDICTED, values)
    return new


def _trim(
    package: GeoPackage,
    row: Stored,
    outline: shapely.Geometry,
    seen: shapely.Geometry,
    runs: Sequence[Run],
    image: Orthophoto,
) -> None:
    """Leave an earlier prediction only where the new run did not look."""
    if outline.touches(seen):
        return
    package.delete("damage", [row.rowid])
    rest = multipolygons([outline.difference(seen)])[0]
    if not rest.is_empty:
        its_run = next((run for run in runs if run.run_id == row.defect.run_id), runs[-1])
        same_image = its_run.image_sha256 == runs[-1].image_sha256
        trimmed = _reshaped(row.defect, rest, runs, image if same_image else None)
        add_predictions(package, [trimmed], its_run)


def _without(outline: shapely.Geometry, other: shapely.Geometry) -> shapely.MultiPolygon:
    parts = shapely.get_parts(multipolygons([outline.difference(other)]))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) >= CRUMB_PX]))


def _reshaped(
    defect: Defect, outline: shapely.Geometry, runs: Sequence[Run], image: Orthophoto | None
) -> Defect:
    grid = runs[-1].grid
    moved = replace(defect, shape=multipolygons([grid.to_map(outline)])[0])
    return remeasured(grid, image, moved, has_lines(defect.key, runs))


def _supersede_coverage(package: GeoPackage, runs: Sequence[Run], seen: shapely.Geometry) -> None:
    """An earlier run no longer answers for ground that this one searched for all its classes."""
    run = runs[-1]
    superseded = {one.run_id for one in runs if set(one.classes) <= set(run.classes)}
    for rowid, run_id, shape in read_coverage(package):
        outline = multipolygons([run.grid.to_pixels(shape)])[0]
        if run_id in superseded and seen.intersects(outline):
            rest = multipolygons([run.grid.to_map(outline.difference(seen))])
            if rest[0].is_empty:
                package.delete("coverage", [rowid])
            else:
                package.update("coverage", [rowid], [], [()], rest)
