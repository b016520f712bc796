"""A crack's width from the picture's own profile across it: masks are drawn too wide to tell."""

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

STEP = 0.5
SHOULDER_PX = 3
# Grey levels. A fainter line cannot be told from the wall's texture.
LEAST_CONTRAST = 6
# OpenCV's remap takes fewer than 32,768 rows.
BATCH = 4096


def reach(radius: Floats) -> Floats:
    """How far from the centre line the wall surely begins."""
    return 1.3 * radius + 1.5


def widths(grey: NDArray[np.uint8], x: Floats, y: Floats, angle: Floats, radius: Floats) -> Floats:
    """Full width at half depth in pixels, or NaN where the picture shows no line.

    `angle` is the line's direction, and `radius` the mask's half width.
    """
    found = np.empty(len(x), np.float32)
    levels = grey.astype(np.float32)
    # Lines of like thickness go together, so that a wide one does not lengthen every profile.
    band = np.ceil(np.log2(reach(radius) + SHOULDER_PX))
    for one in np.unique(band):
        alike = np.flatnonzero(band == one)
        for chosen in np.array_split(alike, -(-len(alike) // BATCH)):
            found[chosen] = _widths(levels, x[chosen], y[chosen], angle[chosen], radius[chosen])
    return found


def _widths(levels: Floats, x: Floats, y: Floats, angle: Floats, radius: Floats) -> Floats:
    inner = reach(radius)[:, None]
    steps = int((inner.max() + SHOULDER_PX) / STEP)
    across = np.arange(-steps, steps + 1, dtype=np.float32) * np.float32(STEP)
    columns = x[:, None] - np.sin(angle)[:, None] * across
    rows = y[:, None] + np.cos(angle)[:, None] * across
    profile = cv2.remap(levels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    shoulder = (np.abs(across) > inner) & (np.abs(across) <= inner + SHOULDER_PX)
    walls = np.stack(
        [np.mean(profile, axis=1, where=shoulder & side) for side in (across < 0, across > 0)]
    )
    inside = np.abs(across) <= radius[:, None] + STEP
    darkest = np.where(inside, profile, np.inf).argmin(axis=1)
    lightest = np.where(inside, profile, -np.inf).argmax(axis=1)
    each = np.arange(len(x))
    dark_by = walls.min(axis=0) - profile[each, darkest]
    light_by = profile[each, lightest] - walls.max(axis=0)
    # Cracks are dark, except in dark paint or when filled with salts.
    pale = light_by > 3 * np.maximum(dark_by, 0)
    peak = np.where(pale, lightest, darkest)
    depth = np.where(pale, light_by, dark_by)
    edges = []
    for wall, outward in zip(walls, (-1, 1), strict=True):
        past_half = (profile - ((wall + profile[each, peak]) / 2)[:, None]) * (1 - 2 * pale)[
            :, None
        ]
        distance = (np.arange(len(across)) - peak[:, None]) * outward
        beyond = np.where((past_half >= 0) & (distance > 0), distance, len(across)).min(axis=1)
        outer = (peak + outward * beyond).clip(0, len(across) - 1)
        after, before = past_half[each, outer], past_half[each, (outer - outward) % len(across)]
        edge = beyond - after / np.maximum(after - before, 1e-6)
        edges.append(np.where(beyond < len(across), edge, np.nan))
    return np.where(depth >= LEAST_CONTRAST, (edges[0] + edges[1]) * STEP, np.nan)
