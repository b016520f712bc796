"""PLY clouds and meshes, read in chunks and at the precision that the file really has."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from numpy.typing import NDArray

from lithoscope import progress
from lithoscope.clouds.cloud import Cloud, Gatherer, Indices, chunks, fewer_than_promised, has_place
from lithoscope.clouds.formats.meshes import mixed_triangles, triangles, with_faces

TYPES = {"char": "i1", "short": "i2", "int": "i4", "float": "f4", "double": "f8"}
TYPES |= {"uchar": "u1", "ushort": "u2", "uint": "u4"}
BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
LONGEST_HEADER = LONGEST_LIST = 1 << 20


@dataclass(frozen=True)
class Property:
    """A list has the type of its length as `counter`."""

    name: str
    type: np.dtype[Any]
    counter: np.dtype[Any] | None


@dataclass(frozen=True)
class Element:
    name: str
    count: int
    text: bool
    properties: list[Property] = field(default_factory=list)


def read_ply(path: Path) -> Cloud:
    with path.open("rb") as file:
        cloud, placed, faces = None, np.empty(0, int), mixed_triangles([])
        elements = _header(file)
        while any(one.name in ("vertex", "face") for one in elements):
            element = elements.pop(0)
            if element.name == "vertex":
                meshed = bool(len(faces)) or any(one.name == "face" for one in elements)
                cloud, placed = _vertices(path, file, element, meshed)
            elif element.name == "face" and element.count:
                faces = _faces(path, file, element)
            elif element.properties:
                list(_rows(path, file, element))
    if cloud is None:
        raise ValueError("it has no vertices")
    return with_faces(cloud, faces, placed)


def _header(file: BinaryIO) -> list[Element]:
    start = file.read(LONGEST_HEADER)
    end = re.search(rb"^end_header[ \t]*\r?\n", start, re.MULTILINE)
    if not start.removeprefix(codecs.BOM_UTF8).lower().startswith(b"ply") or end is None:
        raise ValueError("it has no whole PLY header")
    file.seek(end.end())
    order: Any = ""
    elements: list[Element] = []
    for keyword, *words in filter(
        None, map(str.split, start[: end.start()].decode("latin-1").splitlines())
    ):
        if keyword == "format":
            order = BYTE_ORDERS[words[0]]
        elif keyword == "element":
            if int(words[1]) < 0:
                raise ValueError(f"it counts {words[1]} of {words[0]}")
            elements.append(Element(words[0], int(words[1]), text=not order))
        elif keyword == "property":
            *counter, kind = (
                np.dtype(TYPES.get(name, name)).newbyteorder(order or "=")
                for name in words[words[0] == "list" : -1]
            )
            name = words[-1].lower()
            elements[-1].properties.append(Property(name, kind, counter[0] if counter else None))
    return elements


def _vertices(path: Path, file: BinaryIO, element: Element, meshed: bool) -> tuple[Cloud, Indices]:
    types = {one.name: one.type for one in element.properties}
    # Each value takes two bytes of text at least.
    size = sum(2 if element.text else kind.itemsize for kind in types.values())
    room = (path.stat().st_size - file.tell() + element.text) // size
    if room < element.count and not element.text:
        raise fewer_than_promised(path, element.count, room)
    gatherer = Gatherer(path, min(room, element.count))
    placed = [np.empty(0, bool)]
    for records in _records(path, file, element):
        points = np.array([records[axis] for axis in "xyz"], float).T
        if types["x"].itemsize == 4 and (not element.text or _were_singles(points)):
            gatherer.note_rounding(points)
        has_normals = {"nx", "ny", "nz"} <= set(types)
        normals = (
            np.array([records[f"n{axis}"] for axis in "xyz"], float).T if has_normals else None
        )
        gatherer.add(points, normals)
        if meshed:
            placed.append(has_place(points))
        progress.advance(gatherer.records / element.count)
    return gatherer.cloud("the file's normals"), np.flatnonzero(np.concatenate(placed))


def _were_singles(points: NDArray[np.float64]) -> bool:
    """Text that is declared `float` often holds more digits than one."""
    slack = np.spacing(np.abs(points).astype(np.float32)) / 8
    return not (np.abs(points - points.astype(np.float32)) > np.maximum(slack, 1e-6)).any()


def _records(path: Path, file: BinaryIO, element: Element) -> Iterator[NDArray[Any]]:
    if any(one.counter is not None for one in element.properties):
        raise ValueError("its vertices have lists among their properties")
    layout = np.dtype(
        [(one.name, float if element.text else one.type) for one in element.properties]
    )
    for part in chunks(element.count):
        wanted = part.stop - part.start
        if not element.text:
            yield np.frombuffer(file.read(wanted * layout.itemsize), layout)
            continue
        lines = list(islice(filter(bytes.strip, file), wanted))
        if len(lines) < wanted:
            raise fewer_than_promised(path, element.count, part.start + len(lines))
        yield unstructured_to_structured(np.loadtxt(lines, ndmin=2), layout)


def _faces(path: Path, file: BinaryIO, element: Element) -> Indices:
    names = [one.name for one in element.properties if one.name.startswith("vertex_ind")]
    if not names:
        raise ValueError("its faces name no vertices")
    name = names[0]
    start = file.tell()
    if not element.text:
        # Nearly always every face is laid out like the first, and then all are one array.
        first = next(_rows(path, file, element))
        lists = [one for one in element.properties if one.counter is not None]
        fields: list[Any] = []
        for one in element.properties:
            fields += [(f"{one.name} length", one.counter)] if one.counter is not None else []
            fields.append((one.name, one.type, (len(first[one.name]),)))
        file.seek(start)
        layout = np.dtype(fields)
        if element.count * layout.itemsize <= path.stat().st_size - start:
            records = np.frombuffer(file.read(element.count * layout.itemsize), layout)
            if all((records[f"{one.name} length"] == len(first[one.name])).all() for one in lists):
                return triangles(records[name].astype(np.int64))
        file.seek(start)
    return mixed_triangles([int(one) for one in row[name]] for row in _rows(path, file, element))


def _rows(path: Path, file: BinaryIO, element: Element) -> Iterator[dict[str, list[Any]]]:
    """Slowly, whatever their layout."""
    lines = filter(bytes.strip, file)
    for index in range(element.count):
        words = iter(next(lines, b"").split()) if element.text else None
        try:
            row = {}
            for one in element.properties:
                length = (
                    int(_values(file, words, one.counter, 1)[0]) if one.counter is not None else 1
                )
                row[one.name] = _values(file, words, one.type, length)
        except EOFError as error:
            raise fewer_than_promised(path, element.count, index, f"{element.name}s") from error
        yield row


def _values(
    file: BinaryIO, words: Iterator[bytes] | None, kind: np.dtype[Any], count: int
) -> list[Any]:
    if not 0 <= count <= LONGEST_LIST:
        raise ValueError(f"a list in it claims {count} values")
    if words is not None:
        values = list(islice(words, count))
    else:
        raw = file.read(count * kind.itemsize)
        values = np.frombuffer(raw, kind, len(raw) // kind.itemsize).tolist()
    if len(values) < count:
        raise EOFError
    return values
