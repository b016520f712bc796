"""Paints over nodata, so that a network sees no edge where the picture stops."""

import cv2
import numpy as np
from numpy.typing import NDArray

# Resampling and JPEG smear the nodata colour this far into the picture.
FRINGE_PX = 2
LOSSY_FRINGE_PX = 4


def fill_gaps(rgb: NDArray[np.uint8], valid: NDArray[np.bool_], fringe: int) -> NDArray[np.uint8]:
    """Mirror the picture into its gaps, and over the fringe of those larger than a speck."""
    gaps = (~valid).view(np.uint8)
    large = cv2.morphologyEx(gaps, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    repaint = gaps | cv2.dilate(large, np.ones((2 * fringe + 1,) * 2, np.uint8))
    if repaint.all():
        repaint = gaps
    _, labels = cv2.distanceTransformWithLabels(
        repaint, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    height, width = valid.shape
    targets = np.flatnonzero(repaint)
    # Labels count the pixels that stay, in reading order.
    nearest = np.flatnonzero(repaint == 0)[labels.ravel()[targets] - 1]
    rows = (2 * (nearest // width) - targets // width).clip(0, height - 1)
    columns = (2 * (nearest % width) - targets % width).clip(0, width - 1)
    mirrored = rows * width + columns
    filled = rgb.reshape(-1, 3).copy()
    filled[targets] = filled[np.where(repaint.ravel()[mirrored], nearest, mirrored)]
    return filled.reshape(rgb.shape)
