"""A k-d tree that sorts its points in place, and the compiled loops that search it.

A leaf's points lie side by side in each coordinate, so a loop over them runs several at a time.
The loops share this file because numba's cache does not notice a change in another.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from lithoscope import progress
from lithoscope.clouds.cloud import chunks
from lithoscope.frames.frame import Floats
from lithoscope.inference.runtime import core_count
from lithoscope.threads import thread_pool

Ints = NDArray[np.int32]
Vector = tuple[float, float, float]
LEAF, SMALLEST_LEAF = 64, 8
# Below this depth a node is simply halved, so that no order of points overflows the stack.
DEEPEST_SPLIT, STACK = 90, 128
SPLIT_SAMPLES = 24
BATCH = 1 << 14
# Sums may be reordered, but NaN keeps its meaning.
compiled = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"}
)


class Tree(NamedTuple):
    """`columns` is x, y and z. A node is its first point, its end and its first child, or 0."""

    columns: Floats
    nodes: Ints
    boxes: Floats

    @property
    def points(self) -> Floats:
        return self.columns.T


def build_tree(points: Floats) -> tuple[Tree, Ints]:
    """The tree, and where each of its points was. Points stored by column are sorted in place."""
    columns = by_column(points)
    order = np.arange(len(points), dtype=np.int32)
    nodes = np.empty((2 * len(points) // SMALLEST_LEAF + 1, 3), np.int32)
    nodes = nodes[: _split(columns, order, nodes)].copy()
    boxes = np.empty((len(nodes), 6))
    _bound(columns, nodes, boxes)
    return Tree(columns, nodes, boxes), order


def tree_of(points: Floats) -> tuple[Tree, Ints]:
    """As `build_tree`, on a copy."""
    return build_tree(np.array(points, float, order="F"))


def by_column(points: Floats) -> Floats:
    return np.ascontiguousarray(points.T, float)


def in_batches(count: int, work: Callable[[slice], None]) -> None:
    """Runs `work` over a range, on every core."""
    with thread_pool(core_count()) as pool:
        for done, _ in enumerate(pool.map(work, chunks(count, BATCH)), 1):
            progress.advance(min(done * BATCH / count, 1))


def nearest(tree: Tree, points: Floats, within: float = math.inf) -> Ints:
    """The tree's nearest point to each, or -1. Quickest if neighbours follow each other."""
    found = np.empty(len(points), np.int32)
    _nearest(tree, by_column(points), float(within), found)
    return found


def ball_moments(tree: Tree, centres: Floats, radii: Floats | float) -> Floats:
    """For each ball: its count, its mean from the centre, and xx, yy, zz, xy, xz, yz about that."""
    moments = np.empty((len(centres), 10))
    _balls(tree, by_column(centres), radii + np.zeros(len(centres)), moments)
    return moments


def planes(moments: Floats) -> tuple[Floats, Floats]:
    """Each ball's normal and its points' variance along it. NaN for fewer than three points."""
    fitted = np.empty((len(moments), 4))
    _planes(moments, fitted)
    return fitted[:, :3], fitted[:, 3]


def cylinder_moments(
    tree: Tree, centres: Floats, axes: Floats, radius: float, half: float
) -> Floats:
    """For each cylinder: its count, and its points' mean and sample variance along the axis."""
    moments = np.empty((len(centres), 3))
    _cylinders(tree, by_column(centres), by_column(axes), float(radius), float(half), moments)
    return moments


@compiled
def _split(columns: Floats, order: Ints, nodes: Ints) -> int:
    waiting, depths = np.zeros(STACK, np.int32), np.zeros(STACK, np.int32)
    nodes[0, 0], nodes[0, 1] = 0, len(order)
    count = top = 1
    while top:
        top -= 1
        node, depth = waiting[top], depths[top]
        start, stop = np.int64(nodes[node, 0]), np.int64(nodes[node, 1])
        nodes[node, 2] = 0
        if stop - start <= LEAF:
            continue
        middle = _partition(columns, order, start, stop)
        if middle in (start, stop) or depth > DEEPEST_SPLIT:
            middle = (start + stop) // 2
        middle = min(max(middle, start + SMALLEST_LEAF), stop - SMALLEST_LEAF)
        nodes[node, 2] = count
        nodes[count, 0], nodes[count, 1] = start, middle
        nodes[count + 1, 0], nodes[count + 1, 1] = middle, stop
        waiting[top], waiting[top + 1] = count + 1, count
        depths[top] = depths[top + 1] = depth + 1
        count += 2
        top += 2
    return count


