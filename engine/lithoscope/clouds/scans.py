"""A cloud made ready to search, with how dense and how rough it is."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lithoscope.clouds.cloud import Cloud, Hints, sample
from lithoscope.clouds.tree import Ints, Tree, ball_moments, build_tree, nearest, planes
from lithoscope.frames.frame import Floats

PROBES = 2000
NEIGHBOURS = 24
MESH_SAMPLES = 1_000_000


@dataclass(frozen=True)
class Scan:
    """`order` is each of the tree's points' place in the file, if that was kept."""

    path: Path
    tree: Tree
    order: Ints | None = None
    hints: Hints | None = None

    @classmethod
    def of(cls, cloud: Cloud, keep_order: bool = False) -> "Scan":
        """Sorts the cloud's own points, unless faces rely on their order."""
        points = cloud.points if cloud.faces is None else np.array(cloud.points, order="F")
        tree, order = build_tree(points)
        return cls(cloud.path, tree, order if keep_order else None, cloud.hints)

    @classmethod
    def of_surface(cls, cloud: Cloud) -> "Scan":
        """A mesh's faces may be far larger than any radius, so points are spread over them."""
        if cloud.faces is None:
            return cls.of(cloud)
        a, b, c = cloud.points[cloud.faces.T]
        normals = np.cross(b - a, c - a)
        areas = np.linalg.norm(normals, axis=1)
        if not areas.any():
            return cls.of(cloud)
        random = np.random.default_rng(0)
        counts = random.multinomial(max(MESH_SAMPLES, len(cloud)), areas / areas.sum())
        face = np.repeat(np.arange(len(areas)), counts)
        u, v = random.random((2, len(face), 1))
        u, v = np.where(u + v > 1, 1 - u, u), np.where(u + v > 1, 1 - v, v)
        points = a[face] + u * (b - a)[face] + v * (c - a)[face]
        some = slice(None, None, 20)
        outward = normals[face[some]] / areas[face[some], None]
        hints = Hints(points[some].copy(), outward, "the mesh's faces")
        return cls(cloud.path, build_tree(points)[0], None, hints)

    @property
    def points(self) -> Floats:
        return self.tree.points

    @cached_property
    def size(self) -> float:
        """The diagonal of the box that holds all but stray points."""
        low, high = np.quantile(sample(self.points, 10_000), [0.001, 0.999], axis=0)
        return max(float(np.linalg.norm(high - low)), 1e-6)

    @cached_property
    def _probes(self) -> Floats:
        centres = sample(self.points, PROBES)
        return np.column_stack([*self.balls(centres, NEIGHBOURS)])

    def spacing(self, quantile: float = 0.5) -> float:
        """The side of the square of surface that one point stands for."""
        radii, counts = self._probes[:, 0], self._probes[:, 1]
        return float(np.quantile(radii * np.sqrt(np.pi / counts), quantile))

    @cached_property
    def roughness(self) -> float:
        """The usual scatter about a small plane: the scanner's noise and the stone's grain."""
        variances = planes(self._probes[:, 1:])[1]
        variances = variances[np.isfinite(variances)]
        return float(np.sqrt(np.median(variances))) if len(variances) else 0.0

    def balls(self, centres: Floats, count: int) -> tuple[Floats, Floats]:
        """Around points of the scan, radii that hold about `count`, and those balls' moments."""
        count = min(count, len(self.points))
        radii = np.full(len(centres), self.size * np.sqrt(count / len(self.points)) / 8)
        for _ in range(6):
            moments = ball_moments(self.tree, centres, radii)
            # Repeated points would shrink a ball to nothing.
            spread = moments[:, 4:7].sum(axis=1) > 0
            radii *= np.where(spread, np.sqrt(count / moments[:, 0]).clip(0.4, 3), 3)
            radii = radii.clip(max=self.size)
        return radii, ball_moments(self.tree, centres, radii)

    def closest(self, points: Floats, within: float = np.inf) -> Floats:
        """The scan's nearest point to each, or NaN."""
        found = nearest(self.tree, points, within)
        closest = self.tree.columns.take(found, axis=1)
        closest[:, found < 0] = np.nan
        return closest.T
