"""The denoising, contrast and brightness that a pack asks for."""

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.packs.manifest import Preprocessing

# Far less than a tile's margin, so that no seam shows.
DENOISE_DIAMETER = 5
MID_GREY = 127.5


def preprocess(rgb: NDArray[np.uint8], settings: Preprocessing) -> NDArray[np.uint8]:
    """Nothing adapts to the picture, since each tile would then be treated differently.

    The bilateral filter leaves the edges of a crack where they are.
    """
    if settings.denoise:
        smoothed = cv2.bilateralFilter(rgb, DENOISE_DIAMETER, settings.denoise, DENOISE_DIAMETER)
        rgb = np.asarray(smoothed, np.uint8)
    levels = (np.arange(256) - MID_GREY) * settings.contrast + MID_GREY + settings.brightness
    return np.asarray(cv2.LUT(rgb, levels.round().clip(0, 255).astype(np.uint8)), np.uint8)