@compiled
def _partition(columns: Floats, order: Ints, start: int, stop: int) -> int:
    """Parts the points at their mean along their longest side, as a few of them show it."""
    step = (stop - start) // SPLIT_SAMPLES
    longest, axis, pivot = -1.0, 0, 0.0
    for side in range(3):
        low = high = columns[side, start]
        total = 0.0
        for index in range(SPLIT_SAMPLES):
            value = columns[side, start + index * step + index * 7 % step]
            low, high, total = min(low, value), max(high, value), total + value
        if high - low > longest:
            longest, axis, pivot = high - low, side, total / SPLIT_SAMPLES
    a, b, c = columns[axis], columns[(axis + 1) % 3], columns[(axis + 2) % 3]
    # Swapping every point costs less than a branch that cannot be predicted.
    # Unsigned indices spare numba its check for negative ones.
    low_end = np.uint64(start)
    for at in range(np.uint64(start), np.uint64(stop)):
        value = a[at]
        a[at], a[low_end] = a[low_end], value
        b[at], b[low_end] = b[low_end], b[at]
        c[at], c[low_end] = c[low_end], c[at]
        order[at], order[low_end] = order[low_end], order[at]
        low_end += np.uint64(value < pivot)
    return np.int64(low_end)  # type: ignore[return-value]


@compiled
def _bound(columns: Floats, nodes: Ints, boxes: Floats) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, 2]
        for axis in range(3):
            if child:
                low = min(boxes[child, axis], boxes[child + 1, axis])
                high = max(boxes[child, axis + 3], boxes[child + 1, axis + 3])
            else:
                low, high = math.inf, -math.inf
                for at in range(np.uint64(nodes[node, 0]), np.uint64(nodes[node, 1])):
                    low, high = min(low, columns[axis, at]), max(high, columns[axis, at])
            boxes[node, axis], boxes[node, axis + 3] = low, high


@compiled
def _gap(boxes: Floats, node: int, x: float, y: float, z: float) -> float:
    """The squared distance to a node's box."""
    at = np.uint64(node)
    dx = max(boxes[at, 0] - x, x - boxes[at, 3], 0.0)
    dy = max(boxes[at, 1] - y, y - boxes[at, 4], 0.0)
    dz = max(boxes[at, 2] - z, z - boxes[at, 5], 0.0)
    return dx * dx + dy * dy + dz * dz


@compiled
def _nearest(tree: Tree, queries: Floats, within: float, found: Ints) -> None:
    columns, nodes, boxes = tree
    waiting, gaps = np.empty(STACK, np.int32), np.empty(STACK)
    for query in range(len(found)):
        x, y, z = queries[0, query], queries[1, query], queries[2, query]
        least, best = within * within, np.int64(-1)
        waiting[0], gaps[0], top = 0, 0.0, 1
        while top:
            top -= 1
            node, gap = np.int64(waiting[top]), gaps[top]
            while gap < least and nodes[node, 2]:
                child = np.int64(nodes[node, 2])
                one, other = _gap(boxes, child, x, y, z), _gap(boxes, child + 1, x, y, z)
                node, gap = child + (other < one), min(one, other)
                waiting[top], gaps[top] = child + (other >= one), max(one, other)
                top += gaps[top] < least
            if gap < least:
                for at in range(np.uint64(nodes[node, 0]), np.uint64(nodes[node, 1])):
                    dx, dy, dz = columns[0, at] - x, columns[1, at] - y, columns[2, at] - z
                    square = dx * dx + dy * dy + dz * dz
                    best = np.int64(at) if square < least else best
                    least = min(least, square)
        found[query] = best


@compiled
def _next_leaf(
    nodes: Ints, boxes: Floats, waiting: Ints, top: int, centre: Vector, reach: Vector
) -> tuple[int, int]:
    """The next leaf whose box meets the box about `centre`, or -1, and the stack's new height."""
    while top:
        top -= 1
        node = np.uint64(waiting[np.uint64(top)])
        apart = False
        for axis in range(3):
            apart |= boxes[node, axis] > centre[axis] + reach[axis]
            apart |= boxes[node, axis + 3] < centre[axis] - reach[axis]
        if not apart:
            child = nodes[node, 2]
            if not child:
                return np.int64(node), top  # type: ignore[return-value]
            waiting[np.uint64(top)], waiting[np.uint64(top + 1)] = child + 1, child
            top += 2
    return -1, 0


