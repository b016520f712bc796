"""Two surveys of one surface, compared."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from affine import Affine

from lithoscope import progress
from lithoscope.change import registration
from lithoscope.change.evidence import Images
from lithoscope.change.matching import Fate, Judge, Side
from lithoscope.change.methods import differences
from lithoscope.change.registration import Registration
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.grid import Grid
from lithoscope.imagery.layers import Layer, transformed
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.storage import checksum
from lithoscope.survey.defects import BOX, OUTLINE, Defect, multipolygons
from lithoscope.survey.reading import Survey, image_of

# No outline is surer than this many pixels of the coarser image.
LEAST_LEVEL = 1.5
MEASURES = (
    "delta_m2",
    "delta_percent",
    "delta_length_m",
    "delta_width_mm",
    "area_m2",
    "length_m",
    "area_px",
    "delta_px",
)


@dataclass(frozen=True)
class Comparison:
    """`rows` and `shapes` are the layer `change`. `level` is that of detection, in pixels."""

    rows: list[dict[str, Any]]
    shapes: list[shapely.Geometry]
    registration: Registration
    level: float
    checked_on_images: bool


def compare_surveys(before: Survey, after: Survey) -> Comparison:
    old, new = ([_in_pixels(one, s.grid) for one in s.counted] for s in (before, after))
    with ExitStack() as stack:
        earlier, later = (_image(survey, stack) for survey in (before, after))
        fit = _register(before, after, old, new, earlier, later)
        progress.advance(0.3)
        zoom = abs(fit.motion.determinant) ** 0.5
        level = LEAST_LEVEL * max(1, zoom) + 2 * fit.residual
        images = Images(earlier, later, fit.motion) if earlier and later else None
        judge = Judge(level, not _same_run(before, after), images.differ if images else None)
        old = [_moved(one, fit.motion, zoom) for one in old]

        def common(key: str | None) -> shapely.Geometry:
            first = transformed(before.grid.to_pixels(before.seen(key)), fit.motion)
            return first.intersection(after.grid.to_pixels(after.seen(key)))

        if not common(None).area:
            raise LithoscopeError(
                f"{before.path} and {after.path} have no ground in common. Check that they show "
                "one surface, in one coordinate system."
            )
        keys, fates = list(dict.fromkeys(one.key for one in (*old, *new))), list[Fate]()
        for done, key in enumerate(keys, 1):
            then, now = ([one for one in defects if one.key == key] for defects in (old, new))
            fates += judge.fates(key, then, now, common(key))
            progress.advance(0.3 + 0.7 * done / len(keys))
    shapes = [f.before.shape if f.after.shape.is_empty else f.after.shape for f in fates]
    rows = [_row(fate, after.grid) for fate in fates]
    return Comparison(rows, after.grid.to_map(multipolygons(shapes)), fit, level, bool(images))


def first_sight(survey: Survey) -> list[dict[str, Any]]:
    """The rows of a comparison in which every defect is new."""
    nothing, defects = Side.of([]), (_in_pixels(one, survey.grid) for one in survey.counted)
    return [_row(Fate("new", one.key, nothing, Side.of([one])), survey.grid) for one in defects]


def _same_run(before: Survey, after: Survey) -> bool:
    same_image = before.runs[-1].image_sha256 == after.runs[-1].image_sha256
    return same_image and not differences(before, after)


def _image(survey: Survey, stack: ExitStack) -> Orthophoto | None:
    """Last year's file may have been replaced by this year's, under the same name."""
    run = survey.runs[-1]
    if run.image.is_file() and checksum(run.image) == run.image_sha256:
        return stack.enter_context(image_of(run))
    return None


def _in_pixels(defect: Defect, grid: Grid) -> Defect:
    return replace(defect, shape=grid.to_pixels(defect.shape), lines=grid.to_pixels(defect.lines))


def _moved(defect: Defect, motion: Affine, zoom: float) -> Defect:
    width = defect.measures.width_px
    return replace(
        defect,
        shape=transformed(defect.shape, motion),
        lines=transformed(defect.lines, motion),
        measures=defect.measures._replace(width_px=width and width * zoom),
    )


def _register(
    before: Survey,
    after: Survey,
    old: Sequence[Defect],
    new: Sequence[Defect],
    earlier: Orthophoto | None,
    later: Orthophoto | None,
) -> Registration:
    corners = np.array([[0, 0], [before.grid.width, 0], [0, before.grid.height]], float)
    marks = Layer(before.path, before.grid.to_map(shapely.points(corners)), {}, before.grid.crs)
    origin, *ends = shapely.get_coordinates(after.grid.to_pixels(marks.in_crs(after.grid.crs)))
    (a, d), (b, e) = (np.array(ends) - origin) / corners[1:].sum(axis=1, keepdims=True)
    by_map = Affine(a, b, origin[0], d, e, origin[1])
    shapes = [np.array([one.shape for one in defects], object) for defects in (old, new)]
    as_mapped = registration.overlap(shapes[0], shapes[1], by_map)
    if earlier and later:
        fit = registration.on_images(earlier, later, by_map)
        if fit and registration.overlap(shapes[0], shapes[1], fit.motion) >= 0.8 * as_mapped:
            return fit
    fit = registration.on_defects(shapes[0], shapes[1], by_map)
    if fit and registration.overlap(shapes[0], shapes[1], fit.motion) > as_mapped:
        return fit
    return Registration(by_map, 0, "coordinates")


def _longer_side(box: shapely.Geometry) -> float:
    """A crack in a box is at least this long."""
    left, top, right, bottom = box.bounds
    return 0.0 if box.is_empty else max(right - left, bottom - top)


def _row(fate: Fate, grid: Grid) -> dict[str, Any]:
    """A change under the level of detection is 0, and one that was not seen is null."""
    before, after = fate.before, fate.after
    pixel = (grid.pixel_size_mm or np.nan) / 1000
    counted = {"not_seen": np.nan, "unchanged": 0}.get(fate.change, 1)
    area = counted * (after.shape.area - before.shape.area)
    lengths = [
        _longer_side(one.shape) if fate.boxed else one.lines.length for one in (before, after)
    ]
    length, lined = lengths[1] - lengths[0], any(lengths)
    figures = {
        "delta_m2": area * pixel**2,
        "delta_percent": 100 * area / (before.shape.area or np.nan),
        "delta_length_m": counted * length * pixel if lined else np.nan,
        "delta_width_mm": counted
        * ((after.width or np.nan) - (before.width or np.nan))
        * 1000
        * pixel,
        "area_before_m2": before.shape.area * pixel**2,
        "area_m2": after.shape.area * pixel**2,
        "length_m": lengths[1] * pixel if lined else np.nan,
        "area_px": after.shape.area,
        "delta_px": area,
    }
    return {
        "class": fate.key,
        "change": fate.change,
        "drawn_as": BOX if fate.boxed else OUTLINE,
        **{
            name: float(value) + 0.0 if np.isfinite(value) else None
            for name, value in figures.items()
        },
        "ids_before": " ".join(one.id for one in before.defects) or None,
        "ids_after": " ".join(one.id for one in after.defects) or None,
    }
