"""A frame as a JSON file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.crs import CRS

from lithoscope.errors import LithoscopeError
from lithoscope.frames.frame import FARTHEST, Frame
from lithoscope.records import MALFORMED
from lithoscope.storage import staged_file

FORMAT_VERSION = 1
VECTORS = ("origin", "u_axis", "v_axis")
# Leaves room for axes that were typed to three decimals.
SQUARENESS = 2e-3


def frame_fields(frame: Frame) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        **{name: getattr(frame, name).tolist() for name in VECTORS},
        "radius": frame.radius,
        "middle": frame.middle,
        "crs": frame.crs,
        "map_crs": frame.map_crs,
    }


def write_frame(path: Path, frame: Frame, record: Mapping[str, Any] | None = None) -> None:
    """`record` says how the frame was found, for a person to read."""
    text = json.dumps({**frame_fields(frame), **(record or {})}, indent=2, allow_nan=False)
    with staged_file(path) as draft:
        draft.write_text(text + "\n", "utf-8")


def read_frame(path: Path) -> Frame:
    if not path.is_file():
        raise LithoscopeError(f"The frame {path} does not exist. Check the path.")
    try:
        fields = json.loads(path.read_bytes())
        if fields.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise LithoscopeError(f"{path} was written by a later Lithoscope. Update this one.")
        return _checked(fields)
    except MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise LithoscopeError(
            f"{path} is not a frame ({cause}). Make one with the tool 'frame' (Place a facade)."
        ) from error


def _checked(fields: dict[str, Any]) -> Frame:
    origin, u_axis, v_axis = (np.array(fields[name], float).reshape(3) for name in VECTORS)
    radius = None if fields.get("radius") is None else float(fields["radius"])
    middle = float(fields.get("middle", 0))
    if not (np.abs([*origin, *u_axis, *v_axis, middle, radius or 0]) < FARTHEST).all():
        raise ValueError("it holds a value that is no length")
    square = u_axis @ u_axis
    if max(abs(u_axis @ v_axis), abs(v_axis @ v_axis - square)) >= SQUARENESS * square:
        raise ValueError("its axes are not at right angles and of one length")
    if radius is not None and radius < 1e-3:
        raise ValueError("its radius is under a millimetre")
    crs, map_crs = (
        CRS.from_user_input(fields[name]).to_wkt() if fields.get(name) else None
        for name in ("crs", "map_crs")
    )
    return Frame(origin, u_axis, v_axis, radius, middle, crs, map_crs)
