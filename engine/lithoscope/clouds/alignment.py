"""Moves one scan onto another: a coarse fit by features, then robust point-to-plane ICP."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lithoscope import progress
from lithoscope.clouds.cloud import sample
from lithoscope.clouds.gauges import MAD_TO_SIGMA
from lithoscope.clouds.open3d_library import import_open3d
from lithoscope.clouds.outside import Shape, find_outside
from lithoscope.clouds.scans import Scan
from lithoscope.clouds.tree import ball_moments, planes
from lithoscope.errors import LithoscopeError
from lithoscope.frames.frame import Floats

# The coarse fit sees about this many points of the smaller scan, and the fine one these.
COARSE_POINTS = 5000
MOVING_POINTS, FIXED_POINTS = 40_000, 300_000
ROUNDS = 5
# Two carvings of one design agree within about this share of their size.
LIKENESS = 0.005
LEAST_OVERLAP = 0.15
# Of the points within four tolerances, a wrong fit has a quarter to a half within one.
LEAST_SHARPNESS = 0.6
# The mean square slope against the freest motion: that of a relief of one degree.
LEAST_GRIP = 3e-4

Chooser = Callable[[Floats], NDArray[np.bool_]]


@dataclass(frozen=True)
class Alignment:
    """`residual` is the robust scatter about the reference, and `overlap` the share that fits."""

    transform: Floats
    residual: float
    overlap: float


def moved(points: Floats, transform: Floats) -> Floats:
    return points @ transform[:3, :3].T + transform[:3, 3]


def align(compared: Scan, reference: Scan, is_stable: Chooser | None = None) -> Alignment:
    """With `is_stable`, only those of the reference's points decide the fine fit."""
    scans = (compared, reference)
    if min(len(scan.points) for scan in scans) < 100:
        raise LithoscopeError("A cloud of under 100 points cannot be aligned. Leave out --align.")
    spacing = max(scan.spacing() for scan in scans)
    area = min(scan.spacing() ** 2 * len(scan.points) for scan in scans)
    voxel = max(np.sqrt(area / COARSE_POINTS), 1.5 * spacing)
    # Open3D's fits lose their footing far from the origin.
    centring = _shift(-np.median(sample(compared.points, 1000), axis=0))
    transform = _coarse(compared, reference, centring, voxel)
    progress.advance(0.6)
    radius = max(3 * spacing, 8 * reference.roughness)
    fixed, moving = sample(reference.points, FIXED_POINTS), sample(compared.points, MOVING_POINTS)
    if is_stable and (fixed := fixed[is_stable(fixed)]).size < 300:
        raise LithoscopeError("The stable areas cover next to none of the reference. Redraw them.")
    target = _cloud(fixed, _normals(reference, fixed, radius))
    stride = spacing * max(1, len(reference.points) / FIXED_POINTS) ** 0.5
    width = voxel
    for turn in range(ROUNDS):
        reach = max(2 * stride, width)
        source = _cloud(moved(moving, transform))
        step = _icp(source, target, np.eye(4), reach, width)
        transform = np.asarray(step.transformation) @ transform
        points, normals, misses = _pairs(moved(moving, transform), target, step)
        if turn < ROUNDS - 2 and len(misses) > 100:
            shift, misses = _least_median(points, normals, misses)
            transform = shift @ transform
        residual = MAD_TO_SIGMA * float(np.median(np.abs(misses))) if len(misses) else np.inf
        # The kernel narrows to the noise, which shuts out whatever has changed.
        width = float(np.clip(3 * residual, max(width / 20, spacing / 100), width))
    overlap = _judged(compared, reference, transform, radius)
    return Alignment(transform, residual, overlap)


def _shift(step: Floats) -> Floats:
    transform = np.eye(4)
    transform[:3, 3] = step
    return transform


def _normals(scan: Scan, points: Floats, radius: float) -> Floats:
    return np.nan_to_num(planes(ball_moments(scan.tree, points, radius))[0])


def _cloud(points: Floats, normals: Floats | None = None) -> Any:
    open3d = import_open3d()
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(np.ascontiguousarray(points)))
    if normals is not None:
        cloud.normals = open3d.utility.Vector3dVector(np.ascontiguousarray(normals))
    return cloud


def _icp(source: Any, target: Any, start: Floats, reach: float, width: float) -> Any:
    fits = import_open3d().pipelines.registration
    estimate = fits.TransformationEstimationPointToPlane(fits.TukeyLoss(width))
    limit = fits.ICPConvergenceCriteria(max_iteration=20)
    return fits.registration_icp(source, target, reach, start, estimate, limit)


def _pairs(points: Floats, target: Any, fit: Any) -> tuple[Floats, Floats, Floats]:
    """The points that found a partner, its normal, and how far they are from its plane."""
    ours, theirs = np.asarray(fit.correspondence_set).reshape(-1, 2).T
    normals = np.asarray(target.normals)[theirs]
    offsets = points[ours] - np.asarray(target.points)[theirs]
    return points[ours], normals, (offsets * normals).sum(axis=1)


