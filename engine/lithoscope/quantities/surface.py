"""A survey's defects, ready to be shared out among any set of places."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from lithoscope.imagery.grid import middles
from lithoscope.imagery.layers import Geometries
from lithoscope.outlines.runs import Indices
from lithoscope.quantities.amounts import Amount, Tally
from lithoscope.quantities.overlay import NOTHING, Parts, Values, overlaps, repeats, split
from lithoscope.survey.defects import Measures
from lithoscope.survey.reading import Survey


class Pieces(NamedTuple):
    """Each defect in each place that it reaches into. `area` is in the map's units."""

    defect: Indices
    place: Indices
    area: Values


class Surface:
    """`kind` numbers each defect's class in `keys`. `measures` has a column for each measure.

    A box's area stands under `boxed_m2` and `boxed_px` alone, so no rule takes it for damage.
    """

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.defects = survey.counted
        self.keys = list(dict.fromkeys([*survey.classes, *(one.key for one in self.defects)]))
        numbers = {key: number for number, key in enumerate(self.keys)}
        self.kind = np.array([numbers[one.key] for one in self.defects], np.intp)
        self.shapes = _objects([one.shape for one in self.defects])
        self.area = shapely.area(self.shapes)
        table = np.array([tuple(one.measures) for one in self.defects], float)
        columns = table.reshape(-1, len(Measures._fields)).T
        self.measures = dict(zip(Measures._fields, columns, strict=True))
        self.boxed = np.array([one.boxed for one in self.defects], bool)
        for unit in ("m2", "px"):
            area = self.measures[f"area_{unit}"]
            self.measures[f"boxed_{unit}"] = np.where(self.boxed, area, np.nan)
            area[self.boxed] = np.nan
        self._pixel = abs(survey.grid.transform.determinant)
        self._to_m2 = self._square_metres(self.shapes)
        self._parts = parts = split(self.shapes)
        pairs, boxed = overlaps(parts, parts), self.boxed[parts.owner]
        self._pairs = pairs = pairs.where(boxed[pairs.one] == boxed[pairs.other])
        alike = self.kind[parts.owner[pairs.one]] == self.kind[parts.owner[pairs.other]]
        self._repeats = repeats(parts, pairs)
        self._class_repeats = repeats(parts, pairs.where(alike))
        self._seen = self._find_seen()
        self._seen_parts = {
            id(shape): split(_objects([shape])) for shape in set(self._seen.values())
        }

    @property
    def seen(self) -> shapely.Geometry:
        return self._seen[None]

    def net_areas_m2(self) -> Values:
        """Each outline's, less what an earlier one of its class already covers. A box's is NaN."""
        again = self._class_repeats
        net = self.area - np.bincount(again.owner, again.area, len(self.area))
        return np.where(self.boxed, np.nan, net * self._to_m2)

    def class_overlaps(self) -> dict[tuple[str, str], float]:
        """Square metres under the outlines of both of two classes."""
        one, other = (self._parts.owner[side] for side in self._pairs[:2])
        low, high = np.sort([self.kind[one], self.kind[other]], axis=0)
        count = len(self.keys)
        areas = self._pairs.area * self._to_m2[one] * ~self.boxed[one]
        sums = np.bincount(low * count + high, areas, count**2)
        return {
            (self.keys[pair // count], self.keys[pair % count]): float(sums[pair])
            for pair in np.flatnonzero(sums)
        }

    def whole(self) -> Tally:
        def everywhere(parts: Parts) -> Pieces:
            return Pieces(parts.owner, np.zeros_like(parts.owner), parts.area)

        pieces = Pieces(np.arange(len(self.area)), np.zeros(len(self.area), np.intp), self.area)
        seen = {key: np.array([shape.area]) for key, shape in self._seen.items()}
        again = everywhere(self._repeats), everywhere(self._class_repeats)
        to_m2 = self._square_metres(_objects([self.seen]))
        return self._tally(pieces, np.ones(len(self.area)), again, seen, to_m2)

    def share_out(self, places: Geometries, lengths: bool = True) -> tuple[Tally, Pieces]:
        """Without `lengths`, a crack's length is shared out as its area is, which is quicker."""
        parts = split(places)

        def pieces_of(shapes: Parts) -> Pieces:
            one, other, area = overlaps(shapes, parts)
            pairs = shapes.owner[one] * len(places) + parts.owner[other]
            pairs, pair = np.unique(pairs, return_inverse=True)
            return Pieces(*np.divmod(pairs, len(places)), np.bincount(pair, area, len(pairs)))

        pieces = pieces_of(self._parts)
        seen_of = {
            name: np.bincount(*pieces_of(shape)[1:], len(places))
            for name, shape in self._seen_parts.items()
        }
        seen = {key: seen_of[id(shape)] for key, shape in self._seen.items()}
        share = pieces.area / self.area[pieces.defect]
        if lengths:
            share = self._length_shares(pieces, share, parts, len(places))
        again = pieces_of(self._repeats), pieces_of(self._class_repeats)
        return self._tally(pieces, share, again, seen, self._square_metres(places)), pieces

    def _find_seen(self) -> dict[str | None, shapely.Geometry]:
        """Whoever drew a defect outside the coverage saw that much more."""
        covered = {key: self.survey.seen(key) for key in (None, *self.survey.classes)}
        whole = covered[None]
        seen: dict[str | None, shapely.Geometry] = {}
        for key, shape in covered.items():
            if key is not None and shape == whole and seen[None] is whole:
                seen[key] = whole
                continue
            its = self.shapes if key is None else self.shapes[self.kind == self.keys.index(key)]
            shapely.prepare(shape)
            outside = its[~shapely.covers(shape, its)]
            seen[key] = shapely.union_all([shape, *outside]) if len(outside) else shape
        # Equal shapes become one object, and are then laid over the places only once.
        distinct = {shape: shape for shape in seen.values()}
        return {key: distinct[shape] for key, shape in seen.items()}

    def _square_metres(self, shapes: Geometries) -> Values:
        """In a square unit of the map, at each shape."""
        grid = self.survey.grid
        pixels = np.stack(~grid.transform @ tuple(middles(shapes).T), axis=1)
        return grid.scale.pixel_areas(pixels) / self._pixel

    def _length_shares(self, pieces: Pieces, share: Values, places: Parts, count: int) -> Values:
        """A crack that crosses a unit's edge is measured along its centre line."""
        lines = _objects([one.lines for one in self.defects])
        length = shapely.length(lines)
        cut = np.flatnonzero((share < 1 - NOTHING) & (length[pieces.defect] > 0))
        crossing = np.unique(pieces.defect[cut])
        parts = split(lines[crossing])
        part, place = places.tree.query(parts.shapes)
        inside = shapely.length(shapely.intersection(parts.shapes[part], places.shapes[place]))
        wanted = pieces.defect[cut] * count + pieces.place[cut]
        found = crossing[parts.owner[part]] * count + places.owner[place]
        known = np.isin(found, wanted)
        sums = np.bincount(np.searchsorted(wanted, found[known]), inside[known], len(cut))
        share = share.copy()
        share[cut] = sums / length[pieces.defect[cut]]
        return share

    def _tally(
        self,
        pieces: Pieces,
        length_share: Values,
        again: tuple[Pieces, Pieces],
        seen: dict[str | None, Values],
        to_m2: Values,
    ) -> Tally:
        unscaled = 0 * to_m2

        def amount(key: str | None, twice: Pieces) -> Amount:
            def add(some: Pieces, values: Values) -> Values:
                its = key is None or self.kind[some.defect] == self.keys.index(key)
                return np.bincount(some.place, np.nan_to_num(values) * its, len(to_m2))

            def area(factor: Values) -> Values:
                gross, repeated = (add(s, s.area * factor[s.defect]) for s in (pieces, twice))
                return np.maximum(gross - repeated, 0)

            count = add(pieces, np.ones(len(pieces.area)))
            # A class that no run looked for is known only where someone drew it.
            looked = seen[key] if key in seen else seen[None] * (count > 0)
            return Amount(
                seen_px=looked / self._pixel,
                seen_m2=looked * to_m2,
                area_px=area(~self.boxed / self._pixel),
                area_m2=area(~self.boxed * self._to_m2) + unscaled,
                length_px=add(pieces, self.measures["length_px"][pieces.defect] * length_share),
                length_m=add(pieces, self.measures["length_m"][pieces.defect] * length_share)
                + unscaled,
                count=count,
                box_count=add(pieces, self.boxed[pieces.defect]),
                boxed_px=area(self.boxed / self._pixel),
                boxed_m2=area(self.boxed * self._to_m2) + unscaled,
            )

        damaged = amount(None, again[0])
        return Tally(damaged, {key: amount(key, again[1]) for key in self.keys})


def _objects(shapes: list[Any]) -> Geometries:
    return np.fromiter(shapes, object, len(shapes))
