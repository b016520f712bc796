"""What lies on or soaks into a wall: algae, moss, lichen, mould, damp and salts."""

import cv2
import numpy as np

from ..fields import Field, blur, field, grow, ramp
from .canvas import Canvas, edge
from .stock import Stock

ALGAE = ((95, 110, 50), (70, 88, 42), (120, 125, 62), (55, 68, 38), (100, 118, 78), (105, 100, 45))
MOSSES = ((75, 95, 25), (95, 108, 30), (50, 68, 22), (105, 100, 35), (72, 72, 30))
LICHENS = ((185, 192, 170), (200, 165, 55), (165, 178, 135), (205, 205, 190), (175, 170, 80))


def algae(canvas: Canvas, stock: Stock) -> None:
    rng, before = canvas.rng, canvas.rgb.copy()
    spread = _spread(canvas, rng.uniform(0.15, 0.9)) + canvas.noise(8, 0.9) * rng.uniform(0.1, 0.5)
    alpha = ramp(spread, -0.4, rng.uniform(0.2, 1))
    if canvas.chance(0.4):
        film = field(stock.algae.draw(rng, canvas.size).rgb) * rng.uniform(0.6, 1.2)
    else:
        mix = ramp(canvas.noise(40, 0.75), -1.5, 1.5)[..., None]
        film = mix * canvas.colour_near(ALGAE, 0.04) + (1 - mix) * canvas.colour_near(ALGAE, 0.04)
    exposure = float(np.clip(before.mean() / 110, 0.5, 1.3))
    canvas.blend(alpha * rng.uniform(0.5, 0.95), film * exposure * canvas.texture(0.9))
    canvas.mark_film("biological", alpha, before)
    canvas.mark("moisture", alpha > 1, alpha > 0.3)


def moss(canvas: Canvas, stock: Stock) -> None:
    rng = canvas.rng
    cushions = canvas.patches(canvas.between(0.04, 0.4), canvas.between(14, 90), 0.7)
    cushions += 0.5 * canvas.noise(140)
    if canvas.joints is not None:
        cushions += (blur(canvas.joints, 2.5) - 0.3) * rng.uniform(0.5, 3.5)
    fuzz = canvas.noise(5, 1)
    alpha = ramp(cushions + 0.25 * fuzz, -0.15, 0.25)
    mix = ramp(canvas.noise(25, 0.7), -1.5, 1.5)[..., None]
    colour = mix * canvas.colour_near(MOSSES) + (1 - mix) * canvas.colour_near(MOSSES)
    light = canvas.emboss(blur(alpha, 3) * 1.5 + fuzz * rng.uniform(0.08, 0.22))
    canvas.darken(canvas.cast(alpha, 2), 0.65)
    canvas.cover(alpha, colour * light[..., None])
    dense = blur(alpha, 1.5)
    canvas.mark("biological", dense > 0.5, dense > 0.15)


def lichen(canvas: Canvas, stock: Stock) -> None:
    rng, before = canvas.rng, canvas.rgb.copy()
    discs = np.zeros((canvas.size, canvas.size), np.uint8)
    radius, colony = canvas.between(4, 20), rng.uniform(0, canvas.size, 2)
    for _ in range(int(canvas.between(100, 600) / radius)):
        centre = rng.normal(colony, canvas.size / 3).astype(int).tolist()
        cv2.circle(discs, centre, round(radius * canvas.between(0.3, 1.5)), 1, cv2.FILLED)
    crust = canvas.noise(6, 0.9)
    body = blur(discs, radius / 4)
    alpha = ramp(body * (1 + 0.35 * crust), 0.4, 0.65)
    shade = 1 + 0.09 * crust - 0.2 * ramp(body, 0.85, 1) + 0.08 * canvas.noise(30)
    colour = canvas.colour_near(LICHENS, 0.025) * shade[..., None]
    canvas.blend(alpha * rng.uniform(0.7, 1), colour * canvas.texture(0.35))
    canvas.mark_film("biological", alpha, before)