def _least_median(points: Floats, normals: Floats, misses: Floats) -> tuple[Floats, Floats]:
    """The small motion that best suits most of the points, and the misses after it.

    ICP alone settles on a tilt between a changed third of a wall and the rest.
    """
    from scipy.spatial.transform import Rotation

    centre, random = points.mean(axis=0), np.random.default_rng(0)
    terms = np.hstack([np.cross(points - centre, normals), normals])
    tries, jury = (random.integers(len(misses), size=size) for size in ((1000, 10), 2000))
    motions = np.vstack([np.zeros(6), *(np.linalg.pinv(terms[tries]) @ -misses[tries, None]).mT])
    left = np.median(np.abs(misses[jury] + motions @ terms[jury].T), axis=1)
    best = motions[left.argmin() if left.min() < 0.9 * left[0] else 0]
    transform = np.eye(4)
    transform[:3, :3] = Rotation.from_rotvec(best[:3]).as_matrix()
    return _shift(centre + best[3:]) @ transform @ _shift(-centre), misses + terms @ best


def _coarse(compared: Scan, reference: Scan, centring: Floats, voxel: float) -> Floats:
    """The best of several starts. Staying put wins a tie, since buildings repeat themselves."""
    open3d = import_open3d()
    fits = open3d.pipelines.registration
    open3d.utility.random.seed(0)
    neighbours = open3d.geometry.KDTreeSearchParamHybrid(5 * voxel, 100)

    def thinned(scan: Scan, transform: Floats) -> tuple[Floats, Floats]:
        some = _cloud(sample(scan.points, FIXED_POINTS)).voxel_down_sample(voxel)
        points = np.asarray(some.points)
        outside = find_outside(Shape.of(scan), None, None, scan.hints)
        return moved(points, transform), outside.turned(points, _normals(scan, points, 2 * voxel))

    target = _cloud(*thinned(reference, np.eye(4)))
    theirs = fits.compute_fpfh_feature(target, neighbours)
    points, normals = thinned(compared, centring)
    source = _cloud(points)

    def refined(start: Floats) -> tuple[float, Floats]:
        for reach in (4 * voxel, 1.5 * voxel):
            start = _icp(source, target, start, reach, reach).transformation
        step = _icp(source, target, start, voxel, voxel / 2)
        misses = _pairs(moved(points, step.transformation), target, step)[2]
        return float(np.exp(-((misses / (0.15 * voxel)) ** 2)).sum()), step.transformation

    score, transform = refined(_shift(-centring[:3, 3]))
    found = [(1.1 * score, transform)]
    # Which side is outside may have been guessed differently for the two.
    for side in (1, -1):
        ours = fits.compute_fpfh_feature(_cloud(points, side * normals), neighbours)
        checks = [
            fits.CorrespondenceCheckerBasedOnEdgeLength(0.9),
            fits.CorrespondenceCheckerBasedOnDistance(1.5 * voxel),
        ]
        start = fits.registration_ransac_based_on_feature_matching(
            source, target, ours, theirs, True, 1.5 * voxel, checkers=checks,
            criteria=fits.RANSACConvergenceCriteria(100_000, 0.999),
        )  # fmt: skip
        found.append(refined(start.transformation))
        progress.advance(0.1 + 0.15 * len(found))
    return np.asarray(max(found, key=lambda one: one[0])[1]) @ centring


def _judged(compared: Scan, reference: Scan, transform: Floats, radius: float) -> float:
    """The overlap. A fit that is poor, or free to slide, is refused."""
    scans, names = (compared, reference), f"{compared.path.name} and {reference.path.name}"
    spacing = max(scan.spacing(0.9) for scan in scans)
    noise = np.hypot(compared.roughness, reference.roughness)
    tolerance = max(2.5 * noise, LIKENESS * min(scan.size for scan in scans))
    own = sample(compared.points, MOVING_POINTS)
    points = moved(own, transform)
    feet = reference.closest(points, 2 * spacing + 4 * tolerance)
    near = np.isfinite(feet[:, 0])
    own, points, feet = own[near], points[near], feet[near]
    theirs = _normals(reference, feet, radius)
    misses = np.abs(((points - feet) * theirs).sum(axis=1))
    fitting = misses < tolerance
    areas = [scan.spacing() ** 2 * len(scan.points) for scan in scans]
    overlap = min(1.0, fitting.sum() / len(near) * areas[0] / min(areas))
    if overlap < LEAST_OVERLAP or fitting.sum() < LEAST_SHARPNESS * (misses < 4 * tolerance).sum():
        raise LithoscopeError(
            f"{names} could not be aligned: at the best fit only {overlap:.0%} of the surface "
            f"agrees within {1000 * tolerance:,.1f} mm, and no better than by chance. Check that "
            "they show the same thing, in the same units."
        )
    # Each scan's own normals, since noise in only one would pass for relief.
    ours = _normals(compared, own[fitting], radius) @ transform[:3, :3].T
    theirs, arms = theirs[fitting], points[fitting] - points[fitting].mean(axis=0)
    ours *= np.sign((ours * theirs).sum(axis=1, keepdims=True))
    arms /= np.sqrt((arms**2).sum(axis=1).mean())
    one, other = (np.hstack([normals, np.cross(arms, normals)]) for normals in (ours, theirs))
    grip = np.linalg.eigvalsh(one.T @ other + other.T @ one)[0] / (2 * len(arms))
    if grip < LEAST_GRIP:
        raise LithoscopeError(
            f"{names} could not be aligned: the fit is unconstrained, since they share only a "
            "flat or evenly round surface that can slide. Include corners or relief, or register "
            "them on targets and leave out --align."
        )
    return float(overlap)
