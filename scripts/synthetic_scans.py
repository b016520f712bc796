"""Synthetic scans of a rough wall, whose true shape is known."""

from collections.abc import Callable
from pathlib import Path

import laspy
import numpy as np
import pyproj

from lithoscope.frames.frame import Floats

Relief = Callable[[Floats, Floats], Floats | float]


def masonry(u: Floats, v: Floats) -> Floats:
    """About 4 mm of relief that never repeats."""
    waves = np.random.default_rng(1).uniform(-1, 1, (8, 3)) * (45, 45, 3)
    return sum((0.0015 * np.sin(a * u + b * v + phase) for a, b, phase in waves), np.zeros_like(u))


def bowl(u: Floats, v: Floats, at: tuple[float, float], radius: float, depth: float) -> Floats:
    """A paraboloid hollow, whose volume is π × radius² × depth / 2."""
    return -depth * np.maximum(0, 1 - ((u - at[0]) ** 2 + (v - at[1]) ** 2) / radius**2)


def wall(
    count: int,
    seed: int,
    relief: Relief = masonry,
    size: tuple[float, float] = (1.5, 1),
    noise: float = 0.0005,
) -> Floats:
    """In the plane y = 0 and facing south, so that x is u and z is v."""
    random = np.random.default_rng(seed)
    u, v = random.random((2, count)) * np.array(size)[:, None]
    return np.column_stack([u, -(relief(u, v) + random.normal(0, noise, count)), v])


def write_las(path: Path, points: Floats, crs: str | None = None, step: float = 1e-5) -> Path:
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.offsets, header.scales = np.round(points[0]), np.full(3, step)
    if crs:
        header.add_crs(pyproj.CRS(crs))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = points.T
    cloud.write(path)
    return path
