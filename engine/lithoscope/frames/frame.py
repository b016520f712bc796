"""A frame ties map coordinates (u, v) to the site's (x, y, z), which here are always metres.

Depth is in metres too, and positive towards someone who sees u run right and v up.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# Past any coordinate on the earth, even in millimetres and with a zone's number in front.
FARTHEST = 1e12


def unit(vectors: Any) -> Floats:
    """Vectors of length 1. One of no length stays so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


@dataclass(frozen=True, eq=False)
class Frame:
    """`origin` is where (0, 0) lies, and each axis is the step for one unit of the map.

    With a `radius`, the map is wrapped round a cylinder that touches this plane along v at
    u = `middle`, and is cut open on the far side. `crs` is the site's system and `map_crs` the
    map's, as WKT.
    """

    origin: Floats = field(default_factory=lambda: np.zeros(3))
    u_axis: Floats = field(default_factory=lambda: np.eye(3)[0])
    v_axis: Floats = field(default_factory=lambda: np.eye(3)[1])
    radius: float | None = None
    middle: float = 0.0
    crs: str | None = None
    map_crs: str | None = None

    @cached_property
    def scale(self) -> float:
        """Metres in one unit of the map."""
        return float(np.linalg.norm(self.u_axis))

    @cached_property
    def axes(self) -> Floats:
        """Three rows of length 1: right, up and outward. On a cylinder, those at `middle`."""
        return unit(np.array([self.u_axis, self.v_axis, np.cross(self.u_axis, self.v_axis)]))

    def shifted(self, step: Floats) -> Self:
        return replace(self, origin=self.origin + step)

    def to_site(self, places: Floats, depth: Floats | float = 0.0) -> Floats:
        """Rows of (u, v) as rows of (x, y, z)."""
        u, v = np.asarray(places, float).T
        right, out = (u - self.middle) * self.scale, depth + np.zeros(len(u))
        if self.radius is not None:
            angle, reach = right / self.radius, self.radius + out
            right, out = reach * np.sin(angle), reach * np.cos(angle) - self.radius
        steps = np.column_stack([right + self.middle * self.scale, v * self.scale, out])
        return self.origin + steps @ self.axes

    def to_map(self, points: Floats) -> Floats:
        """Rows of (x, y, z) as rows of (u, v, depth)."""
        right, up, out = self.axes @ (points - self.origin - self.middle * self.u_axis).T
        if self.radius is not None:
            out = out + self.radius
            right, out = np.arctan2(right, out) * self.radius, np.hypot(right, out) - self.radius
        return np.array([right / self.scale + self.middle, up / self.scale, out]).T

    def outward(self, places: Floats) -> Floats:
        """The surface's normal at each (u, v)."""
        right, _, out = self.axes
        if self.radius is None:
            return np.broadcast_to(out, (len(places), 3))
        angle = (places[:, :1] - self.middle) * self.scale / self.radius
        return np.sin(angle) * right + np.cos(angle) * out
