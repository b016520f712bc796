"""What is mistaken for damage and is none: shadows, deep joints, cables, repairs and paint."""

import cv2
import numpy as np

from lithoscope.datasets.examples import YES

from ..fields import Field, blur, field, ramp, shift
from .canvas import Canvas
from .stock import PAINTS, Stock, place

FITTINGS = (
    (22, 22, 24),
    (30, 28, 28),
    (60, 60, 62),
    (200, 200, 198),
    (120, 122, 125),
    (90, 60, 45),
)


def raking_sun(canvas: Canvas, stock: Stock) -> None:
    """Every brick throws a hard shadow into the joint beside it."""
    if canvas.joints is None or not canvas.joints_sure:
        return
    rng = canvas.rng
    depth = canvas.joints * np.clip(1 + rng.uniform(0.03, 0.22) * canvas.noise(60, 0.7), 0.2, 2)
    reach = canvas.between(2, 11)
    right, down = canvas.shadow_direction
    shade = np.zeros_like(depth)
    for part in (0.25, 0.5, 0.75, 1):
        above = shift(depth, right * reach * part, down * reach * part)
        shade = np.maximum(shade, depth - above - 0.6 * part)
    canvas.rgb *= rng.uniform(1, 1.25)
    canvas.darken(blur(ramp(shade, 0.05, 0.25), 0.6), _shade_colour(canvas, 0.1, 0.5))


def deep_joints(canvas: Canvas, stock: Stock) -> None:
    if canvas.joints is not None and canvas.joints_sure:
        uneven = np.clip(0.9 + 0.1 * canvas.noise(40, 0.8), 0, 1)
        canvas.darken(ramp(canvas.joints, 0.3, 0.9) * uneven, canvas.rng.uniform(0.15, 0.6))


def cable(canvas: Canvas, stock: Stock) -> None:
    """Wires and pipes: smooth, of one width, and standing off the wall."""
    rng, size = canvas.rng, canvas.size
    width = round(canvas.between(1, 6) if canvas.chance(0.7) else canvas.between(8, 40))
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(0, 0.04)
    along = np.linspace(-1, 1, 50)[:, None]
    direction = np.array([np.cos(angle), np.sin(angle)])
    sag = rng.normal(0, 0.3) * along**2 + rng.normal(0, 0.012) * np.sin(along * rng.uniform(3, 9))
    across = direction[::-1] * (1, -1)
    points = (rng.uniform(0.2, 0.8, 2) + along * direction + sag * (width < 8) * across) * size
    ink = np.zeros((size, size), np.uint8)
    for strand in range(rng.choice([1, 1, 2, 3])):
        line = points + across * strand * (width + canvas.between(2, 25))
        cv2.polylines(ink, [(line * 8).astype(np.int32)], False, 255, width, cv2.LINE_AA, 3)
    alpha = field(ink) / 255
    shadow = canvas.cast(alpha, canvas.between(1, 10) + width / 3)
    canvas.darken(shadow, _shade_colour(canvas, 0.3, 0.8))
    if canvas.chance(0.85):  # Otherwise only its shadow is in view.
        roundness = canvas.emboss(blur(alpha, 0.5 + width / 4) * (0.3 + width / 4))
        canvas.cover(alpha, canvas.colour_near(FITTINGS, 0.02) * roundness[..., None])


def cast_shadow(canvas: Canvas, stock: Stock) -> None:
    """Of eaves, a sill or a tree."""
    if canvas.chance(0.25):
        centre = canvas.rng.uniform(0, canvas.size, 2)
        shape = place(canvas, stock.plants, canvas.between(150, 500), centre)[1]
    else:
        shape = _panel(canvas)
    canvas.darken(blur(shape, canvas.between(0.6, 5)), _shade_colour(canvas, 0.3, 0.7))


def weathering(canvas: Canvas, stock: Stock) -> None:
    """The uneven tone of any old wall, too faint and soft to be a stain."""
    cloud = canvas.noise(canvas.between(50, 260), 0.55, canvas.rng.choice([1, 1, 4]))
    canvas.rgb *= 1 + canvas.between(0.02, 0.06) * cloud[..., None]


def daylight(canvas: Canvas, stock: Stock) -> None:
    """The wall scans are flat and dim beside a photo taken outdoors."""
    mean = field(cv2.mean(canvas.rgb)[:3])
    gain = min(canvas.rng.uniform(100, 160) / (mean.mean() + 1), 2.2)
    canvas.rgb = field(
        np.clip(gain * (mean + (canvas.rgb - mean) * canvas.between(0.8, 1.1)), 0, 255)
    )


def repair(canvas: Canvas, stock: Stock) -> None:
    """Another sound surface let in, so that the edge of a paste says nothing by itself."""
    if canvas.chance(0.3):
        alpha = blur(canvas.patches(0.25, 200, 0.3) > 0, 1.5)
        if not (canvas.target == YES).any():
            canvas.cover(alpha, canvas.rgb[::-1, ::-1] * canvas.rng.uniform(0.94, 1.06))
        return
    alpha = _panel(canvas)
    if canvas.chance(0.6):
        canvas.darken(canvas.cast(alpha, canvas.between(1, 8)), _shade_colour(canvas, 0.15, 0.6))
    other = field(stock.other.draw(canvas.rng, canvas.size).rgb)
    canvas.cover(alpha, stock.render(canvas) if canvas.chance(0.6) else other)
    if canvas.joints is not None:
        canvas.joints = canvas.joints * (1 - alpha)


def paint(canvas: Canvas, stock: Stock) -> None:
    """An even coat, white and green included, on the whole wall or up to a straight line."""
    alpha = _panel(canvas) if canvas.chance(0.4) else np.ones_like(canvas.rgb[..., 0])
    colour = canvas.colour_near((*PAINTS, (60, 110, 80), (150, 185, 140)))
    canvas.blend(alpha, colour * canvas.texture(canvas.rng.uniform(0.5, 1)))


def _panel(canvas: Canvas) -> Field:
    """A rectangle that is often larger than the view."""
    rng, size = canvas.rng, canvas.size
    sides = [size * canvas.between(0.2, 3), size * canvas.between(0.15, 0.9)]
    angle = rng.choice([0, 0, 90, rng.uniform(0, 180)]) + rng.normal(0, 2)
    corners = cv2.boxPoints((rng.uniform(0, size, 2).tolist(), sides, float(angle)))
    ink = np.zeros((size, size), np.uint8)
    cv2.fillConvexPoly(ink, corners.astype(np.int32), 255, cv2.LINE_AA)
    return field(ink) / 255


def _shade_colour(canvas: Canvas, darkest: float, lightest: float) -> Field:
    """Shade is lit by the sky, so it is a little blue."""
    blue = canvas.rng.uniform(0, 0.15)
    return field([1 - blue, 1, 1 + blue]) * canvas.rng.uniform(darkest, lightest)