def mould(canvas: Canvas, stock: Stock) -> None:
    before = canvas.rgb.copy()
    colony = ramp(_spread(canvas, canvas.rng.uniform(0.15, 0.5)), -0.5, 0.8)
    specks = ramp(canvas.noise(canvas.between(4, 9), 1) + 2.6 * colony, 1.4, 3) * colony**0.3
    canvas.darken(np.minimum(specks + 0.3 * colony, 1), (0.24, 0.26, 0.2))
    canvas.mark_film("biological", colony, before)
    for key in ("moisture", "deposit"):
        canvas.mark(key, colony > 1, colony > 0.3)


def damp(canvas: Canvas, stock: Stock) -> None:
    """A patch or a rising front, often with a tide mark, or run-off from above."""
    rng, before = canvas.rng, canvas.rgb.copy()
    if canvas.chance(0.45):
        alpha = _streaks(canvas)
    else:
        wet = _spread(canvas, rng.uniform(0.2, 0.6))
        alpha = ramp(wet, -0.05, canvas.between(0.06, 0.6))
        if canvas.chance(0.5):
            tide = (1 - ramp(np.abs(wet), 0, 0.12)) * ramp(canvas.noise(40), -1.5, 1)
            canvas.darken(tide, (0.8, 0.72, 0.6) if canvas.chance(0.6) else 1.3)
    warmth = rng.uniform(0, 0.12)
    tint = rng.uniform(0.42, 0.72) * np.array([1 + warmth / 2, 1, 1 - 1.5 * warmth])
    canvas.darken(alpha * np.clip(0.85 + 0.14 * canvas.noise(50, 0.7, 2), 0, 1), tint)
    canvas.mark_film("moisture", alpha, before)


def salts(canvas: Canvas, stock: Stock) -> None:
    rng, before = canvas.rng, canvas.rgb.copy()
    if canvas.chance(0.3):
        bloom = _streaks(canvas)
    else:
        bloom = ramp(_spread(canvas, rng.uniform(0.12, 0.45)), -0.3, rng.uniform(0.2, 0.9))
    powder = np.clip(0.75 + canvas.noise(canvas.between(5, 20), 0.9) * rng.uniform(0.1, 0.35), 0, 1)
    white = rng.uniform(205, 245) * rng.normal(1, 0.01, 3) * canvas.texture(0.2)
    canvas.blend(bloom * powder * rng.uniform(0.6, 1), white)
    canvas.mark_film("deposit", bloom * (before.mean() < 175), before)
    for key in ("moisture", "deposit"):
        canvas.mark(key, bloom > 1, grow(bloom > 0.3, 1))


def _spread(canvas: Canvas, share: float) -> Field:
    """Positive where water has been: in blotches, up from the ground, and along the joints."""
    rng = canvas.rng
    values = canvas.noise(canvas.between(60, 240), rng.uniform(0.45, 0.65), rng.choice([1, 1, 3]))
    if canvas.chance(0.4):
        values = 0.5 * values + field(np.linspace(-1.5, 1.5, canvas.size))[:, None]
    if canvas.joints is not None:
        values += blur(canvas.joints, 2) * rng.uniform(-0.4, 1.2)
    return values - float(np.quantile(values[::4, ::4], 1 - share))


def _streaks(canvas: Canvas) -> Field:
    """Runs that start at a ledge and fade downwards."""
    rng = canvas.rng
    below = field(np.linspace(0, 1, canvas.size))[:, None] - rng.uniform(-0.4, 0.4)
    runs = canvas.noise(canvas.between(8, 45), 0.7, tall=25) + 0.8 * canvas.noise(130, 0.3, tall=8)
    strength = runs + rng.uniform(0, 1) - below * rng.uniform(0.8, 2.5)
    strength += canvas.noise(30, 0.8, tall=2) * rng.uniform(0.15, 0.45)
    return ramp(strength, -0.4, rng.uniform(0.4, 1.6)) * edge(below + 0.006 * canvas.noise(30))
