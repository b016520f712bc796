"""The drawing that suits a surface when no frame is given: a plan, an elevation or an unrolling."""

import numpy as np

from lithoscope.clouds.outside import LEVEL, Outside, Shape
from lithoscope.frames.fitting import around, upright
from lithoscope.frames.frame import Floats, Frame, unit

# A column's points lie this near its circle, as a share of the radius, and go this far round.
ROUNDNESS = 0.08
LEAST_TURN = np.radians(90)


def natural_frame(shape: Shape, outside: Outside, viewpoint: Floats | None) -> tuple[Frame, str]:
    """The frame, around the clouds' origin, and its kind."""
    normals = outside.turned(shape.points, shape.normals)
    if shape.normal is None and (column := _column(shape, normals)):
        return column, "unrolled"
    facing = normals.mean(axis=0)
    if shape.normal is not None:
        facing = shape.normal * np.copysign(1, (outside.towards(shape.points) @ shape.normal).sum())
    elif viewpoint is not None:
        facing = viewpoint - shape.points.mean(axis=0)
    elif np.linalg.norm(facing) < 0.2:
        facing = np.array([0.0, -1, 0])
    if abs(unit(facing)[2]) > LEVEL:
        return Frame(), "plan"
    return upright(facing, shape.points), "elevation"


def _column(shape: Shape, normals: Floats) -> Frame | None:
    shares, axes = np.linalg.eigh(normals.T @ normals / len(normals))
    if shares[0] > 0.1:
        return None
    frame = around(np.eye(3)[2] if abs(axes[2, 0]) > 0.9999 else axes[:, 0], shape.points)
    assert frame.radius
    places = frame.to_map(shape.points)
    round_enough = np.quantile(np.abs(places[:, 2]), 0.9) < ROUNDNESS * frame.radius
    return frame if round_enough and np.ptp(places[:, 0]) > LEAST_TURN * frame.radius else None
