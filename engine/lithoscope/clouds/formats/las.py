"""LAS, LAZ and COPC."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pyproj
from lazrs import LazrsError

from lithoscope import progress
from lithoscope.clouds.cloud import CHUNK, Cloud, Gatherer, fewer_than_promised
from lithoscope.errors import LithoscopeError
from lithoscope.frames.systems import UNITS, System, system_of

LINEAR_UNITS_KEY, VERTICAL_SYSTEM_KEY, VERTICAL_UNITS_KEY = 3076, 4096, 4099
UNIT_CODES = {9001: UNITS["m"], 9002: UNITS["ft"], 9003: UNITS["us-ft"]}


def read_las(path: Path) -> Cloud:
    try:
        # Newer formats can leave the other attributes compressed.
        with laspy.open(path, decompression_selection=_coordinates_only()) as reader:
            return _read(path, reader)
    except LazrsError as error:
        raise LithoscopeError(
            f"{path} is truncated, or holds fewer points than its header promises ({error}). "
            "Copy or export it again."
        ) from error
    except laspy.LaspyException as error:
        raise ValueError(error) from error


def _coordinates_only() -> laspy.DecompressionSelection:
    return laspy.DecompressionSelection.base() | laspy.DecompressionSelection.Z


def _read(path: Path, reader: laspy.LasReader) -> Cloud:
    header = reader.header
    promised = header.point_count
    if not header.are_points_compressed:
        end = min(path.stat().st_size, header.start_of_first_evlr or np.inf)
        held = max(0, int(end - header.offset_to_point_data) // header.point_format.size)
        if held < promised:
            raise fewer_than_promised(path, promised, held)
    gatherer = Gatherer(path, promised)
    for chunk in reader.chunk_iterator(4 * CHUNK):
        stored = np.array([chunk.X, chunk.Y, chunk.Z])
        gatherer.add((stored * header.scales[:, None] + header.offsets[:, None]).T)
        progress.advance(gatherer.records / promised)
    if gatherer.records < promised:
        raise fewer_than_promised(path, promised, gatherer.records)
    return gatherer.cloud(system=_system(path, header))


def _system(path: Path, header: laspy.LasHeader) -> System:
    """Older files give their units and their heights' system as GeoTIFF keys, which laspy skips."""
    keys = {
        key.id: key.value_offset
        for record in header.vlrs.get("GeoKeyDirectoryVlr")
        for key in record.geo_keys
    }
    try:
        crs = header.parse_crs()
    except pyproj.exceptions.CRSError as error:
        raise LithoscopeError(
            f"{path} declares a coordinate system that cannot be read, so its units are unknown. "
            "Assign it one (in QGIS: Assign projection)."
        ) from error
    if crs is not None and crs.is_geographic and LINEAR_UNITS_KEY in keys:
        crs = None  # A grid of its own, of which only the datum has a code.
    if crs is not None and not crs.is_compound and VERTICAL_SYSTEM_KEY in keys:
        with suppress(pyproj.exceptions.CRSError):
            heights = pyproj.CRS.from_epsg(keys[VERTICAL_SYSTEM_KEY])
            crs = pyproj.crs.CompoundCRS(f"{crs.name} + {heights.name}", [crs, heights])
    system = system_of(crs)
    if crs is None and (across := UNIT_CODES.get(keys.get(LINEAR_UNITS_KEY, 0))):
        system = System(None, across, across)
    return replace(system, up=UNIT_CODES.get(keys.get(VERTICAL_UNITS_KEY, 0), system.up))
