"""Changes of light and of camera, which leave a crop's labels true."""

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.datasets.examples import Pixels, log_uniform

Picture = NDArray[np.float32]

# What growth, damp, salts and bared masonry multiply a wall's colour by.
STAINS = ((0.6, 0.85, 0.35), (0.5, 0.48, 0.45), (1.5, 1.5, 1.55), (0.9, 0.65, 0.5))


def relight(rgb: Pixels, rng: np.random.Generator, strength: float = 1.0) -> Pixels:
    """Cast shadows, exposure, white balance, contrast, saturation, focus, noise and JPEG.

    Hue is hardly touched, because green is much of what tells growth from a stain.
    """
    picture = rgb.astype(np.float32) / np.float32(255)
    if rng.random() < 0.2 * strength:
        picture *= _shadow(rgb.shape[0], rng)
    saturation = 1 + strength * rng.uniform(-0.35, 0.3)
    colour = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    warmth = rng.uniform(-0.1, 0.1) * np.array([1, 0, -1]) + rng.uniform(-0.025, 0.025, 3)
    colour *= np.exp(strength * (rng.uniform(-0.35, 0.3) + warmth))[:, None]
    contrast = np.exp(strength * rng.uniform(-0.35, 0.4))
    offset = (1 - contrast) * picture[::8, ::8].mean() * colour.sum(axis=1)
    picture = np.asarray(cv2.transform(picture, np.column_stack([contrast * colour, offset])))
    if (chance := rng.random()) < 0.35 * strength:
        blurred = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 1.3))
        share = 1.0 if chance < 0.2 * strength else -rng.uniform(0.3, 1.2)  # Negative sharpens.
        picture = np.asarray(cv2.addWeighted(picture, 1 - share, blurred, share, 0))
    if rng.random() < 0.2 * strength:
        grain = rng.standard_normal((*rgb.shape[:2], 1), np.float32)
        picture += grain * np.float32(rng.uniform(0.005, 0.03))
    result = (np.clip(picture, 0, 1) * 255 + 0.5).astype(np.uint8)
    if rng.random() < 0.2 * strength:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 90))]
        decoded = cv2.imdecode(cv2.imencode(".jpg", result, quality)[1], cv2.IMREAD_COLOR)
        result = np.asarray(decoded, np.uint8)
    return result


def _shadow(size: int, rng: np.random.Generator) -> Picture:
    """The light left beside a shadow with straight edges: dimmer, and bluer from the sky."""
    shade = np.zeros((size, size), np.float32)
    corners = rng.uniform(-0.7 * size, 1.7 * size, (rng.integers(3, 6), 2)).astype(np.int32)
    cv2.fillPoly(shade, [cv2.convexHull(corners)], (1,))
    soft = cv2.blur(shade, (round(log_uniform(rng, 2, 30)),) * 2)
    lost = rng.uniform(0.25, 0.65) * np.array([1.05, 1, 0.9])
    return np.asarray(1 - soft[..., None] * lost.astype(np.float32), np.float32)


def disguise(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    """The crop under stains and scribbles of any colour. No label holds for it any more.

    A site shows few kinds of damage. These stir the others, so that a pack can be held to them.
    """
    size = rgb.shape[0]
    picture = rgb.astype(np.float32)
    if rng.random() < 0.5:
        flat = cv2.blur(picture, (size // 4,) * 2).mean(axis=2, keepdims=True)
        picture += (flat * rng.uniform(0.8, 1.4) - picture) * np.float32(rng.uniform(0.6, 0.95))
    for _ in range(rng.integers(1, 3)):
        blotches = sum(_noise(rng, size, cells) / cells**0.7 for cells in (3, 7, 20, 70))
        cover = np.clip((blotches - rng.uniform(0, 0.4)) * log_uniform(rng, 3, 60), 0, 1)
        tint = rng.choice(STAINS) * rng.uniform(0.8, 1.2, 3)
        grain = 1 + rng.uniform(0, 0.35) * _noise(rng, size, rng.integers(20, 128))
        under = picture if rng.random() < 0.5 else np.rot90(rgb)
        picture += ((under * tint * grain - picture) * cover).astype(np.float32)
    result = np.clip(picture, 0, 255).astype(np.uint8)
    for _ in range(rng.poisson(1.2)):
        knots = rng.uniform(0, size, (rng.integers(3, 9), 2))
        line = cv2.resize(knots, (2, 100), interpolation=cv2.INTER_CUBIC)
        line += rng.normal(0, rng.choice([0, 1.5]), line.shape)
        colour = (rng.uniform(0, 255, 3) * rng.choice([0.2, 1])).tolist()
        width = round(log_uniform(rng, 1, 9))
        cv2.polylines(result, [line.astype(np.int32)], False, colour, width, cv2.LINE_AA)
    return result


def _noise(rng: np.random.Generator, size: int, cells: int | np.integer) -> Picture:
    coarse = rng.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC))[..., None]
