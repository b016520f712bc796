"""Synthetic carvings: the scanned statues of ../shared/data, rendered as weathered reliefs.

One statue seen from one direction is a design. Its siblings differ as two carvings of one design
do: in the carver's hand, pose, light and erosion.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

STATUES = Path(__file__).resolve().parents[2] / "shared" / "data" / "clouds" / "statues"
MESHES = ("demosthenes-low-res", "nefertiti-lowres", "lionstatue", "goathead")
SANDSTONE = np.array([1.0, 0.9, 0.76])

Heights = NDArray[Any]


@dataclass(frozen=True)
class Variation:
    """The most by which siblings differ. Lengths are shares of the picture's side."""

    hand: float = 0.012
    turn_deg: float = 3
    shift: float = 0.02
    light_deg: float = 20
    erosion: float = 1.0
    missing: float = 0.0


def surface_points(mesh: str, count: int) -> NDArray[Any]:
    lines = [line.split() for line in (STATUES / f"{mesh}.obj").read_text().splitlines()]
    vertices = np.array([line[1:4] for line in lines if line[:1] == ["v"]], np.float32)
    faces = [[int(v.split("/")[0]) - 1 for v in line[1:4]] for line in lines if line[:1] == ["f"]]
    a, b, c = vertices[np.array(faces)].transpose(1, 0, 2)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1).astype(float)
    random = np.random.default_rng(0)
    chosen = np.repeat(np.arange(len(areas)), random.multinomial(count, areas / areas.sum()))
    u, v = random.random((2, count, 1), np.float32)
    u, v = np.where(u + v > 1, 1 - u, u), np.where(u + v > 1, 1 - v, v)
    return a[chosen] + u * (b - a)[chosen] + v * (c - a)[chosen]


def relief(points: NDArray[Any], yaw_deg: float, pitch_deg: float, side: int) -> Heights:
    """Heights above the wall, in sides, of the statue seen from one direction."""
    yaw, pitch = (
        cv2.Rodrigues(np.radians(turn))[0] for turn in ([0, yaw_deg, 0], [pitch_deg, 0, 0])
    )
    turned = (pitch @ yaw).astype(np.float32) @ points.T
    low, high = turned.min(axis=1, keepdims=True), turned.max(axis=1, keepdims=True)
    x, y, z = (turned - (low + high) / 2) / (high - low)[:2].max() * 0.86
    heights = np.zeros(side * side, np.float32)
    cells = ((0.5 - y) * side).astype(int) * side + ((0.5 + x) * side).astype(int)
    np.maximum.at(heights, cells, (z - z.min()) * 0.6 + 0.01)
    return cv2.morphologyEx(heights.reshape(side, side), cv2.MORPH_CLOSE, np.ones((2, 2)))


def designs(
    side: int, yaws: int = 1, pitches: tuple[float, ...] = (0,), meshes: tuple[str, ...] = MESHES
) -> list[Heights]:
    clouds = (surface_points(mesh, 14 * side * side) for mesh in meshes)
    return [
        relief(points, 360 * step / yaws, pitch, side)
        for points in clouds
        for step in range(yaws)
        for pitch in pitches
    ]


def noise(random: np.random.Generator, shape: tuple[int, ...], grain: float) -> Heights:
    coarse = random.standard_normal([round(length / grain) + 2 for length in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def carved(design: Heights, random: np.random.Generator, variation: Variation) -> Heights:
    side = len(design)
    turn = random.uniform(-1, 1) * variation.turn_deg
    pose = cv2.getRotationMatrix2D((side / 2, side / 2), turn, random.uniform(0.96, 1.04))
    pose[:, 2] += random.uniform(-1, 1, 2) * variation.shift * side
    y, x = np.indices(design.shape, np.float32)
    from_x, from_y = (
        (a * x + b * y + c + noise(random, design.shape, side / 2) * variation.hand * side)
        for a, b, c in pose.tolist()
    )
    heights = cv2.remap(design, from_x, from_y, cv2.INTER_LINEAR)
    if variation.missing:
        heights = broken(heights, random, variation.missing)
    wear = random.uniform(0.3, 1) * variation.erosion
    return cv2.GaussianBlur(heights, (0, 0), side / 128 * (0.4 + wear))


def broken(heights: Heights, random: np.random.Generator, share: float) -> Heights:
    """A ragged break takes this share of the statue, from a random side."""
    side, angle = len(heights), random.uniform(0, 2 * np.pi)
    y, x = np.indices(heights.shape)
    along = x * np.cos(angle) + y * np.sin(angle) + noise(random, heights.shape, side / 8) * 2
    lost = (along > np.quantile(along[heights > 0], 1 - share)) & (heights > 0)
    stump = 0.02 + 0.008 * noise(random, heights.shape, side / 12)
    return np.where(lost, stump, heights)


def photographed(
    heights: Heights, random: np.random.Generator, variation: Variation, side: int
) -> NDArray[np.uint8]:
    """RGB of pitted, stained stone. `side` is that of one statue, since `heights` may be a wall."""
    wear = random.uniform(0.3, 1) * variation.erosion
    pits = noise(random, heights.shape, side / 40) + 2 * noise(random, heights.shape, side / 12)
    down, across = np.gradient((heights + 0.0022 * wear * pits) * side)
    azimuth = np.radians(-125 + random.uniform(-1, 1) * variation.light_deg)
    facing = 0.7 - 0.7 * (across * np.cos(azimuth) + down * np.sin(azimuth))
    slope = np.sqrt(1 + across**2 + down**2)
    shade = 0.25 / slope + 0.12 + 0.7 * np.maximum(facing / slope, 0)
    stains = 1 + 0.07 * noise(random, heights.shape, side / 3)
    grain = 0.015 * random.standard_normal(heights.shape, np.float32)
    grey = (shade * stains + grain).clip(0, 1) ** random.uniform(0.8, 1.3)
    return (grey[..., None] * SANDSTONE * random.uniform(170, 240)).astype(np.uint8)


def sibling(
    design: Heights, random: np.random.Generator, variation: Variation | None = None
) -> NDArray[np.uint8]:
    variation = variation or Variation()
    return photographed(carved(design, random, variation), random, variation, len(design))


def wall(
    rows: list[list[Heights]], random: np.random.Generator, gap: int
) -> tuple[NDArray[np.uint8], list[tuple[int, int, int, int]]]:
    """Carvings in rows, with each one's box as (left, top, right, bottom)."""
    side = len(rows[0][0])
    step = side + gap
    heights = np.zeros((len(rows) * step + gap, len(rows[0]) * step + gap), np.float32)
    boxes = []
    for row, carvings in enumerate(rows):
        for column, carving in enumerate(carvings):
            left, top = gap + column * step, gap + row * step
            heights[top : top + side, left : left + side] = carving
            boxes.append((left, top, left + side, top + side))
    return photographed(heights, random, Variation(), side), boxes
