"""Image arithmetic that the labels and the synthetic damage share."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from lithoscope.datasets.examples import Pixels

Field = NDArray[np.floating]
Mask = NDArray[np.bool_]


def field(values: ArrayLike) -> Field:
    return np.asarray(values, np.float32)


def blur(image: ArrayLike, sigma: float) -> Field:
    return field(cv2.GaussianBlur(field(image), (0, 0), sigma))


def grow(mask: Mask, pixels: int) -> Mask:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * pixels + 1, 2 * pixels + 1))
    return np.asarray(cv2.dilate(mask.astype(np.uint8), disc) > 0)


def shrink(mask: Mask, pixels: int) -> Mask:
    return ~grow(~mask, pixels)


def ramp(values: ArrayLike, low: float, high: float) -> Field:
    """0 up to `low`, rising to 1 at `high`."""
    return field(np.clip((field(values) - float(low)) / float(high - low), 0, 1))


def shift(image: ArrayLike, right: float, down: float) -> Field:
    values = field(image)
    move = field([[1, 0, right], [0, 1, down]])
    return field(cv2.warpAffine(values, move, values.shape[1::-1], borderMode=cv2.BORDER_REPLICATE))


def lab(rgb: Pixels) -> Field:
    return field(cv2.cvtColor(field(rgb) / 255, cv2.COLOR_RGB2Lab))


def line_depth(rgb: Pixels, widest: int = 9) -> Field:
    """How much darker than both of its sides a thin line is, in grey levels."""
    grey = blur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 0.8)
    return field(cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((widest, widest), np.uint8)))


def noise(
    rng: np.random.Generator, size: int, grain: float, roughness: float = 0.55, tall: float = 1
) -> Field:
    """Fractal noise of unit variance: blobs about `grain` pixels wide and `tall` times as high."""
    total = np.zeros((2, 2), np.float32)
    amplitude = 1.0
    while True:
        shape = (2 + int(size / max(grain, 1) / tall), 2 + int(size / max(grain, 1)))
        total = field(cv2.resize(total, shape[::-1], interpolation=cv2.INTER_CUBIC))
        total += amplitude * 3.5 * (rng.random(shape, np.float32) - 0.5)
        if grain < 4:
            break
        grain, amplitude = grain / 2, amplitude * roughness
    total = field(cv2.resize(total, (size, size), interpolation=cv2.INTER_CUBIC))
    mean, deviation = cv2.meanStdDev(total)
    return field((total - float(mean[0, 0])) / float(deviation[0, 0]))
