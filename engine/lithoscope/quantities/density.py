"""The cells of the damage-density heat map."""

import math

import numpy as np
import shapely

from lithoscope.imagery.layers import Geometries

CELLS = 900


def cells_over(seen: shapely.Geometry) -> Geometries:
    """Squares of a round size."""
    west, south, east, north = seen.bounds
    side = round_length(math.sqrt((east - west) * (north - south) / CELLS) * 1.5)
    xs = west + side * np.arange(math.ceil((east - west) / side - 1e-6) + 1)
    ys = north - side * np.arange(math.ceil((north - south) / side - 1e-6) + 1)
    return shapely.box(xs[:-1], ys[1:, None], xs[1:], ys[:-1, None]).ravel()


def round_length(most: float) -> float:
    """The greatest 1, 2 or 5 times a power of ten that is no more than `most`."""
    decade = 10.0 ** math.floor(math.log10(most))
    return max(step * decade for step in (1, 2, 5) if step * decade <= most * (1 + 1e-9))
