"""The ways to measure how far a point stands proud of a reference, or behind it."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from lithoscope.clouds.outside import Outside
from lithoscope.clouds.scans import Scan
from lithoscope.clouds.tree import ball_moments, cylinder_moments, planes
from lithoscope.frames.frame import Floats, Frame, unit

CONFIDENCE_95 = 1.96
MAD_TO_SIGMA = 1.4826
# A radius of this many spacings holds about thirty points, which a variance needs.
CYLINDER_SPACINGS = 3
# Lague and others found that a normal needs a diameter of 20 to 25 times the roughness.
NORMAL_ROUGHNESSES = 12
# A nearest point further to the side than this many spacings is across a gap in the scan.
GAP_SPACINGS = 4
ENOUGH_POINTS = 5


class Readings(NamedTuple):
    """`distance` is NaN where nothing was comparable, and `depth` is its part along `normals`."""

    distance: Floats
    depth: Floats
    normals: Floats
    lod95: Floats | None = None


class Gauge(Protocol):
    def measure(self, points: Floats) -> Readings:
        """Safe to call from several threads. Quickest if neighbours follow each other."""


@dataclass(frozen=True)
class Radii:
    """Without a `fixed` reach, a cylinder grows up to it only until it holds a surface."""

    normal: float
    cylinder: float
    reach: float
    fixed: bool

    @classmethod
    def suiting(
        cls,
        scans: tuple[Scan, Scan],
        normal: float | None,
        cylinder: float | None,
        reach: float | None,
    ) -> "Radii":
        if not (normal and cylinder):
            spacing = max(scan.spacing(0.8) for scan in scans)
            cylinder = cylinder or CYLINDER_SPACINGS * spacing
            rough = NORMAL_ROUGHNESSES * max(scan.roughness for scan in scans)
            normal = normal or float(np.clip(rough, 6 * spacing, 20 * spacing))
        return cls(normal, cylinder, reach or default_reach(scans[0], normal), reach is not None)


def default_reach(scan: Scan, least: float) -> float:
    return max(scan.size / 10, 4 * least)


@dataclass(frozen=True)
class M3C2:
    """With `on_compared`, the cores are the compared points, which may be far off the reference."""

    compared: Scan
    reference: Scan
    outside: Outside
    radii: Radii
    registration_error: float = 0.0
    on_compared: bool = False

    def measure(self, points: Floats) -> Readings:
        normals = self.outside.turned(points, self._normals(points))
        (n1, mean1, v1), (n2, mean2, v2) = (
            self._cylinders(scan, points, normals).T for scan in (self.reference, self.compared)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            lod95 = CONFIDENCE_95 * (np.sqrt(v1 / n1 + v2 / n2) + self.registration_error)
        distance = mean2 - mean1
        return Readings(distance, distance, normals, lod95)

    def _normals(self, points: Floats) -> Floats:
        tree, radius = self.reference.tree, self.radii.normal
        moments = ball_moments(tree, points, radius)
        if self.on_compared:
            offset = np.einsum("ij,ij->i", moments[:, 1:4], moments[:, 1:4])
            away = ~(offset < (0.7 * radius) ** 2) | (moments[:, 0] < 3)
            feet = self.reference.closest(points[away], self.radii.reach)
            away[away] = found = np.isfinite(feet[:, 0])
            moments[away] = ball_moments(tree, feet[found], radius)
        return planes(moments)[0]

    def _cylinders(self, scan: Scan, points: Floats, normals: Floats) -> Floats:
        """A short cylinder does not reach through a wall or a statue to its other side."""
        radii = self.radii
        half = radii.reach if radii.fixed else min(radii.reach, 2 * radii.normal)
        moments = cylinder_moments(scan.tree, points, normals, radii.cylinder, half)
        open_ = np.flatnonzero(np.isfinite(normals[:, 0]))
        while half < radii.reach and len(open_):
            count, mean, variance = moments[open_].T
            whole = (count >= ENOUGH_POINTS) & (np.abs(mean) + 3 * np.sqrt(variance) < half)
            open_, half = open_[~whole], min(2 * half, radii.reach)
            moments[open_] = cylinder_moments(
                scan.tree, points[open_], normals[open_], radii.cylinder, half
            )
        return moments


@dataclass(frozen=True)
class CloudToCloud:
    """The distance to the nearest point, with the sign of the side on which the point lies."""

    reference: Scan
    outside: Outside
    reach: float
    gap: float

    def measure(self, points: Floats) -> Readings:
        offsets = points - self.reference.closest(points, self.reach)
        normals = self.outside.towards(points)
        depth = np.einsum("ij,ij->i", offsets, normals)
        squares = np.einsum("ij,ij->i", offsets, offsets)
        aside = squares - depth**2
        aside[aside < depth**2] = 0
        distance = np.where(aside > self.gap**2, np.nan, np.copysign(np.sqrt(squares), depth))
        # Just past the edge of a scan, its relief would show on the map as change.
        depth[aside > (self.gap / 2) ** 2] = np.nan
        return Readings(distance, depth, normals)


@dataclass(frozen=True)
class Plane:
    """`lean` is the fitted face's angle from the vertical, positive if its top leans out."""

    centre: Floats
    normal: Floats
    lean_deg: float

    @classmethod
    def fitted(cls, points: Floats, outside: Outside, plumb: bool) -> "Plane":
        """Hollows and bulges are weighed down, so that they stand out from the rest."""
        weights = np.ones(len(points))
        for _ in range(12):
            centre = np.average(points, axis=0, weights=weights)
            spread = points - centre
            normal = np.linalg.eigh((spread.T * weights) @ spread)[1][:, 0]
            misses = spread @ normal
            misses -= np.median(misses)
            weights = np.maximum(0, 1 - (misses / (7 * np.median(np.abs(misses)) + 1e-9)) ** 2) ** 2
        normal *= np.copysign(1, (outside.towards(points) @ normal).sum())
        lean = -float(np.degrees(np.arcsin(normal[2].clip(-1, 1))))
        if not plumb:
            return cls(centre, normal, lean)
        # A plumb line is read from the foot of the wall.
        uphill = unit(np.eye(3)[2] - normal[2] * normal)
        foot = centre + uphill * np.quantile(spread @ uphill, 0.001)
        return cls(foot, unit(normal * [1, 1, 0]), lean)

    def measure(self, points: Floats) -> Readings:
        distance = (points - self.centre) @ self.normal
        return Readings(distance, distance, np.broadcast_to(self.normal, points.shape))


@dataclass(frozen=True)
class Round:
    """A column's counterpart of the plane: the cylinder that it is unrolled from."""

    frame: Frame

    def measure(self, points: Floats) -> Readings:
        places = self.frame.to_map(points)
        depth = places[:, 2]
        return Readings(depth, depth, self.frame.outward(places))
