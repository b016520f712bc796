"""E57: every scan, each moved by its pose. The standard has every length in metres."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pye57
from pye57 import libe57
from pye57.utils import convert_spherical_to_cartesian

from lithoscope import progress
from lithoscope.clouds.cloud import CHUNK, SCANNER_RANGE, Cloud, Gatherer, fewer_than_promised
from lithoscope.errors import LithoscopeError
from lithoscope.frames.frame import Floats
from lithoscope.frames.systems import System, system_of

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")


def read_e57(path: Path) -> Cloud:
    try:
        with pye57.E57(str(path)) as file:
            scans = [file.get_header(index) for index in range(file.scan_count)]
            promised = sum(scan.point_count for scan in scans)
            gatherer = Gatherer(path, promised)
            for scan in scans:
                for points in _local_points(file, scan, gatherer):
                    gatherer.add(*_posed(points, scan))
                    progress.advance(gatherer.records / promised)
            if gatherer.records < promised:
                raise fewer_than_promised(path, promised, gatherer.records)
            return gatherer.cloud("the scanner's position", _system(file))
    except libe57.E57Exception as error:
        raise ValueError(str(error).strip().splitlines()[0]) from error


def _local_points(file: pye57.E57, scan: pye57.ScanHeader, gatherer: Gatherer) -> Iterator[Floats]:
    axes = CARTESIAN if CARTESIAN[0] in scan.point_fields else SPHERICAL
    state = "cartesianInvalidState" if axes is CARTESIAN else "sphericalInvalidState"
    fields = [*axes, state] if state in scan.point_fields else list(axes)
    if not scan.point_count:
        return
    stored_as = libe57.StructureNode(scan.points.prototype())[axes[0]]
    single = isinstance(stored_as, libe57.FloatNode) and stored_as.precision() == libe57.E57_SINGLE
    columns, buffers = file.make_buffers(fields, CHUNK)
    reader = scan.points.reader(buffers)
    try:
        while count := reader.read():
            points = np.column_stack([columns[name][:count] for name in axes])
            if state in columns:
                points[columns[state][:count] != 0] = np.nan
            if axes is SPHERICAL:
                points = convert_spherical_to_cartesian(points)
            if _structured(scan):
                points[~points.any(axis=1)] = np.nan
            if single:
                gatherer.note_rounding(points)
            yield points
    finally:
        reader.close()


def _structured(scan: pye57.ScanHeader) -> bool:
    """Whether the points are still as the scanner recorded them."""
    return not {"rowIndex", "sphericalRange"}.isdisjoint(scan.point_fields)


def _posed(points: Floats, scan: pye57.ScanHeader) -> tuple[Floats, Floats | None]:
    turned = points @ scan.rotation_matrix.T
    # Merged clouds are written with no pose, or one that moves nothing.
    posed = scan.translation.any() or not np.allclose(scan.rotation_matrix, np.eye(3))
    scanned = (posed or _structured(scan)) and not (np.abs(points) > SCANNER_RANGE).any()
    return turned + scan.translation, -turned if scanned else None


def _system(file: pye57.E57) -> System:
    """The field is free text, which may or may not name a system."""
    with suppress(libe57.E57Exception, LithoscopeError):
        return System(system_of(file.root["coordinateMetadata"].value() or None).crs)
    return System()
