"""A mask on a cutout of an orthophoto, as polygons on the map."""

import numpy as np
import shapely
from numpy.typing import NDArray

from lithoscope.imagery.cutouts import Cutout
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import components, runs_of
from lithoscope.outlines.tracing import trace


def outline_on_map(cutout: Cutout, mask: NDArray[np.bool_]) -> shapely.MultiPolygon:
    runs = runs_of(mask & cutout.valid, Box(0, 0, *mask.shape[::-1]))
    if not len(runs):
        return shapely.MultiPolygon()
    _, piece = components(runs)
    corner, limit = cutout.box[:2], cutout.box[2:]
    shapes = shapely.transform(
        trace(runs, piece * 0, piece), lambda xy: np.minimum(xy * cutout.step + corner, limit)
    )
    return cutout.grid.to_map(shapes)[0]
