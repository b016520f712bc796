"""The damage in each of a set of places: units, the cells of a heat map, or whole surveys."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from lithoscope.quantities.overlay import Values


@dataclass(frozen=True)
class Amount:
    """One entry for each place. Metres are NaN without a scale. Where unseen, all are zero."""

    seen_px: Values
    seen_m2: Values
    area_px: Values
    area_m2: Values
    length_px: Values
    length_m: Values
    count: Values

    @property
    def percent(self) -> Values:
        """Of the area seen, and NaN where that is none."""
        scaled = np.isfinite(self.seen_m2)
        seen = np.where(scaled, self.seen_m2, self.seen_px)
        area = np.where(scaled, self.area_m2, self.area_px)
        return np.minimum(100 * area / np.where(seen > 0, seen, np.nan), 100)

    def where_seen(self, name: str) -> Values:
        """Not seen is not the same as none."""
        return np.where(self.seen_px > 0, getattr(self, name), np.nan)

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
