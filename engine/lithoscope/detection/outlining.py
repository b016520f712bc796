"""Boxes become outlines by the click tool's model, for a detector that gives no masks."""

import threading
from collections.abc import Iterator

import numpy as np
import shapely

from lithoscope import progress
from lithoscope.detection.boxes import Corners, centres
from lithoscope.imagery.layers import Geometries, transformed
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.imagery.reducing import box_of, placing, reduced
from lithoscope.inference.outliner import SIDE, Outliner
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import Indices, runs_of
from lithoscope.outlines.tracing import outline_of
from lithoscope.scanning.workers import Workers, in_order

# Boxes up to this size share a view with all whose centres lie in one square of `SHARED_PX`.
# Both double for each size of box above.
SMALL_BOX_PX, SHARED_PX = 320, 704
CONTEXT_SHARE = 0.1
LEAST_VIEW_PX = 256

# Studying a view takes every core and much memory.
_one_at_a_time = threading.Lock()


def outlined(image: Orthophoto, corners: Corners, workers: Workers) -> Geometries:
    """In (column, row), and empty where the model sees nothing in a box."""
    shapes = np.empty(len(corners), object)
    groups = list(_neighbours(corners))
    progress.say(f"Outlining {len(corners):,} boxes in {len(groups):,} views")
    tasks = ((workers.submit(_outlines_in_view, image, corners[group]), False) for group in groups)
    for done, found in enumerate(in_order(tasks, workers)):
        shapes[groups[done]] = found
        progress.advance((done + 1) / len(groups))
    return shapes


def _neighbours(corners: Corners) -> Iterator[Indices]:
    longest = (corners[:, 2:] - corners[:, :2]).max(axis=1)
    doubled = np.ceil(np.log2(longest.clip(min=SMALL_BOX_PX) / SMALL_BOX_PX))
    column, row = centres(corners).T // (SHARED_PX * 2**doubled)
    view = np.unique(np.stack([doubled, row, column], 1), axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(view, kind="stable")
    yield from filter(len, np.split(order, np.flatnonzero(np.diff(view[order])) + 1))


def _outlines_in_view(image: Orthophoto, corners: Corners) -> list[shapely.Geometry]:
    low, high = corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)
    half = max(LEAST_VIEW_PX, (high - low).max() * (1 + 2 * CONTEXT_SHARE)) / 2
    middle = (low + high) / 2
    view = box_of(shapely.box(*(middle - half), *(middle + half))).clipped(image.box)
    with _one_at_a_time:
        rgb = reduced(image, view, SIDE)
        outliner = Outliner(rgb)
        to_image, whole = placing(view, rgb.shape), Box(0, 0, *rgb.shape[1::-1])
        shapes = []
        for shown in transformed(shapely.box(*corners.T), ~to_image):
            box = box_of(shown).clipped(whole)
            runs = runs_of(outliner.inside(box)[box.within()], box)
            shapes.append(outline_of(runs) if len(runs) else shapely.MultiPolygon())
    return list(transformed(shapes, to_image))
