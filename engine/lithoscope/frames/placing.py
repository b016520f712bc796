"""A frame beside a site's coordinate system."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from rasterio.crs import CRS

from lithoscope.errors import LithoscopeError
from lithoscope.frames.file import read_frame
from lithoscope.frames.frame import Frame, unit
from lithoscope.frames.systems import System, conversion, system_of
from lithoscope.imagery.grid import Grid

# As Metashape writes it for a facade, so that its orthophotos and these drawings overlay.
LOCAL_METRES = (
    'LOCAL_CS["Local Coordinates (m)",LOCAL_DATUM["Local Datum",0],'
    'UNIT["metre",1,AUTHORITY["EPSG","9001"]]]'
)


def plan_frame(system: System) -> Frame:
    """The map is the site's own x and y."""
    wkt = system.horizontal.to_wkt() if system.horizontal else None
    right, up, _ = np.eye(3) * (system.across if wkt else 1)
    return Frame(np.zeros(3), right, up, crs=wkt, map_crs=wkt)


def map_system(frame: Frame) -> CRS | None:
    """A map in metres with no system of its own gets a local one, so that QGIS can measure."""
    if frame.map_crs:
        return CRS.from_wkt(frame.map_crs)
    return CRS.from_wkt(LOCAL_METRES) if abs(frame.scale - 1) < 1e-3 else None


def frame_in(frame: Frame, system: System) -> Frame:
    """The same frame in another system. Over one building, the change is a rigid motion."""
    try:
        convert = conversion(system_of(frame.crs), system, "The frame")
    except ValueError as error:
        raise LithoscopeError(f"{error}. Make the frame from points in that system.") from error
    if convert is None:
        return frame
    origin, *ends = convert(frame.origin + np.vstack([np.zeros(3), frame.axes[:2]]))
    u_axis, v_axis = unit(np.array(ends) - origin) * frame.scale
    return replace(frame, origin=origin, u_axis=u_axis, v_axis=v_axis)


def frame_of_grid(grid: Grid, path: Path | None, survey: Path) -> Frame:
    """The frame in a file or, without one, that of a plan: the survey's own x and y."""
    wkt = grid.crs.to_wkt() if grid.crs else None
    if path:
        frame, metres = read_frame(path), grid.scale.metres_per_unit
        # Axes of length 1 were typed as directions, and stand for whatever unit the map has.
        factor = metres if metres and abs(frame.scale - 1) < 2e-3 else None
        if factor:
            u_axis, v_axis, _ = frame.axes * factor
            frame = replace(frame, u_axis=u_axis, v_axis=v_axis)
        if metres and abs(frame.scale / metres - 1) > 0.02:
            raise LithoscopeError(
                f"{path} has {frame.scale / metres:.4g} times the scale of {survey}. Fit the frame "
                "on this survey's image, with the same pixel size."
            )
        return replace(frame, map_crs=wkt)
    if grid.scale.metres_per_unit is None:
        cause = "is in a CRS that is not true to scale" if grid.scale.known else "has no scale"
        raise LithoscopeError(
            f"{survey} {cause}, so it has no place in 3D. Give a frame, or map the image "
            "again with its pixel size."
        )
    right, up, _ = np.eye(3) * grid.scale.metres_per_unit
    on_earth = grid.crs is not None and grid.crs.is_projected and not grid.given_pixel_size_mm
    return Frame(np.zeros(3), right, up, crs=wkt if on_earth else None, map_crs=wkt)
