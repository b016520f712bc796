"""The signed distance from points to a mesh, which may be open."""

import threading

import numpy as np
from numpy.typing import NDArray

from lithoscope.clouds.cloud import Cloud, Indices, spread_over
from lithoscope.clouds.gauges import Readings
from lithoscope.clouds.open3d_library import import_open3d
from lithoscope.clouds.outside import Outside
from lithoscope.frames.frame import Floats, unit

# A nearest point is on an edge of its face if a barycentric weight is under this.
ON_EDGE = 1e-5


class CloudToMesh:
    def __init__(self, mesh: Cloud, outside: Outside, reach: float) -> None:
        assert mesh.faces is not None
        self._open3d, self._reach = import_open3d(), reach
        # STL repeats each corner, and would seem to be all rim.
        self._vertices, merged = np.unique(mesh.points, axis=0, return_inverse=True)
        faces = merged.ravel()[mesh.faces]
        a, b, c = self._vertices[faces.T]
        normals = unit(np.cross(b - a, c - a))
        self._faces = faces = faces[usable := normals.any(axis=1)]
        some = spread_over(len(faces), 20_000)
        normals, middles = normals[usable], ((a + b + c) / 3)[usable]
        facing = (normals[some] * outside.towards(middles[some])).sum()
        self._normals = normals * np.copysign(1, facing)
        self._corner_normals, self._on_rim = self._corners(faces)
        self._scene = self._open3d.t.geometry.RaycastingScene()
        self._scene.add_triangles(
            self._open3d.core.Tensor(self._vertices.astype(np.float32)),
            self._open3d.core.Tensor(faces.astype(np.uint32)),
        )
        self._lock = threading.Lock()

    def _corners(self, faces: Indices) -> tuple[Floats, NDArray[np.bool_]]:
        """Each vertex's normal, weighted by angles, and whether it is on the open edge."""
        normals, count = np.zeros_like(self._vertices), len(self._vertices)
        for turn in range(3):
            at, one, other = (self._vertices[side] for side in np.roll(faces, turn, axis=1).T)
            angles = np.arccos((unit(one - at) * unit(other - at)).sum(axis=1).clip(-1, 1))
            np.add.at(normals, faces[:, -turn], self._normals * angles[:, None])
        ends = np.sort([faces.ravel(), np.roll(faces, 1, axis=1).ravel()], axis=0)
        edges, uses = np.unique(ends[0] * count + ends[1], return_counts=True)
        return unit(normals), np.isin(np.arange(count), np.divmod(edges[uses == 1], count))

    def measure(self, points: Floats) -> Readings:
        query = self._open3d.core.Tensor(np.ascontiguousarray(points, np.float32))
        with self._lock:  # It builds its index at the first query, and uses every core itself.
            found = self._scene.compute_closest_points(query)
        face = found["primitive_ids"].numpy()
        uv = found["primitive_uvs"].numpy().astype(float)
        weights, corners = np.column_stack([1 - uv.sum(axis=1), uv]), self._faces[face]
        offsets = points - np.einsum("ij,ijk->ik", weights, self._vertices[corners])
        on_edge = weights.min(axis=1) < ON_EDGE
        # At a sharp edge, the face that happens to be found may point the other way.
        blended = unit(np.einsum("ij,ijk->ik", weights, self._corner_normals[corners]))
        normals = np.where(on_edge[:, None], blended, self._normals[face])
        depth, length = (offsets * normals).sum(axis=1), np.linalg.norm(offsets, axis=1)
        distance = np.where(on_edge, np.copysign(length, depth), depth)
        on_rim = on_edge & (self._on_rim[corners] | (weights < ON_EDGE)).all(axis=1)
        beyond = on_rim & (length > 1.01 * np.abs(depth) + 1e-6)
        distance[beyond | (length > self._reach)] = np.nan
        return Readings(distance, distance, normals)