@compiled
def _balls(tree: Tree, centres: Floats, radii: Floats, moments: Floats) -> None:
    columns, nodes, boxes = tree
    waiting = np.empty(STACK, np.int32)
    for ball in range(len(radii)):
        x, y, z, radius = centres[0, ball], centres[1, ball], centres[2, ball], radii[ball]
        n = sx = sy = sz = xx = yy = zz = xy = xz = yz = 0.0
        waiting[0], top = 0, 1
        while True:
            leaf, top = _next_leaf(nodes, boxes, waiting, top, (x, y, z), (radius, radius, radius))
            if leaf < 0:
                break
            for at in range(np.uint64(nodes[leaf, 0]), np.uint64(nodes[leaf, 1])):
                dx, dy, dz = columns[0, at] - x, columns[1, at] - y, columns[2, at] - z
                inside = 1.0 if dx * dx + dy * dy + dz * dz <= radius * radius else 0.0
                dx, dy, dz = dx * inside, dy * inside, dz * inside
                n, sx, sy, sz = n + inside, sx + dx, sy + dy, sz + dz
                xx, yy, zz = xx + dx * dx, yy + dy * dy, zz + dz * dz
                xy, xz, yz = xy + dx * dy, xz + dx * dz, yz + dy * dz
        sx, sy, sz = sx / n, sy / n, sz / n
        spread = (xx / n - sx * sx, yy / n - sy * sy, zz / n - sz * sz)
        skew = (xy / n - sx * sy, xz / n - sx * sz, yz / n - sy * sz)
        for index, value in enumerate((n, sx, sy, sz) + spread + skew):  # noqa: RUF005
            moments[ball, index] = value


@compiled
def _planes(moments: Floats, fitted: Floats) -> None:
    """The least eigenvalue in closed form. Its vector is normal to the shifted matrix's rows."""
    for ball in range(len(moments)):
        xx, yy, zz = moments[ball, 4], moments[ball, 5], moments[ball, 6]
        xy, xz, yz = moments[ball, 7], moments[ball, 8], moments[ball, 9]
        mean = (xx + yy + zz) / 3
        a, b, c = xx - mean, yy - mean, zz - mean
        size = math.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
        det = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
        angle = math.acos(min(max(det / (2 * size * size * size), -1.0), 1.0)) / 3
        least = mean + 2 * size * math.cos(angle + 2 * math.pi / 3)
        a, b, c = xx - least, yy - least, zz - least
        longest, nx, ny, nz = 0.0, 0.0, 0.0, 0.0
        for x, y, z in (
            (xy * yz - xz * b, xz * xy - a * yz, a * b - xy * xy),
            (xy * c - xz * yz, xz * xz - a * c, a * yz - xy * xz),
            (b * c - yz * yz, yz * xz - xy * c, xy * yz - b * xz),
        ):
            square = x * x + y * y + z * z
            if square > longest:
                longest, nx, ny, nz = square, x, y, z
        # Points in one line have no normal.
        flat = moments[ball, 0] >= 3 and longest > 1e-14 * mean * mean * mean * mean
        shrink = 1 / math.sqrt(longest) if flat else math.nan
        fitted[ball, 0], fitted[ball, 1], fitted[ball, 2] = nx * shrink, ny * shrink, nz * shrink
        fitted[ball, 3] = max(least, 0.0) if flat else math.nan


@compiled
def _cylinders(
    tree: Tree, centres: Floats, axes: Floats, radius: float, half: float, moments: Floats
) -> None:
    columns, nodes, boxes = tree
    waiting = np.empty(STACK, np.int32)
    for core in range(len(moments)):
        x, y, z = centres[0, core], centres[1, core], centres[2, core]
        nx, ny, nz = axes[0, core], axes[1, core], axes[2, core]
        reach = (
            half * abs(nx) + radius * math.sqrt(ny * ny + nz * nz),
            half * abs(ny) + radius * math.sqrt(nx * nx + nz * nz),
            half * abs(nz) + radius * math.sqrt(nx * nx + ny * ny),
        )
        n = total = squares = 0.0
        waiting[0], top = 0, 0 if math.isnan(x + nx) else 1
        while True:
            leaf, top = _next_leaf(nodes, boxes, waiting, top, (x, y, z), reach)
            if leaf < 0:
                break
            for at in range(np.uint64(nodes[leaf, 0]), np.uint64(nodes[leaf, 1])):
                dx, dy, dz = columns[0, at] - x, columns[1, at] - y, columns[2, at] - z
                along = dx * nx + dy * ny + dz * nz
                across = dx * dx + dy * dy + dz * dz - along * along
                inside = 1.0 if (across <= radius * radius) & (abs(along) <= half) else 0.0
                along *= inside
                n, total, squares = n + inside, total + along, squares + along * along
        moments[core, 0], moments[core, 1] = n, total / n
        moments[core, 2] = max(squares - total * total / n, 0.0) / (n - 1) if n > 1 else math.nan
