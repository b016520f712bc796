"""Shapes become measured defects, whether a model traced them or a person drew them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from affine import Affine
from rasterio.features import rasterize

from lithoscope.cracks.measures import RESOLUTION_PX, measure_cracks
from lithoscope.cracks.skeleton import HALO, NO_POINTS, Points, skeleton_points
from lithoscope.imagery.grid import Grid, middles
from lithoscope.imagery.layers import Geometries
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import Indices
from lithoscope.survey.defects import Defect, Measures, multipolygons

WINDOW_PX = 1024
# Keeps a sliver's pixels joined, and adds none to a shape that follows pixels.
SLIVER_PX = 0.49


def measured(
    grid: Grid,
    key: str,
    shapes: Geometries,
    confidences: Sequence[float | None],
    skeleton: tuple[Points, Indices] | None = None,
) -> list[Defect]:
    """`shapes` are in (column, row). `skeleton` is a linear class's points and each one's shape."""
    area_px, area_m2 = grid.areas(shapes)
    lines: Any = [None] * len(shapes)
    metric: Any = np.full((4, len(shapes)), np.nan)
    pixels: Any = metric[:3]
    if skeleton is not None:
        cracks = measure_cracks(*skeleton, grid.scale.at(middles(shapes)))
        metre = 1 if grid.scale.known else np.nan
        widths_mm = (1000 * metre * width for width in (cracks.width, cracks.max_width))
        metric = (metre * cracks.length, *widths_mm, cracks.orientation_deg)
        pixels = (cracks.length_px, cracks.width_px, cracks.max_width_px)
        lines = grid.to_map(cracks.lines)
    table = np.stack([area_m2, *metric, area_px, *pixels], axis=1)
    rows = np.where(np.isnan(table), None, table).tolist()  # type: ignore[call-overload]
    # A crack whose profile shows no width at all is finer than the image, too.
    faint = [None] * len(shapes) if skeleton is None else (~(pixels[1] >= RESOLUTION_PX)).tolist()
    return [
        Defect(key, shape, Measures._make((*row, below)), line, confidence)
        for shape, row, below, line, confidence in zip(
            grid.to_map(shapes), rows, faint, lines, confidences, strict=True
        )
    ]


def measure_shape(
    grid: Grid, image: Orthophoto | None, key: str, shape: shapely.Geometry, linear: bool
) -> Defect:
    """Measure any polygon in map coordinates. Without the image, a crack gets no width."""
    outlines = multipolygons([grid.to_pixels(shape)])
    skeleton = None
    if linear and not outlines[0].is_empty:
        points = _skeleton(outlines[0], image)
        skeleton = points, np.zeros(len(points), np.intp)
    (defect,) = measured(grid, key, outlines, [None], skeleton)
    return replace(defect, shape=multipolygons([shape])[0])


def remeasured(grid: Grid, image: Orthophoto | None, defect: Defect, linear: bool) -> Defect:
    """The defect with the measures of its present shape. Without the image, widths are kept."""
    linear = linear and not defect.boxed
    fresh = measure_shape(grid, image, defect.key, defect.shape, linear)
    measures = fresh.measures
    if image is None and linear:
        widths = ("width_mm", "max_width_mm", "width_px", "max_width_px", "below_resolution")
        measures = measures._replace(**{name: getattr(defect.measures, name) for name in widths})
    return replace(defect, measures=measures, lines=fresh.lines)


def _skeleton(outline: shapely.Geometry, image: Orthophoto | None) -> Points:
    outline = outline.buffer(SLIVER_PX, join_style="mitre", mitre_limit=1.5)
    shapely.prepare(outline)
    west, north, east, south = outline.bounds
    bounds = Box(max(0, int(west)), max(0, int(north)), math.ceil(east), math.ceil(south))
    found = [NO_POINTS]
    for core in bounds.windows(WINDOW_PX):
        if outline.intersects(shapely.box(*core)):
            box = core.grown(HALO)
            place = Affine.translation(box.left, box.top)
            mask = rasterize([outline], (box.height, box.width), transform=place) > 0
            found.append(skeleton_points(mask, _grey(image, box), box, core))
    points = np.concatenate(found)
    return points[np.argsort(points["key"])]


def _grey(image: Orthophoto | None, box: Box) -> Any:
    inside = box.clipped(image.box) if image else box
    pixels = image.read(inside) if image and inside.width and inside.height else None
    if pixels is None:
        return np.zeros((box.height, box.width), np.uint8)
    rows, columns = inside.within(box)
    beyond = ((rows.start, box.height - rows.stop), (columns.start, box.width - columns.stop))
    return np.pad(pixels.grey, beyond, mode="edge")
