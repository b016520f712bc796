"""Drawn sound surfaces whose gaps look like cracks: rubble, planks, and tiles or slates."""

import cv2
import numpy as np

from ..fields import Field, blur, field, ramp, shift
from .canvas import Canvas
from .stock import MORTARS, PAINTS, Stock

STONES = ((150, 145, 138), (175, 155, 120), (120, 108, 92), (92, 92, 95), (160, 125, 100))
WOODS = ((150, 115, 75), (95, 68, 45), (130, 125, 118), (60, 48, 40), (185, 150, 105))
TILES = ((180, 95, 55), (140, 75, 55), (95, 98, 105), (65, 65, 70), (150, 135, 115))


def lay_rubble(canvas: Canvas, stock: Stock) -> None:
    """Stones are the cells around scattered seeds, bedded in mortar or laid dry."""
    rng, size = canvas.rng, canvas.size
    stone, flatness = canvas.between(22, 100), rng.uniform(1, 2)
    tall = round(size * flatness)
    seeds = np.ones((tall, size), np.uint8)
    grid = np.mgrid[0:tall:stone, 0:size:stone].reshape(2, -1).T
    spots = (grid + rng.uniform(0, stone, grid.shape)) % (tall, size)
    seeds[tuple(spots.astype(int).T)] = 0
    _, cells = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)
    rows, columns = np.mgrid[:size, :size].astype(np.float32)
    wobble = canvas.noise(stone, 0.55) * stone * 0.06
    cells = cv2.remap(
        field(cells),
        columns + wobble,
        field(rows * flatness + wobble.T),
        0,
        None,
        cv2.BORDER_REPLICATE,
    )
    border = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    inside = blur(cv2.distanceTransform((~border).astype(np.uint8), cv2.DIST_L2, 3), stone / 16)
    inside -= stone * canvas.between(0.055, 0.12) * (1 + 0.22 * canvas.noise(stone, 0.6))
    face = ramp(inside, -0.8, 0.8)
    index = cells.astype(np.int32) % 512
    bulge = np.sqrt(ramp(inside, -1, stone / 5)) * canvas.between(0.3, 2)
    colours = _tones(canvas, canvas.colour_near(STONES, 0.03), index)
    canvas.rgb = colours * _scrambled(canvas, stock.grain(canvas, stock.stone), index)
    mortar = canvas.colour_near(MORTARS, 0.015) * (0.3 if canvas.chance(0.25) else 0.8)
    canvas.blend(1 - face, mortar * stock.grain(canvas, stock.smooth))
    canvas.rgb *= canvas.emboss(field(bulge + 0.05 * canvas.noise(12, 0.7)))[..., None]
    canvas.joints = 1 - face


def lay_planks(canvas: Canvas, stock: Stock) -> None:
    rng, size = canvas.rng, canvas.size
    width = canvas.between(16, 130)
    rows, columns = np.mgrid[:size, :size].astype(np.float32)
    across = columns + rows * rng.normal(0, 0.015) + rng.uniform(0, width)
    across += canvas.noise(90, 0.5, tall=3) * canvas.between(0.1, 1)
    board = np.floor(across / width).astype(np.int32) % 64
    ends = field(rng.uniform(-size, 3 * size, 64))[board]
    index = 2 * board + (rows > ends)
    gap = canvas.between(0.7, 2 + width / 30) * field(rng.uniform(0.5, 1.4, 64))[board]
    inside = np.minimum(across % width, np.abs(rows - ends) * 2 + gap / 2) - gap
    if canvas.chance(0.6):
        grain = stock.grain(canvas, stock.wood)
    else:
        grain = 1 + canvas.noise(10, 0.9, tall=18)[..., None] * canvas.between(0.04, 0.18)
    colour = canvas.colour_near(PAINTS if canvas.chance(0.3) else WOODS, 0.03)
    canvas.rgb = _tones(canvas, colour, index) * _scrambled(canvas, grain, index)
    canvas.darken(1 - ramp(inside, 0, canvas.between(1, 6)), rng.uniform(0.6, 1.2))
    canvas.darken(1 - ramp(inside, -0.6, 0.6), rng.uniform(0.08, 0.55))
    if canvas.chance(0.5):
        canvas.rgb = np.ascontiguousarray(canvas.rgb.swapaxes(0, 1))


def lay_tiles(canvas: Canvas, stock: Stock) -> None:
    """Overlapping rows, flat or rolled, each throwing a shadow on the next."""
    rng, size = canvas.rng, canvas.size
    height = canvas.between(14, 85)
    width = height * rng.uniform(0.55, 1.6)
    rows, columns = np.mgrid[:size, :size].astype(np.float32)
    across = (columns + rows * rng.normal(0, 0.02)) / width + rng.random()
    down = (rows + columns * rng.normal(0, 0.02)) / height + rng.random()
    rolled = canvas.chance(0.5)
    if rolled:
        down -= np.abs(np.sin(np.pi * across)) * rng.uniform(-0.1, 0.25)
    else:
        across += np.floor(down) / 2
    down += field(rng.normal(0, canvas.between(0.005, 0.05), 64))[across.astype(np.int32) % 64]
    down += canvas.noise(height, 0.6) * canvas.between(0.003, 0.025)
    index = (np.floor(down) * 37 + np.floor(across)).astype(np.int32) % 512
    grain = stock.grain(canvas, stock.stone if canvas.chance(0.5) else stock.smooth)
    colours = _tones(canvas, canvas.colour_near(TILES, 0.03), index)
    canvas.rgb = colours * _scrambled(canvas, grain, index)
    if rolled:
        canvas.darken(1 - np.abs(np.sin(np.pi * across - 0.3)), rng.uniform(0.3, 0.8))
    overhang = 1 + height * canvas.between(0.04, 0.2)
    canvas.darken(1 - ramp(down % 1 * height, overhang / 3, overhang), rng.uniform(0.1, 0.5))
    gaps = 1 - ramp(across % 1 * width, 0.5, canvas.between(1.2, 4))
    canvas.darken(shift(gaps, 1, 0), rng.uniform(1, 1.3))
    canvas.darken(gaps, rng.uniform(0.15, 0.6))


def _tones(canvas: Canvas, colour: Field, index: np.ndarray) -> Field:
    """A slightly different colour for each numbered unit."""
    rng = canvas.rng
    tones = rng.normal(1, canvas.between(0.04, 0.18), (512, 1)) * rng.normal(1, 0.018, (512, 3))
    return field(colour * tones).take(index, axis=0)


def _scrambled(canvas: Canvas, grain: Field, index: np.ndarray) -> Field:
    """Each unit takes another part of the grain, so that none runs on across a gap."""
    size = canvas.size
    mirrored = np.pad(grain[..., 0], (0, size), mode="reflect")
    starts = canvas.rng.integers(size, size=(512, 2)) @ (2 * size, 1)
    steps = np.add.outer(np.arange(size) * 2 * size, np.arange(size))
    return field(mirrored.take(starts[index] + steps))[..., None]
