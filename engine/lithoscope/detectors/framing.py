"""How far to reduce the pictures and how large to cut the crops, from the sizes of the boxes."""

from dataclasses import dataclass

import numpy as np

from lithoscope.detectors.pictures import Corners
from lithoscope.packs.manifest import REDUCTIONS, STRIDE

# In the network's own pixels.
LARGE_OBJECT = 200
SMALL_OBJECT = 12
LEAST_CROP, USUAL_CROP, LARGEST_CROP = 128, 192, 320
MARGINS = (48, 192)


@dataclass(frozen=True)
class Framing:
    """`margin` is the tiles' margin, so that most objects lie whole in some tile."""

    reduction: int
    crop: int
    margin: int


def framing_for(corners: Corners, picture_side: float, reduction: int | None = None) -> Framing:
    """Reduce until the large objects fit a crop, but not so far that the small ones vanish."""
    sides = corners[:, 2:] - corners[:, :2]
    large = float(np.quantile(sides.max(axis=1), 0.75))
    small = float(np.quantile(sides.prod(axis=1), 0.1)) ** 0.5
    if reduction is None:
        allowed = [r for r in REDUCTIONS if r == 1 or small >= r * SMALL_OBJECT]
        reduction = next((r for r in allowed if large <= r * LARGE_OBJECT), allowed[-1])
    crop = min(max(2 * large / reduction, USUAL_CROP), picture_side / reduction)
    crop = STRIDE * round(min(max(crop, LEAST_CROP), LARGEST_CROP) / STRIDE)
    return Framing(reduction, crop, round(min(max(large / 2, MARGINS[0]), MARGINS[1])))
