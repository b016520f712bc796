"""Drawn brickwork: any bond, colour and pointing, with joints that are known exactly."""

import cv2
import numpy as np

from ..fields import field, ramp
from .canvas import Canvas
from .stock import MORTARS, Stock

BRICKS = (
    (165, 85, 60), (150, 70, 55), (190, 110, 70), (125, 75, 60), (200, 170, 120),
    (175, 120, 95), (95, 65, 60), (150, 140, 130), (205, 140, 105),
)  # fmt: skip


def lay_bricks(canvas: Canvas, stock: Stock) -> None:
    rng, size = canvas.rng, canvas.size
    course = canvas.between(*stock.course_heights)
    length = course * rng.uniform(1.8, 3.7)
    joint = course * rng.uniform(0.08, 0.23)
    rows, columns = np.mgrid[:size, :size].astype(np.float32)
    tilt, lean = rng.normal(0, 0.05, 2).tolist()
    perspective = 1 + columns * (rng.normal(0, 0.08) / size)
    down = (rows + tilt * columns) * perspective + rng.uniform(0, course)
    across = (columns + lean * rows) * perspective
    row = np.floor(down / course)
    row_index = row.astype(np.int32) % 64
    headers = rng.random(64) < rng.choice([0, 0, 0.4])
    lengths = field(np.where(headers, length / 2, length))[row_index]
    across += field((np.arange(64) / 2 + rng.normal(0, 0.05, 64)) * length)[row_index]
    column = np.floor(across / lengths)
    brick = (row_index * 37 + column.astype(np.int32)) % 512

    # Distance into each brick from its edge, with rounded corners and worn arrises.
    down += field(rng.normal(0, 0.08 * joint, 512))[brick]
    to_bed = course / 2 - np.abs(down - (row + 0.5) * course) - joint / 2
    to_head = lengths / 2 - np.abs(across - (column + 0.5) * lengths) - joint / 2
    radius = joint * rng.uniform(0.2, 1)
    inside = radius - np.hypot(np.maximum(radius - to_bed, 0), np.maximum(radius - to_head, 0))
    inside += canvas.noise(course / 2, 0.65) * (joint * canvas.between(0.025, 0.14))
    face = ramp(inside, -0.7, 0.7)

    tones = rng.normal(1, canvas.between(0.04, 0.2), (512, 1)) * rng.normal(1, 0.025, (512, 3))
    colours = field(canvas.colour_near(BRICKS, 0.04) * tones).take(brick, axis=0)
    mortar = canvas.colour_near(MORTARS, 0.015)
    if canvas.chance(0.12):
        mortar = field(cv2.mean(colours)[:3]) * 0.92  # Painted over.
    grain = stock.grain(canvas, stock.stone if canvas.chance(0.6) else stock.smooth)
    mottle = 1 + canvas.noise(course / 2, 0.85) * canvas.between(0.025, 0.1)
    canvas.rgb = colours * mottle[..., None]
    grey = field(cv2.cvtColor(canvas.rgb, cv2.COLOR_RGB2GRAY))[..., None]
    canvas.blend(np.clip(rng.uniform(0, 0.4) + 0.15 * canvas.noise(course, 0.7), 0, 1), grey)
    sand = 1 + canvas.noise(course, 0.95) * canvas.between(0.03, 0.14)
    canvas.blend(1 - face, mortar * sand[..., None])
    rough = canvas.noise(8, 0.8) * (canvas.between(0.02, 0.1) + (1 - face) * 0.05)
    canvas.rgb *= grain * canvas.emboss(rough + face * rng.uniform(0, 0.35))[..., None]
    canvas.joints = 1 - face
