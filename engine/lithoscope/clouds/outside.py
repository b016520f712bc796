"""Which side of a surface is the open air, so that loss is negative wherever the wall faces."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lithoscope.clouds.cloud import Hints, sample
from lithoscope.clouds.scans import Scan
from lithoscope.clouds.tree import nearest, planes, tree_of
from lithoscope.frames.frame import Floats, Frame, unit
from lithoscope.frames.systems import compass

GUIDES = 20_000
# A surface is flat if its normals mostly agree, or if it is this thin for its breadth.
AGREEMENT, THINNESS = 0.93, 0.12
LEVEL = 0.7
LINKS = 8
# An orientation is not carried across a sharper edge than this cosine.
SMOOTH = 0.5


@dataclass(frozen=True)
class Shape:
    """Some of a scan's points with unoriented normals. A flat one has an overall `normal`."""

    points: Floats
    normals: Floats
    normal: Floats | None

    @classmethod
    def of(cls, scan: Scan) -> "Shape":
        points = sample(scan.points, GUIDES)
        normals = np.nan_to_num(planes(scan.balls(points, 60)[1])[0])
        spread = points - points.mean(axis=0)
        variances, axes = np.linalg.eigh(spread.T @ spread)
        thin = variances[0] <= THINNESS**2 * variances[1]
        flat = thin or np.abs(normals @ axes[:, 0]).mean() > AGREEMENT
        return cls(points, normals, axes[:, 0] if flat else None)


@dataclass(frozen=True)
class Outside:
    """`towards` gives, for points on the surface, directions that lead into the air."""

    towards: Callable[[Floats], Floats]
    description: str
    known: bool = True

    def turned(self, points: Floats, normals: Floats) -> Floats:
        wrong = np.einsum("ij,ij->i", normals, self.towards(points)) < 0
        return np.where(wrong[:, None], -normals, normals)


def find_outside(
    shape: Shape, viewpoint: Floats | None, frame: Frame | None, hints: Hints | None
) -> Outside:
    if viewpoint is not None:
        seen = Outside(lambda points: unit(viewpoint - points), "the side facing the viewpoint")
        if shape.normal is not None:
            return _flat(shape, shape.normal, seen)
        rays = viewpoint - shape.points
        # The nearest part of a round thing hides the rest, so it has the most say.
        say = np.linalg.norm(rays, axis=1, keepdims=True)
        say = np.exp(-8 * (say - say.min()) / max(np.ptp(say), 1e-9))
        return _guided(shape.points, _consistent(shape, unit(rays) * say), seen.description)
    if frame is not None:
        return Outside(
            lambda points: frame.outward(frame.to_map(points) if frame.radius else points),
            "the front of the frame",
        )
    if hints is not None:
        hinted = _guided(hints.points, hints.directions, f"the side given by {hints.source}")
        if shape.normal is not None and _is_one_sided(hinted, shape, shape.normal):
            return _flat(shape, shape.normal, hinted)
        normals = hinted.turned(shape.points, shape.normals)
        return _guided(shape.points, normals, hinted.description)
    if shape.normal is None:
        normals = _consistent(shape, shape.points - shape.points.mean(axis=0))
        return _guided(shape.points, normals, "the convex side", known=False)
    level = abs(shape.normal[2]) > LEVEL
    # An elevation is usually drawn from the south, or else from the east.
    lead = np.array([0, 0, 1] if level else [0.1, -1, 0], float)
    side = lead if level else shape.normal * np.copysign(1, shape.normal @ lead)
    words = "the upper side" if level else f"the side facing {compass(side)} (north is +Y)"
    return Outside(lambda points: np.broadcast_to(side, points.shape), words, known=False)


def _is_one_sided(outside: Outside, shape: Shape, normal: Floats) -> bool:
    return bool(abs(np.sign(outside.towards(shape.points) @ normal).mean()) > 0.8)


def _flat(shape: Shape, normal: Floats, by: Outside) -> Outside:
    """A grazing view must not turn the normals of a rough wall this way and that."""
    side = normal * np.copysign(1, (by.towards(shape.points) @ normal).sum())
    # On ground, upward is the convention of published distances.
    side = np.eye(3)[2] * np.sign(side[2]) if abs(side[2]) > 0.9 else side
    return Outside(lambda points: np.broadcast_to(side, points.shape), by.description)


def _guided(guides: Floats, directions: Floats, description: str, known: bool = True) -> Outside:
    usable = directions.any(axis=1) | ~directions.any()
    tree, order = tree_of(guides[usable])
    directions = directions[usable][order]
    return Outside(lambda points: directions[nearest(tree, points)], description, known)


def _consistent(shape: Shape, wishes: Floats) -> Floats:
    """Normals that agree with their neighbours. Each smooth part then follows most `wishes`."""
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree

    normals, count = shape.normals, len(shape.points)
    near = KDTree(shape.points).query(shape.points, min(LINKS + 1, count))[1].reshape(count, -1)
    one, other = np.repeat(np.arange(count), near.shape[1]), near.ravel()
    agreement = np.abs((normals[one] * normals[other]).sum(axis=1))
    # A link that runs along the normals crosses to the far side of something thin.
    across = np.abs((unit(shape.points[one] - shape.points[other]) * normals[one]).sum(axis=1))
    kept = (agreement > SMOOTH) & (one != other)
    cost = coo_array(((1.01 - agreement + across)[kept], (one[kept], other[kept])), (count, count))
    forest = csgraph.minimum_spanning_tree(cost).tocoo()
    one, other = forest.row, forest.col
    # Each point stands twice, as it is and flipped, and links join those that agree.
    flip = count * ((normals[one] * normals[other]).sum(axis=1) < 0)
    ends = (np.r_[one, one + count], np.r_[other + flip, other + count - flip])
    links = coo_array((np.ones(len(ends[0])), ends), (2 * count, 2 * count))
    sides = csgraph.connected_components(links, directed=False)[1]
    liking = (normals * wishes).sum(axis=1)
    votes = np.bincount(sides, np.r_[liking, -liking])
    return np.where((votes[sides[:count]] >= 0)[:, None], normals, -normals)
