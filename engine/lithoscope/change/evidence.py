"""Whether the wall itself looks different where two maps of it differ."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from affine import Affine

from lithoscope.change.registration import seen_again
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.imagery.reducing import box_of, mask_of, reduced

LARGEST_SIDE, CONTEXT_PX = 640, 32
# A pixel has changed if it differs by this many grey levels, and this many times its surroundings.
LEAST_LEVELS, LEAST_RATIO = 9, 4
# The surroundings may have changed too, so they excuse no more than this.
MOST_LEVELS, MOST_EXPOSURE, MOST_CAST = 16, 1.5, 1.12
# Masks are drawn wider than cracks, so only part of a new one can differ.
LEAST_SHARE = 0.15


@dataclass(frozen=True)
class Images:
    earlier: Orthophoto
    later: Orthophoto
    motion: Affine

    def differ(self, shape: shapely.Geometry, boxed: bool = False) -> bool:
        """`shape` is in the later image's pixels. Exposure and colour cast do not count.

        If it is `boxed`, it may hold no more than a line from side to side.
        """
        box = box_of(shape)
        box = box.grown(CONTEXT_PX + min(box.width, box.height) // 6).clipped(self.later.box)
        new = reduced(self.later, box, LARGEST_SIDE).astype(np.float32)
        old = seen_again(self.earlier, self.motion, box, new.shape)
        old, new = (cv2.GaussianBlur(one, (3, 3), 0.7) for one in (old, new))
        seen = np.isfinite(old[..., 0])
        inside = mask_of([shape], box, new.shape)
        around = seen & ~inside
        if not (inside := inside & seen).any() or around.sum() < 50:
            return True
        gains = np.median(new[around] / (old[around] + 1e-3), axis=0) + 1e-3
        cast = (gains / gains.mean()).clip(1 / MOST_CAST, MOST_CAST)
        old = np.nan_to_num(old) * cast * gains.mean().clip(1 / MOST_EXPOSURE, MOST_EXPOSURE)
        # An edge that has moved by a pixel lies between its neighbours' values.
        brush = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        gaps = [
            np.maximum(one - cv2.dilate(other, brush), cv2.erode(other, brush) - one)
            for one, other in ((new, old), (old, new))
        ]
        gap = np.max(cv2.split(np.maximum(*gaps)), axis=0)
        level = np.clip(LEAST_RATIO * np.quantile(gap[around], 0.75), LEAST_LEVELS, MOST_LEVELS)
        least = LEAST_SHARE
        if boxed:
            line = max(inside.any(axis=axis).sum() for axis in (0, 1)) / inside.sum()
            least = min(least, 3 * (gap[around] > level).mean() + line / 2)
        return bool((gap[inside] > level).mean() >= least)
