"""Any cloud or mesh file, as the numbers that it stores."""

import csv
from collections.abc import Callable
from pathlib import Path

from lithoscope.clouds.cloud import Cloud
from lithoscope.errors import LithoscopeError
from lithoscope.records import MALFORMED


def read_cloud(path: Path) -> Cloud:
    if not path.is_file():
        raise LithoscopeError(f"The cloud {path} does not exist or is not a file. Check the path.")
    reader = _reader(path)
    if not path.stat().st_size:
        raise LithoscopeError(f"{path} is empty. Copy or export it again.")
    try:
        cloud = reader(path)
    except MemoryError as error:
        raise LithoscopeError(
            f"{path} claims more points than fit in memory. Thin it, or cut it into parts."
        ) from error
    except (*MALFORMED, csv.Error) as error:
        raise LithoscopeError(
            f"{path} is truncated or is not a valid {path.suffix[1:].upper()} file ({error}). "
            "Copy or export it again."
        ) from error
    if not len(cloud):
        cause = f"none of its {cloud.dropped:,} points has coordinates" if cloud.dropped else ""
        raise LithoscopeError(f"{path} is empty: {cause or 'it holds no points'}. Export it again.")
    return cloud


def _reader(path: Path) -> Callable[[Path], Cloud]:
    """Each format's library is slow to import, so only the one needed is."""
    suffix = path.suffix.lower()
    if suffix in (".las", ".laz"):
        from lithoscope.clouds.formats.las import read_las

        return read_las
    if suffix == ".e57":
        from lithoscope.clouds.formats.e57 import read_e57

        return read_e57
    from lithoscope.clouds.formats import meshes, ply, text

    readers = {
        ".ply": ply.read_ply,
        ".obj": meshes.read_obj,
        ".stl": meshes.read_stl,
        ".ptx": text.read_ptx,
        ".pts": text.read_pts,
        **dict.fromkeys((".xyz", ".txt", ".csv", ".asc", ".tsv"), text.read_xyz),
    }
    if suffix not in readers:
        raise LithoscopeError(
            f"{path} is not a kind of cloud or mesh that can be read. Export it as LAS, LAZ, E57, "
            "PLY, PTX, PTS, XYZ, OBJ or STL."
        )
    return readers[suffix]
