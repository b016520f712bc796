"""Readings as a grid of cells on the frame's drawing, and the patches that really changed."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from lithoscope.clouds.gauges import CONFIDENCE_95, MAD_TO_SIGMA, Readings
from lithoscope.frames.frame import Floats, Frame
from lithoscope.imagery.layers import transformed
from lithoscope.outlines.labels import outlines_of

MOST_CELLS = 16_000_000
# A surface seen more obliquely than this cosine counts as if it were not steeper.
STEEPEST = 0.3
# One place in twenty passes its level of detection by chance. A patch must also have one
# footprint at twice that level, or be this many footprints large.
SURE, BROAD = 2.0, 12

Plane = NDArray[np.float32]


@dataclass(frozen=True)
class SurfaceMap:
    """Planes are NaN where nothing was seen. `transform` leads from (column, row) to the map.

    `cell` is a side in metres, and `footprint` the cells over which one reading is smoothed.
    `thickness` is the depth square to the drawing, whose sum is a volume.
    """

    transform: Affine
    cell: float
    footprint: float
    depth: Plane
    thickness: Plane
    limit: Plane
    facing_away: float


@dataclass(frozen=True)
class Patch:
    change: str
    shape: shapely.MultiPolygon
    area_m2: float
    mean_depth_mm: float
    max_depth_mm: float
    volume_m3: float


def draw_map(
    frame: Frame, points: Floats, readings: Readings, cell: float, radius: float, threshold: float
) -> SurfaceMap:
    places = frame.to_map(points)
    slant = np.einsum("ij,ij->i", readings.normals, frame.outward(places))
    seen = np.isfinite(readings.depth)
    # A vault is drawn in plan from above, though its air is below.
    slant *= -1 if np.mean(slant[seen] < 0) > 0.8 else 1
    front = seen & (slant >= 0)
    if not front.any():
        front, slant = seen, np.abs(slant)
    u, v, depth = places[front, 0], places[front, 1], readings.depth[front]
    step = max(cell / frame.scale, math.sqrt(np.ptp(u) * np.ptp(v) / MOST_CELLS))
    step = max(step, max(np.ptp(u), np.ptp(v)) / 30_000)
    columns, rows = ((u - u.min()) / step).astype(int), ((v.max() - v) / step).astype(int)
    shape = (rows.max() + 1, columns.max() + 1)
    cells = rows * shape[1] + columns

    def summed(values: Floats | None) -> Plane:
        return np.bincount(cells, values, math.prod(shape)).reshape(shape).astype(np.float32)

    counts = summed(None)
    # An empty cell amid full ones is chance, not a gap in the scan.
    pinhole = (counts == 0) & (_around((counts > 0).astype(np.float32)) >= 6)

    def mean(values: Floats) -> Plane:
        sums = summed(values)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(pinhole, _around(sums) / _around(counts), sums / counts)

    depths = mean(depth)
    if readings.lod95 is not None:
        limit = mean(readings.lod95[front])
    else:
        limit = _noise_limit(depths, counts)
    size = step * frame.scale
    return SurfaceMap(
        Affine(step, 0, u.min(), 0, -step, v.max()),
        size,
        max(1.0, np.pi * (radius / size) ** 2),
        depths,
        mean(depth / np.maximum(slant[front], STEEPEST)),
        np.maximum(limit, np.float32(threshold)),
        1 - front.sum() / seen.sum(),
    )


def _around(plane: Plane) -> Plane:
    return np.asarray(cv2.boxFilter(plane, -1, (3, 3), normalize=False, borderType=0), np.float32)


def _noise_limit(depths: Plane, counts: Plane) -> Plane:
    """Neighbouring cells differ by noise alone, whatever has changed on a larger scale."""
    counts = np.maximum(counts, 1)
    steps = np.abs(np.diff(depths)) / np.sqrt(1 / counts[:, 1:] + 1 / counts[:, :-1])
    steps = steps[np.isfinite(steps)]
    noise = MAD_TO_SIGMA * np.median(steps) if len(steps) else 0
    return (CONFIDENCE_95 * noise / np.sqrt(counts)).astype(np.float32)


def changed_cells(found: SurfaceMap, sign: int) -> NDArray[np.int32]:
    """Each cell's patch of loss (-1) or gain (1), counted from 1."""
    beyond = sign * found.depth > found.limit
    count, labels = cv2.connectedComponents(beyond.view(np.uint8))
    sizes = np.bincount(labels[beyond], minlength=count)
    sure = np.bincount(labels[sign * found.depth > SURE * found.limit], minlength=count)
    footprint = max(found.footprint, 4)
    real = (sure >= footprint) | (sizes >= BROAD * footprint)
    return (np.cumsum(real) * real).astype(np.int32)[labels]


def patches(found: SurfaceMap) -> list[Patch]:
    """Largest volume first."""
    by_sign = {"loss": changed_cells(found, -1), "gain": changed_cells(found, 1)}
    unchanged = (by_sign["loss"] == 0) & (by_sign["gain"] == 0) & np.isfinite(found.thickness)
    listed = []
    for change, labels in by_sign.items():
        if not (inside := labels > 0).any():
            continue
        # The rim of a hollow is too shallow to detect, and smoothing has spread it outward.
        side = 2 * math.ceil(2 * math.sqrt(found.footprint / np.pi)) + 1
        spread = cv2.dilate(labels.astype(np.float32), np.ones((side, side), np.uint8))
        owner = np.where(unchanged, spread.astype(np.int32), labels)
        volumes = np.bincount(owner[owner > 0], found.thickness[owner > 0]) * found.cell**2
        depths, owners = 1000 * np.abs(found.depth[inside]), labels[inside]
        sizes, deepest = np.bincount(owners), np.zeros(labels.max() + 1)
        np.maximum.at(deepest, owners, depths)
        means = np.bincount(owners, depths) / np.maximum(sizes, 1)
        figures = np.column_stack([sizes * found.cell**2, means, deepest, np.abs(volumes)])
        shapes = transformed(outlines_of(labels), found.transform)
        listed += [
            Patch(change, shape, *row)
            for shape, row in zip(shapes, figures[1:].tolist(), strict=True)
        ]
    return sorted(listed, key=lambda one: -one.volume_m3)
