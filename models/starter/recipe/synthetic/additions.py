"""Plants and graffiti."""

import cv2
import numpy as np
from scipy.interpolate import make_interp_spline

from ..fields import Field, blur, field, grow, ramp
from .canvas import Canvas
from .stock import Stock, place

SPRAYS = (
    (20, 20, 22), (20, 20, 22), (25, 25, 30), (190, 30, 35), (30, 60, 170), (235, 235, 235),
    (30, 140, 80), (220, 80, 160), (235, 200, 40), (110, 50, 150), (60, 170, 210),
)  # fmt: skip


def plants(canvas: Canvas, stock: Stock) -> None:
    """One plant, or a clump of one kind like a creeper."""
    rng = canvas.rng
    count = int(canvas.between(1, 14))
    length = canvas.between(45, 230) / count**0.25
    root = rng.uniform(0.15, 0.85, 2) * canvas.size
    kind = [stock.plants[i] for i in rng.integers(len(stock.plants), size=2)]
    tint = field(rng.normal(1, 0.08, 3) * (1, 1, rng.uniform(0.6, 1)) * rng.uniform(0.55, 1.05))
    for _ in range(count):
        centre = rng.normal(root, length * 0.2 * count**0.4)
        rgb, alpha = place(canvas, kind, length * rng.uniform(0.7, 1.2), centre, degrees=60)
        canvas.darken(canvas.cast(alpha, length / 18), rng.uniform(0.4, 0.8))
        canvas.cover(alpha, rgb * tint * rng.uniform(0.8, 1.15))
        canvas.mark("plant", alpha > 0.5, alpha > 0.1)


def graffiti(canvas: Canvas, stock: Stock) -> None:
    for _ in range(1 + canvas.rng.poisson(0.4)):
        centre = canvas.rng.uniform(0.25, 0.75, 2) * canvas.size
        if canvas.chance(0.5):
            _, alpha = place(canvas, stock.tags, canvas.between(110, 380), centre, degrees=15)
        else:
            alpha = _scrawl(canvas, centre)
        before = canvas.rgb.copy()
        if canvas.chance(0.2):
            outline = blur(grow(alpha > 0.5, int(canvas.rng.integers(2, 7))), 0.8)
            _spray(canvas, outline)
            _spray(canvas, alpha)
            alpha = outline
        else:
            _spray(canvas, alpha)
        painted = alpha > 0.4
        visible = painted.any() and np.abs(canvas.rgb - before)[painted].mean() > 18
        canvas.mark("graffiti", grow(painted, 2) & visible, grow(painted, 6))


def _spray(canvas: Canvas, alpha: Field) -> None:
    uneven = np.clip(canvas.rng.uniform(0.75, 1.1) + 0.12 * canvas.noise(20, 0.9), 0, 1)
    canvas.blend(alpha * uneven, canvas.colour_near(SPRAYS, 0.1) * canvas.texture(0.4))


def _scrawl(canvas: Canvas, centre: np.ndarray) -> Field:
    """A row of looping strokes, like a quick signature."""
    rng = canvas.rng
    height = canvas.between(35, 170)
    width = max(2, round(height * canvas.between(0.04, 0.16)))
    letters = int(rng.integers(2, 7))
    ink = np.zeros((canvas.size, canvas.size), np.uint8)
    for letter in range(letters):
        knots = rng.uniform(-0.5, 0.5, (rng.integers(4, 8), 2)) * (0.7 * height, height)
        knots += centre + np.array([(letter - letters / 2) * 0.6 * height, 0])
        curve = make_interp_spline(np.linspace(0, 1, len(knots)), knots, k=rng.choice([1, 2, 3]))
        points = curve(np.linspace(0, 1, 60)).astype(np.int32)
        cv2.polylines(ink, [points], False, 255, width, cv2.LINE_AA)
    return ramp(blur(ink, 0.5 + width * rng.uniform(0.05, 0.25)), 0, 220)
