"""The damage in each of a set of places: units, the cells of a heat map, or whole surveys."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from lithoscope.quantities.overlay import Values


@dataclass(frozen=True)
class Amount:
    """One entry for each place. Metres are NaN without a scale. Where unseen, all are zero.

    `count` is of all defects. Areas and lengths are of outlines, and boxes are added up apart.
    """

    seen_px: Values
    seen_m2: Values
    area_px: Values
    area_m2: Values
    length_px: Values
    length_m: Values
    count: Values
    box_count: Values
    boxed_px: Values
    boxed_m2: Values

    @property
    def percent(self) -> Values:
        """Of the area seen. NaN where that is none, or where boxes are all there is."""
        return self._share(self.measured("area_m2"), self.measured("area_px"))

    @property
    def boxed_percent(self) -> Values:
        return self._share(self.boxed_m2, self.boxed_px)

    @property
    def marked_percent(self) -> Values:
        """Outlines and boxes together: the most that can be damaged. It serves to rank places."""
        return self._share(self.area_m2 + self.boxed_m2, self.area_px + self.boxed_px)

    def measured(self, name: str) -> Values:
        """Not seen is not the same as none, and nor is a size that boxes leave open."""
        known = self.seen_px > 0
        if name.startswith(("area", "length")):
            known &= (self.box_count == 0) | (self.box_count < self.count)
        return np.where(known, getattr(self, name), np.nan)

    def _share(self, square_metres: Values, pixels: Values) -> Values:
        scaled = np.isfinite(self.seen_m2)
        seen = np.where(scaled, self.seen_m2, self.seen_px)
        area = np.where(scaled, square_metres, pixels)
        return np.minimum(100 * area / np.where(seen > 0, seen, np.nan), 100)

    def each(self, change: Callable[[Values], Any]) -> "Amount":
        return Amount(*(change(getattr(self, one.name)) for one in fields(self)))


@dataclass(frozen=True)
class Tally:
    """`damaged` counts once whatever lies under several classes."""

    damaged: Amount
    classes: dict[str, Amount]

    def each(self, change: Callable[[Values], Any]) -> "Tally":
        classes = {key: amount.each(change) for key, amount in self.classes.items()}
        return Tally(self.damaged.each(change), classes)

    def summed(self) -> "Tally":
        return self.each(lambda values: values.sum(keepdims=True))


def joined(tallies: Sequence[Tally]) -> Tally:
    """The places of several surveys, one after another."""

    def chain(amounts: list[Amount]) -> Amount:
        columns = ([getattr(amount, one.name) for amount in amounts] for one in fields(Amount))
        return Amount(*map(np.concatenate, columns))

    keys = dict.fromkeys(key for tally in tallies for key in tally.classes)
    unseen = [tally.damaged.each(np.zeros_like) for tally in tallies]
    return Tally(
        chain([tally.damaged for tally in tallies]),
        {
            key: chain([one.classes.get(key, no) for one, no in zip(tallies, unseen, strict=True)])
            for key in keys
        },
    )
