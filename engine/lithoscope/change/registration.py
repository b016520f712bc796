"""Lays an earlier survey exactly over a later one."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from lithoscope.imagery.layers import Geometries, transformed
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.imagery.reducing import box_of, placing, reduced
from lithoscope.inference.tiling import Box

OVERVIEW_PX, PROBE_PX, PROBES_ACROSS = 1500, 192, 6
LEAST_PROBES, LEAST_KEYPOINTS, LEAST_DEFECTS = 4, 25, 3
# Brickwork repeats itself, so the map's word stands unless another fits clearly more windows.
MAP_FAVOUR = 1.2


@dataclass(frozen=True)
class Registration:
    """`motion` leads from the earlier image's pixels to the later's, in which `residual` is."""

    motion: Affine
    residual: float
    by: str


def seen_again(
    earlier: Orthophoto, motion: Affine, box: Box, size: tuple[int, ...]
) -> NDArray[np.float32]:
    """The earlier image where the later has this box, as a picture of that size. NaN off it."""
    source = box_of(transformed(shapely.box(*box), ~motion)).grown(2).clipped(earlier.box)
    if not source.width or not source.height:
        return np.full((*size[:2], 3), np.nan, np.float32)
    zoom = size[1] / box.width * abs(motion.determinant) ** 0.5
    rgb = reduced(earlier, source, max(1, round(max(source.width, source.height) * zoom)))
    # OpenCV counts from a pixel's centre, and Affine from its corner.
    half = Affine.translation(0.5, 0.5)
    move = ~half @ ~placing(box, size) @ motion @ placing(source, rgb.shape) @ half
    matrix = np.reshape(move, (3, 3))[:2]
    warped = cv2.warpAffine(rgb.astype(np.float32), matrix, size[1::-1], borderValue=(np.nan,) * 3)
    return np.asarray(warped, np.float32)


def on_images(earlier: Orthophoto, later: Orthophoto, by_map: Affine) -> Registration | None:
    """By keypoints on overviews, and then by correlating windows at full resolution."""
    found = [_refined(earlier, later, by_map)]
    beatable = found[0][0] * MAP_FAVOUR < PROBES_ACROSS**2
    if beatable and (start := _by_keypoints(earlier, later)) is not None:
        found.append(_refined(earlier, later, start))
    agreeing, best = max(found, key=lambda one: one[0] * (MAP_FAVOUR if one is found[0] else 1))
    return best if agreeing >= LEAST_PROBES else None


def _by_keypoints(earlier: Orthophoto, later: Orthophoto) -> Affine | None:
    found = []
    for image in (earlier, later):
        rgb = reduced(image, image.box, OVERVIEW_PX)
        points, values = cv2.SIFT.create(2500).detectAndCompute(rgb, None)
        if len(points) < LEAST_KEYPOINTS:
            return None
        places = placing(image.box, rgb.shape) @ tuple(np.transpose([p.pt for p in points]) + 0.5)
        found.append((np.transpose(places), values))
    (before, ours), (after, theirs) = found
    pairs = cv2.BFMatcher().knnMatch(ours, theirs, 2)
    good = np.array([(a.queryIdx, a.trainIdx) for a, b in pairs if a.distance < 0.75 * b.distance])
    if len(good) < LEAST_KEYPOINTS:
        return None
    slack = 3 * max(1, max(later.box) / OVERVIEW_PX)
    motion, agreeing = _fitted(before[good[:, 0]], after[good[:, 1]], slack)
    return motion if agreeing.sum() >= LEAST_KEYPOINTS else None


def _fitted(
    before: NDArray[np.float64], after: NDArray[np.float64], slack: float
) -> tuple[Affine, NDArray[np.bool_]]:
    matrix, agreeing = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=slack)
    if matrix is None:
        return Affine.identity(), np.zeros(len(before), bool)
    return Affine(*matrix.ravel().tolist()), agreeing.ravel() > 0


def _refined(earlier: Orthophoto, later: Orthophoto, motion: Affine) -> tuple[int, Registration]:
    shared = box_of(transformed(shapely.box(*earlier.box), motion)).clipped(later.box).grown(-8)
    side = min(PROBE_PX, shared.width // 2, shared.height // 2)
    middles, shifts = [], []
    for share in np.ndindex(PROBES_ACROSS, PROBES_ACROSS) if side >= 32 else ():
        room = np.array([shared.width, shared.height]) - side
        left, top = (shared[:2] + room * share // (PROBES_ACROSS - 1)).tolist()
        box = Box(left, top, left + side, top + side)
        new = reduced(later, box, side).mean(axis=2, dtype=np.float32)
        old = seen_again(earlier, motion, box, new.shape).mean(axis=2)
        if min(old.std(), new.std()) > 1:
            taper = cv2.createHanningWindow((side, side), cv2.CV_32F)
            shift, response = cv2.phaseCorrelate(old - old.mean(), new - new.mean(), taper)
            if response > 0.15:
                middles.append((left + side / 2, top + side / 2))
                shifts.append(shift)
    if len(middles) < LEAST_PROBES:
        return 0, Registration(motion, 0, "images")
    before, after = np.array(middles), np.add(middles, shifts)
    step, agreeing = _fitted(before, after, 2)
    misses = np.linalg.norm(np.transpose(step @ tuple(before.T)) - after, axis=1)
    residual = float(np.quantile(misses[misses < 10], 0.8)) if agreeing.any() else 0
    return int(agreeing.sum()), Registration(step @ motion, residual, "images")


def on_defects(before: Geometries, after: Geometries, by_map: Affine) -> Registration | None:
    """The shift on which most defects of like size agree. Shapes are in their own pixels."""
    before = transformed(before, by_map)
    if min(len(before), len(after)) < LEAST_DEFECTS:
        return None
    old, new = (shapely.get_coordinates(shapely.centroid(one)) for one in (before, after))
    one, other = shapely.STRtree(shapely.points(new)).query_nearest(shapely.points(old), 50)
    alike = np.abs(np.log(shapely.area(before[one]) / shapely.area(after[other]))) < 0.2
    shifts = (new[other] - old[one])[alike]
    if len(shifts) < LEAST_DEFECTS:
        return None
    shift = np.median(shifts, axis=0)
    residual = float(np.median(np.linalg.norm(shifts - shift, axis=1)))
    motion = Affine.translation(*shift) @ by_map
    return Registration(motion, residual, "defects") if residual < 2 else None


def overlap(before: Geometries, after: Geometries, motion: Affine) -> float:
    """The area that some of the earlier defects share with later ones."""
    some = transformed(before[:: 1 + len(before) // 500], motion)
    one, other = shapely.STRtree(after).query(some)
    return float(shapely.area(shapely.intersection(some[one], after[other])).sum())
