"""OBJ and STL, and what every mesh reader does with its faces."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lithoscope.clouds.cloud import CHUNK, Cloud, Gatherer, Indices, fewer_than_promised, has_place
from lithoscope.clouds.formats.text import open_lines
from lithoscope.frames.frame import Floats

STL_HEADER = 84
STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def triangles(faces: Indices) -> Indices:
    """Faces with one number of corners, each as a fan."""
    fans = [faces[:, [0, corner, corner + 1]] for corner in range(1, faces.shape[1] - 1)]
    return np.concatenate([np.empty((0, 3), np.int64), *fans])


def mixed_triangles(faces: Iterable[Sequence[int]]) -> Indices:
    by_corners = defaultdict(list)
    for face in faces:
        by_corners[len(face)].append(face)
    fans = (triangles(np.array(alike, np.int64)) for alike in by_corners.values())
    return np.concatenate([np.empty((0, 3), np.int64), *fans])


def with_faces(cloud: Cloud, faces: Indices, placed: Indices) -> Cloud:
    """`placed` says which of the file's vertices are in the cloud. The rest lose their faces."""
    if not len(faces):
        return cloud
    if faces.min() < 0 or faces.max() >= len(cloud) + cloud.dropped:
        raise ValueError("a face names a vertex that is not there")
    renumbered = np.full(len(cloud) + cloud.dropped, -1)
    renumbered[placed] = np.arange(len(placed))
    faces = renumbered[faces]
    faces = faces[(faces >= 0).all(axis=1)]
    return replace(cloud, faces=faces if len(faces) else None)


def _mesh(path: Path, vertices: Floats, faces: Indices, single: bool = False) -> Cloud:
    gatherer = Gatherer(path, len(vertices))
    gatherer.add(vertices)
    if single:
        gatherer.note_rounding(vertices)
    return with_faces(gatherer.cloud(), faces, np.flatnonzero(has_place(vertices)))


def read_obj(path: Path) -> Cloud:
    vertices, faces, count = [np.empty((0, 3))], [mixed_triangles([])], 0
    with open_lines(path, "utf-8-sig") as lines:
        while block := lines.take(CHUNK):
            corners, rings = [], []
            for words in filter(None, (line.partition("#")[0].split() for line in block)):
                if words[0] == "v":
                    corners.append(words[1:4])
                    count += 1
                elif words[0] == "f":
                    numbers = [int(word.partition("/")[0]) for word in words[1:]]
                    if len(numbers) < 3:
                        raise ValueError("a face has fewer than three corners")
                    # A negative number counts back from the latest vertex.
                    rings.append([one + count if one < 0 else one - 1 for one in numbers])
            vertices.append(np.array(corners, float).reshape(len(corners), 3))
            faces.append(mixed_triangles(rings))
    return _mesh(path, np.concatenate(vertices), np.concatenate(faces))


def read_stl(path: Path) -> Cloud:
    with path.open("rb") as file:
        start = file.read(1024)
    promised = int.from_bytes(start[STL_HEADER - 4 : STL_HEADER], "little")
    held = max(0, path.stat().st_size - STL_HEADER) // STL_FACE.itemsize
    # Binary files may start with "solid" too.
    binary = b"\0" in start or not start.lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith(b"solid")
    if binary:
        if held < promised:
            raise fewer_than_promised(path, promised, held, "faces")
        stored = np.fromfile(path, STL_FACE, promised, offset=STL_HEADER)
        corners = stored["corners"].reshape(-1, 3).astype(float)
    else:
        text = path.read_bytes().lower()
        if b"endsolid" not in text[-1024:]:
            raise ValueError("it stops before 'endsolid'")
        rows = [line.split()[1:] for line in text.splitlines() if line.lstrip()[:6] == b"vertex"]
        corners = np.array(rows, float).reshape(len(rows), 3)
    return _mesh(path, *merged(corners, np.arange(len(corners)).reshape(-1, 3)), binary)


def merged(vertices: Floats, faces: Indices) -> tuple[Floats, Indices]:
    """Each place once, in the order in which it first comes."""
    rows = np.ascontiguousarray(vertices + 0.0).view("V24").ravel()
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return vertices[first[order]], np.argsort(order)[inverse][faces]
