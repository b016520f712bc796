"""Loss of material: fallen render, flaking paint, cavities and real spalls."""

import cv2
import numpy as np

from ..fields import Field, blur, field, grow, ramp
from .canvas import Canvas, edge
from .stock import PAINTS, Stock, place


def fallen_render(canvas: Canvas, stock: Stock) -> None:
    """Render the wall, and leave holes through which it shows."""
    rng = canvas.rng
    holes = canvas.patches(rng.uniform(0.06, 0.45), canvas.between(70, 260), rng.uniform(0.4, 0.58))
    if canvas.joints is not None and canvas.chance(0.6):
        canvas.blend(np.full_like(holes, rng.uniform(0, 0.3)), (170, 160, 145))  # Mortar dust.
        holes -= blur(canvas.joints, 2) * rng.uniform(0, 0.3)
    if canvas.chance(0.5):  # The rough coat shows around the hole.
        coat = canvas.colour_near(((160, 150, 135), (150, 130, 100), (135, 132, 128)), 0.02)
        rough = canvas.emboss(canvas.noise(8, 0.8) * 0.12) + canvas.noise(40) * 0.05
        inner = holes - rng.uniform(0.1, 0.7) + 0.2 * canvas.noise(50)
        _coat(canvas, edge(inner), coat * rough[..., None], canvas.between(1, 4))
    _coat(canvas, hole := edge(holes), stock.render(canvas), canvas.between(1, 6))
    _mark(canvas, hole)
    canvas.joints = None


def flaking_paint(canvas: Canvas, stock: Stock) -> None:
    rng = canvas.rng
    tall = rng.choice([1, 1, 1, 0.3, 4])
    flakes = canvas.patches(rng.uniform(0.06, 0.42), canvas.between(18, 130), 0.62, tall)
    flakes += canvas.noise(150) * 0.45
    paint = canvas.colour_near(PAINTS, 0.04)
    if np.abs(paint - cv2.mean(canvas.rgb)[:3]).max() < 30:
        paint = paint * 0.6 if paint.mean() > 170 else paint + 60
    coat = stock.render(canvas)
    coat *= paint / field(cv2.mean(coat)[:3]) * canvas.texture(rng.uniform(0.15, 0.6))
    _coat(canvas, hole := edge(flakes), coat, canvas.between(0.7, 2.2))
    _mark(canvas, hole)


def cavity(canvas: Canvas, stock: Stock) -> None:
    """The face has broken away, leaving a rough hollow in fresher material."""
    rng = canvas.rng
    hollows = canvas.patches(rng.uniform(0.04, 0.25), canvas.between(40, 150), 0.48)
    if canvas.joints is not None and canvas.chance(0.7):
        hollows -= 2.5 * blur(canvas.joints, 1.5)
    hole = edge(hollows)
    if hole.sum() < 60:
        return
    colour = field(cv2.mean(canvas.rgb, (hole > 0.5).astype(np.uint8))[:3])
    fresh = colour.mean() + (colour - colour.mean()) * rng.uniform(0.9, 1.6)
    rough = canvas.emboss(canvas.noise(canvas.between(12, 40), 0.62) * rng.uniform(0.25, 0.7))
    rough += 0.06 * canvas.noise(20, 0.9)
    canvas.cover(hole, fresh * rng.uniform(0.8, 1.35) * rough[..., None])
    _rim(canvas, hole, canvas.between(2.5, 10))
    _mark(canvas, hole)


def real_spall(canvas: Canvas, stock: Stock) -> None:
    centre = canvas.rng.uniform(0.2, 0.8, 2) * canvas.size
    rgb, alpha = place(canvas, stock.spalls, canvas.between(50, 280), centre, degrees=40)
    hole = ramp(blur(alpha, 1.5), 0.55, 0.9)
    own = field(cv2.mean(rgb, (hole > 0.5).astype(np.uint8))[:3]) + 1
    canvas.cover(hole, rgb * (field(cv2.mean(canvas.rgb)[:3]) / own) ** canvas.rng.uniform(0.3, 1))
    _rim(canvas, hole, canvas.between(1, 4))
    _mark(canvas, hole)


def _coat(canvas: Canvas, hole: Field, colour: Field, thickness: float) -> None:
    canvas.cover(1 - hole, colour)
    _rim(canvas, hole, thickness)


def _rim(canvas: Canvas, hole: Field, depth: float) -> None:
    """Shadow under the upper lip, and light on the lower one."""
    unevenness = np.clip(0.8 + 0.3 * canvas.noise(30), 0, 1)
    canvas.darken(hole * canvas.cast(1 - hole, depth) * unevenness, canvas.rng.uniform(0.2, 0.7))
    canvas.darken((1 - hole) * canvas.cast(hole, 1 + depth / 3), canvas.rng.uniform(1, 1.25))


def _mark(canvas: Canvas, hole: Field) -> None:
    canvas.mark("loss", hole > 0.5, grow(hole > 0.5, 1))
