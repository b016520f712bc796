"""Given one outlined statue, the others like it on the orthophoto."""

import math

import cv2
import numpy as np
import shapely
from affine import Affine

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.layers import Geometries, transformed
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.imagery.reducing import box_of, placing, reduced
from lithoscope.statues.pictures import Pixels, resized
from lithoscope.statues.windows import Floats, gradients

TEMPLATE_SIDE = 40
WINDOW_SIDE = 768
SIZES = (0.85, 1.0, 1.18)
LEAST_LIKENESS = 0.35
# Of the smaller of two boxes.
MOST_OVERLAP = 0.3


def _edges(rgb: Pixels) -> Floats:
    """Directions without their sign, which turns over with the light."""
    maps = gradients(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 0.8, directions=4)
    blurred = cv2.GaussianBlur(np.ascontiguousarray(maps.transpose(1, 2, 0)), (0, 0), 1.3)
    return np.sqrt(np.maximum(blurred, 0))


def propose(image: Orthophoto, example: shapely.Geometry) -> Geometries:
    """Copies of the example's outline, in (column, row) and in reading order."""
    own = box_of(example).clipped(image.box)
    if min(own.width, own.height) < 12:
        raise LithoscopeError(f"The outlined statue is under 12 pixels wide on {image.path.name}.")
    rgb = reduced(image, own, TEMPLATE_SIDE)
    zoom = max(rgb.shape[:2]) / max(own.width, own.height)
    templates = [
        _edges(resized(rgb, (round(rgb.shape[1] * size), round(rgb.shape[0] * size))))
        for size in SIZES
    ]
    windows = image.box.windows(round(WINDOW_SIDE / zoom))
    found = [(math.inf, example)]
    for done, core in enumerate(windows, 1):
        box = core.grown(max(own.width, own.height)).clipped(image.box)
        edges = _edges(reduced(image, box, round(max(box.width, box.height) * zoom)))
        for size, template in zip(SIZES, templates, strict=True):
            if edges.shape[0] < len(template) or edges.shape[1] < template.shape[1]:
                continue
            likeness = cv2.matchTemplate(edges, template, cv2.TM_CCOEFF_NORMED)
            peaks = likeness >= cv2.dilate(likeness, np.ones((9, 9), np.uint8))
            # A blank patch correlates with anything by its rounding errors.
            texture = cv2.blur(edges.sum(axis=2), template.shape[1::-1], anchor=(0, 0))
            peaks &= texture[: len(peaks), : peaks.shape[1]] > template.sum(axis=2).mean() / 3
            for row, column in np.argwhere(peaks & (likeness > LEAST_LIKENESS)).tolist():
                corner = placing(box, edges.shape) @ (column, row)
                move = Affine.translation(*corner) @ Affine.scale(size)
                shape = transformed(example, move @ Affine.translation(-own.left, -own.top))
                found.append((float(likeness[row, column]), shape))
        progress.advance(done / len(windows))
    shapes = _apart(np.array([shape for _, shape in sorted(found, key=lambda one: -one[0])]))[1:]
    left, top = shapely.bounds(shapes).T[:2]
    return shapes[np.lexsort((left, np.round((top - own.top) / own.height)))]


def _apart(shapes: Geometries) -> Geometries:
    """Of those that overlap, the first."""
    boxes = shapely.envelope(shapes)
    tree, areas, kept = shapely.STRtree(boxes), shapely.area(boxes), np.ones(len(boxes), bool)
    for index, box in enumerate(boxes):
        if kept[index]:
            near = tree.query(box)
            near = near[near > index]
            shared = shapely.area(shapely.intersection(box, boxes[near]))
            kept[near[shared > MOST_OVERLAP * np.minimum(areas[near], areas[index])]] = False
    return shapes[kept]
