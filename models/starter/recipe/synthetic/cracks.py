"""Cracks: wandering, stepped along joints, or lifted from a real photo."""

import cv2
import numpy as np
from skimage.graph import route_through_array

from lithoscope.datasets.examples import YES

from ..fields import Field, blur, field, grow, ramp
from .canvas import Canvas
from .stock import Stock

ROUTE_CELLS = 96


def crack(canvas: Canvas, stock: Stock) -> None:
    if canvas.chance(0.4 if canvas.joints is None else 0.15):
        _transfer(canvas, stock)
        return
    rng, size = canvas.rng, canvas.size
    angle = rng.uniform(0, np.pi)
    reach = np.array([np.cos(angle), np.sin(angle)]) * size
    middle = rng.uniform(0.25, 0.75, 2) * size
    path = _path(canvas, middle - reach * 0.7, middle + reach * rng.choice([0.15, 0.7, 0.7]))
    width = canvas.between(0.8, 5 if canvas.joints is None else 8)
    opening = np.zeros((2 * size, 2 * size), np.uint8)
    _stroke(canvas, opening, path, width, tapers=canvas.chance(0.3))
    for _ in range(rng.poisson(0.5)):
        fork = path[rng.integers(len(path))]
        branch = _path(canvas, fork, fork + rng.normal(0, size / 3, 2))
        _stroke(canvas, opening, branch, max(1, width * rng.uniform(0.3, 0.7)), tapers=True)
    alpha = field(cv2.resize(opening, (size, size), interpolation=cv2.INTER_AREA)) / 255
    if canvas.chance(0.5):  # Chips have broken from the lips, most of all in mortar.
        weak = 0 if canvas.joints is None else 0.5 * canvas.joints
        chips = blur(alpha, 1 + width / 2) * np.exp(0.55 * canvas.noise(9, 0.7) + weak)
        alpha = np.maximum(alpha, ramp(chips, 0.6, 0.8))
    before = canvas.rgb.copy()
    canvas.darken(canvas.cast(alpha, 1 + width / 3) * (1 - alpha), rng.uniform(0.85, 1.3))
    canvas.darken(blur(alpha, 1 + width / 2), rng.uniform(0.7, 1.05))
    depth = np.clip(
        rng.uniform(0.5, 0.95) + min(width, 8) / 40 + 0.15 * canvas.noise(24, 0.8), 0.3, 0.95
    )
    if width > 4:  # Light reaches the far side of a wide crack.
        depth *= 1 - rng.uniform(0, 0.6) * (1 - canvas.cast(1 - alpha, width * 0.6))
    canvas.darken(alpha * depth, (0.07, 0.05, 0.04))
    _mark(canvas, alpha, before)


def _mark(canvas: Canvas, alpha: Field, before: Field) -> None:
    """A crack that is lost in the dark is left unknown."""
    opened = alpha > 0.25
    darkening = (before - canvas.rgb)[..., 1] * opened
    visible = blur(darkening, 4) > 14 * blur(opened, 4)
    canvas.mark("crack", grow(opened & visible, 1), grow(opened, 2))


def _path(canvas: Canvas, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Points about two pixels apart; on masonry, mostly the weakest way through the joints."""
    if canvas.joints is not None and canvas.chance(0.8):
        cell = canvas.size / ROUTE_CELLS
        joints = cv2.resize(canvas.joints, (ROUTE_CELLS, ROUTE_CELLS), interpolation=cv2.INTER_AREA)
        joints = blur(joints / (joints.max() + 0.01), 0.5)
        strength = 1 + canvas.between(3, 25) * (1 - joints) ** 2
        if canvas.chance(0.6):  # The bond fails where the mortar meets the brick.
            strength += 1.5 * cv2.erode(joints, np.ones((3, 3), np.uint8))
        strength *= canvas.rng.uniform(0.8, 1.2, strength.shape)
        ends = np.clip(np.array([start, end])[:, ::-1] / cell, 0, ROUTE_CELLS - 1).astype(int)
        route, _ = route_through_array(strength, *ends.tolist())
        corners, jitter = (np.array(route)[:, ::-1] + 0.5) * cell, 0.14
    else:
        corners, jitter = np.array([start, end]), canvas.rng.uniform(0.08, 0.2)
    while len(corners) > 1 and (steps := np.hypot(*np.diff(corners, axis=0).T)).mean() > 2.5:
        offsets = canvas.rng.normal(0, jitter, (len(steps), 2)) * np.minimum(steps, 110)[:, None]
        middles = (corners[1:] + corners[:-1]) / 2 + offsets
        corners = np.insert(corners, np.arange(1, len(corners)), middles, axis=0)
    return corners


def _stroke(
    canvas: Canvas, opening: np.ndarray, path: np.ndarray, width: float, *, tapers: bool
) -> None:
    """The gap between two matching sides that have moved apart, drawn at double size.

    It is wide where the crack runs across the movement, and a hairline where it runs along it.
    """
    rng = canvas.rng
    knots = np.exp(rng.normal(0, 0.25, 2 + len(path) // 14))
    along = np.linspace(0, 1, len(path))
    widths = width * np.interp(along, np.linspace(0, 1, len(knots)), knots)
    if tapers:
        widths *= 1.1 - along
    run = path[-1] - path[0]
    angle = np.arctan2(run[0], -run[1]) + rng.normal(0, 0.5)
    moved = widths[:, None] * np.array([np.cos(angle), np.sin(angle)])
    sides = np.round(np.vstack([2 * path - moved, (2 * path + moved)[::-1]])).astype(np.int32)
    cv2.fillPoly(opening, [sides], 255)
    cv2.polylines(opening, [sides], True, 255, 1 if width < 2 or tapers else 2)


def _transfer(canvas: Canvas, stock: Stock) -> None:
    """Darken the wall as a real crack darkens its own."""
    real = stock.cracks.draw(canvas.rng, canvas.size)
    grey = cv2.cvtColor(real.rgb, cv2.COLOR_RGB2GRAY)
    ratio = np.minimum(field(grey) / (field(cv2.medianBlur(grey, 31)) + 1), 1.15)
    before = canvas.rgb.copy()
    near = blur(grow(real.target[0] != 0, 2), 1.5)
    canvas.darken(near * (1 - ratio ** canvas.rng.uniform(1, 1.8)), 0)
    labelled = real.target[0] == YES
    visible = labelled.any() and np.quantile((before - canvas.rgb)[labelled], 0.75) > 14
    canvas.mark("crack", labelled & visible, real.target[0] != 0)
