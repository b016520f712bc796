"""The frame that carries places on a map closest to their surveyed points."""

from dataclasses import replace

import numpy as np

from lithoscope.frames.frame import Floats, Frame, unit


def fit_flat(places: Floats, points: Floats, scale: float | None = None) -> Frame:
    """Least squares. `scale` is the metres in a unit of the map, fitted too if it is None."""
    flat, solid = places - places.mean(axis=0), points - points.mean(axis=0)
    left, strengths, right = np.linalg.svd(flat.T @ solid, full_matrices=False)
    axes = left @ right * (scale or strengths.sum() / (flat**2).sum())
    return Frame(points.mean(axis=0) - places.mean(axis=0) @ axes, axes[0], axes[1])


def fit_unrolled(places: Floats, points: Floats, middle: float, scale: float | None) -> Frame:
    """A cylinder whose axis runs along v. Raises ValueError if it is seen from inside."""
    from scipy.optimize import least_squares
    from scipy.spatial.transform import Rotation

    centre = points.mean(axis=0)
    local = points - centre
    span = np.ptp(places[:, 0])

    def placed(curl: float, size: float | None) -> Frame:
        """The best place for a map that turns by `curl` radians over the points' span."""
        radius = span / curl
        angle = (places[:, 0] - middle) / radius
        rolled = np.column_stack(
            [middle + radius * np.sin(angle), places[:, 1], radius * (np.cos(angle) - 1)]
        )
        spread = rolled - rolled.mean(axis=0)
        turn = Rotation.align_vectors(local, spread)[0].as_matrix()
        size = size or float((local * (spread @ turn.T)).sum() / (spread**2).sum())
        u_axis, v_axis, _ = turn.T * size
        return Frame(-size * turn @ rolled.mean(axis=0), u_axis, v_axis, radius * size, middle)

    def misses(curl: Floats) -> Floats:
        return (placed(float(curl[0]), scale).to_site(places) - local).ravel()

    def cost(curl: float) -> float:
        return float((misses(np.array([curl])) ** 2).sum())

    curls = np.linspace(0.05, 2 * np.pi, 60)
    start, inside = min(curls, key=cost), min(-curls, key=cost)
    if cost(inside) < cost(start) / 4:
        raise ValueError("they show the cylinder from inside, or the image is mirrored")
    curl = least_squares(misses, [start], bounds=(1e-4, 7), xtol=1e-14, ftol=1e-14).x[0]
    return placed(float(curl), scale).shifted(centre)


def upright(outward: Floats, points: Floats) -> Frame:
    """An elevation of the points: u from their left end, v their height, both in metres."""
    up = np.eye(3)[2]
    frame = Frame(np.zeros(3), unit(np.cross(up, outward)), up)
    u, _, depth = frame.to_map(points).T
    return replace(frame, origin=frame.to_site(np.array([[u.min(), 0]]), np.median(depth))[0])


def around(axis: Floats, points: Floats) -> Frame:
    """The points unrolled about their best circle, and cut open where they have most room."""
    up = unit(axis if axis[np.abs(axis).argmax()] > 0 else -axis)
    right = unit(np.cross(np.eye(3)[1 if abs(up[1]) < 0.9 else 2], up))
    axes = np.array([right, np.cross(right, up)])
    middle = points.mean(axis=0)
    flat = (points - middle) @ axes.T
    terms = np.column_stack([2 * flat, np.ones(len(flat))])
    centre = np.linalg.lstsq(terms, (flat**2).sum(axis=1))[0][:2]
    radius = float(np.median(np.linalg.norm(flat - centre, axis=1)))
    angles = np.sort(np.arctan2(*(flat - centre).T))
    gaps = np.diff(angles, append=angles[0] + 2 * np.pi)
    whole = gaps.max() < np.radians(10)
    facing = 0 if whole else angles[gaps.argmax()] + gaps.max() / 2 + np.pi
    outward = np.array([np.sin(facing), np.cos(facing)]) @ axes
    half = float(radius * (np.pi if whole else np.pi - gaps.max() / 2))
    u_axis = np.cross(up, outward)
    touching = middle + centre @ axes + radius * outward
    return Frame(touching - half * u_axis - (middle @ up) * up, u_axis, up, radius, half)
