"""Pairs the defects of two surveys, and says what became of each. Shapes are in pixels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.sparse import coo_array, csgraph

from lithoscope.survey.defects import Defect

CHANGES = ("new", "grown", "shrunk", "unchanged", "gone", "not_seen")
# Defects this many levels of detection apart are one that has split or merged.
KIN = 3
# Less change is not reported: pixels of area and of length, and a share of the defect.
LEAST_AREA, LEAST_LENGTH, LEAST_SHARE = 25, 10, 0.05
# A crack has widened if by this share and this many pixels.
WIDER_SHARE, WIDER_PX = 0.2, 0.75
# With no images to go by, a prediction that is less sure may have flickered at the threshold.
SURE = 0.7
# Two boxes that overlap by this IoU may be one object. A detector's boxes waver by this share.
KIN_IOU, WAVERING = 0.1, 0.2


@dataclass(frozen=True)
class Side:
    """What one survey has of a defect, which may be several features or none."""

    defects: Sequence[Defect]
    shape: shapely.Geometry
    lines: shapely.Geometry

    @classmethod
    def of(cls, defects: Sequence[Defect], within: shapely.Geometry | None = None) -> "Side":
        def united(parts: list[shapely.Geometry]) -> shapely.Geometry:
            whole = parts[0] if len(parts) == 1 else shapely.union_all(parts)
            return whole if within is None or within.covers(whole) else whole.intersection(within)

        lines = [one.lines for one in defects if one.lines is not None]
        return cls(defects, united([one.shape for one in defects]), united(lines))

    @property
    def width(self) -> float | None:
        """The mean along all its cracks that the image resolves."""
        rows = [
            (one.measures.width_px, one.measures.length_px)
            for one in self.defects
            if one.measures.width_px and one.measures.length_px
        ]
        return sum(w * n for w, n in rows) / sum(n for _, n in rows) if rows else None


@dataclass(frozen=True)
class Fate:
    change: str
    key: str
    before: Side
    after: Side

    @property
    def boxed(self) -> bool:
        return any(one.boxed for one in (*self.before.defects, *self.after.defects))


@dataclass(frozen=True)
class Judge:
    """`level` is the level of detection, and `differ` asks the images, if they are at hand.

    If the model `may_flicker`, what it alone drew needs more than a difference of shape.
    """

    level: float
    may_flicker: bool
    differ: Callable[[shapely.Geometry, bool], bool] | None

    def fates(
        self, key: str, before: Sequence[Defect], after: Sequence[Defect], seen: shapely.Geometry
    ) -> Iterator[Fate]:
        """`seen` is where both surveys looked for the class."""
        defects = [*before, *after]
        families = self._families(defects, len(before))
        # An outline can be compared with a box only by its own box.
        for members in families:
            if any(defects[at].boxed for at in members):
                for at in members:
                    defects[at] = _as_box(defects[at])
        shapes = np.array([one.shape for one in defects], object)
        shapely.prepare(seen)
        areas = shapely.area(shapes)
        cut = ~shapely.covers(seen, shapes)
        inside = np.where(cut, 0, areas)
        inside[cut] = shapely.area(shapely.intersection(shapes[cut], seen))
        for members in families:
            old = [defects[at] for at in members if at < len(before)]
            new = [defects[at] for at in members if at >= len(before)]
            if inside[members].sum() < (0.1 if old and new else 0.5) * areas[members].sum():
                yield Fate("not_seen", key, Side.of(old), Side.of(new))
            else:
                sides = Side.of(old, seen), Side.of(new, seen)
                yield Fate(self._change(*sides), key, *sides)

    def _families(self, defects: Sequence[Defect], count: int) -> list[np.ndarray]:
        """The first `count` are the earlier ones. Outlines split and merge, and boxes pair off."""
        shapes = np.array([one.shape for one in defects], object)
        boxed = np.array([one.boxed for one in defects], bool)
        pairs = _box_pairs(shapes, boxed, count)
        outlines = shapes.copy()
        outlines[boxed] = outlines[pairs] = None
        near = shapely.STRtree(outlines[count:]).query(
            outlines[:count], "dwithin", KIN * self.level
        )
        one, other = np.concatenate([pairs, np.add(near.T, (0, count))]).T
        links = coo_array((np.ones(len(one)), (one, other)), (len(shapes),) * 2)
        family = csgraph.connected_components(links, directed=False)[1]
        order = np.argsort(family, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(family[order])) + 1)

    def _change(self, before: Side, after: Side) -> str:
        defects = [*before.defects, *after.defects]
        doubted = self.may_flicker and not any(one.edited for one in defects)
        if not (before.defects and after.defects):
            side = after if after.defects else before
            if doubted and self.differ:
                real = self.differ(side.shape, defects[0].boxed)
            else:
                real = not doubted or any(_is_sure(one) for one in defects)
            return "unchanged" if not real else "new" if after.defects else "gone"
        gained, lost = self._beyond(after, before, doubted), self._beyond(before, after, doubted)
        if not (before.lines.is_empty or after.lines.is_empty):
            least = max(LEAST_LENGTH, LEAST_SHARE * before.lines.length)
        else:
            wavers = defects[0].boxed and doubted and not self.differ
            least = max(LEAST_AREA, (WAVERING if wavers else LEAST_SHARE) * before.shape.area)
        if abs(gained - lost) > least:
            return "grown" if gained > lost else "shrunk"
        old, new = before.width, after.width
        if old and new and abs(new - old) > max(WIDER_PX, WIDER_SHARE * old):
            both = before.shape.union(after.shape)
            if not (doubted and self.differ) or self.differ(both, False):
                return "grown" if new > old else "shrunk"
        return "unchanged"

    def _beyond(self, side: Side, other: Side, doubted: bool) -> float:
        """The length of a crack, or else the area, that one side has and the other has not."""
        if side.shape.is_empty or side.shape.equals_exact(other.shape, 0):
            return 0
        reach = other.shape.simplify(0.5).buffer(self.level, quad_segs=2)
        pieces = shapely.get_parts(side.shape.difference(reach))
        pieces = pieces[shapely.area(pieces) > 0]
        if doubted and self.differ:
            # Scraps along a hairline touch only at their corners, and are judged together.
            pieces = shapely.get_parts(shapely.union_all(shapely.buffer(pieces, 1, quad_segs=1)))
            boxed = side.defects[0].boxed
            real = [piece.area > LEAST_AREA and self.differ(piece, boxed) for piece in pieces]
            pieces = pieces[np.array(real, bool)]
        extra = shapely.union_all(pieces)
        if side.lines.is_empty or other.lines.is_empty:
            return side.shape.intersection(extra).area
        return side.lines.intersection(extra).length


def _as_box(defect: Defect) -> Defect:
    if defect.boxed:
        return defect
    return replace(defect, shape=defect.shape.envelope, lines=None, boxed=True)


def _box_pairs(shapes: np.ndarray, boxed: np.ndarray, count: int) -> np.ndarray:
    """Each box with the one defect of the other survey that it overlaps best, as N × 2."""
    boxes = shapely.envelope(shapes)
    pairs = np.add(shapely.STRtree(boxes[count:]).query(boxes[:count]).T, (0, count))
    pairs = pairs[boxed[pairs].any(axis=1)]
    shared = shapely.area(shapely.intersection(*boxes[pairs].T))
    iou = shared / (shapely.area(boxes[pairs]).sum(axis=1) - shared)
    chosen, taken = [], set[int]()
    for pair in pairs[np.argsort(-iou, kind="stable")[: (iou >= KIN_IOU).sum()]].tolist():
        if taken.isdisjoint(pair):
            chosen.append(pair)
            taken.update(pair)
    return np.array(chosen, np.intp).reshape(-1, 2)


def _is_sure(defect: Defect) -> bool:
    return defect.status != "predicted" or (defect.confidence or 1) >= SURE
