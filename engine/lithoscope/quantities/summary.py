"""One survey or several, added up and ranked."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.outlines.runs import Indices
from lithoscope.quantities.amounts import Tally, joined
from lithoscope.quantities.assessment import Assessment, Policy, assess
from lithoscope.quantities.bill import Item, merged
from lithoscope.quantities.overlay import Values
from lithoscope.quantities.units import read_units
from lithoscope.survey.defects import BOX
from lithoscope.survey.folders import surveys_in
from lithoscope.survey.reading import read_survey
from lithoscope.survey.totals import BOXES_ARE_NOT_DAMAGE


class Together(NamedTuple):
    """Two classes, over the places seen for both. A `lift` of 1 is what chance would give."""

    one: str
    other: str
    places_with_both: int
    places_with_one: int
    places_with_other: int
    lift: float
    overlap_m2: float


@dataclass(frozen=True)
class Summary:
    """Units are those of all surveys, one survey's after another's."""

    assessments: Sequence[Assessment]
    policy: Policy
    has_units: bool

    @cached_property
    def by_survey(self) -> Tally:
        return joined([one.whole for one in self.assessments])

    @cached_property
    def whole(self) -> Tally:
        return self.by_survey.summed()

    @cached_property
    def by_unit(self) -> Tally:
        return joined([one.by_unit for one in self.assessments])

    @cached_property
    def by_cell(self) -> Tally:
        return joined([one.by_cell for one in self.assessments])

    @cached_property
    def condition(self) -> Indices:
        return np.concatenate([one.condition for one in self.assessments])

    @cached_property
    def worst(self) -> Indices:
        return np.concatenate([one.worst for one in self.assessments])

    @cached_property
    def ranking(self) -> Indices:
        """The seen units, from the greatest share under outlines and boxes to the least."""
        return np.argsort(-self._percent, kind="stable")[: (self.condition >= 0).sum()]

    @cached_property
    def priorities(self) -> Indices:
        """The seen units in the order of repair: by condition class, then grade, then share."""
        order = np.lexsort((-self._percent, -self.worst, -self.condition))
        return order[: len(self.ranking)]

    @cached_property
    def bill(self) -> list[Item]:
        return merged(item for one in self.assessments for item in one.items)

    @property
    def cost(self) -> float | None:
        """Of the lines that have a price."""
        costs = [item.cost for item in self.bill if item.cost is not None]
        return round(sum(costs), 2) if costs else None

    @property
    def unpriced(self) -> list[Item]:
        return [item for item in self.bill if item.cost is None]

    @property
    def scaled(self) -> bool:
        return all(one.survey.grid.scale.known for one in self.assessments)

    @cached_property
    def has_boxes(self) -> bool:
        return any(one.survey.has_boxes for one in self.assessments)

    def together(self) -> list[Together]:
        """Over the units, or without them the heat map's cells. The commonest pair is first."""
        classes = (self.by_unit if self.has_units else self.by_cell).classes
        overlaps = [one.surface.class_overlaps() for one in self.assessments]
        pairs = []
        for one, other in combinations(classes, 2):
            seen = (classes[one].seen_px > 0) & (classes[other].seen_px > 0)
            first, second = ((classes[key].count > 0) & seen for key in (one, other))
            if first.any() and second.any():
                both, counts = int((first & second).sum()), (int(first.sum()), int(second.sum()))
                lift = both * int(seen.sum()) / (counts[0] * counts[1])
                area = sum(of.get((one, other), 0) + of.get((other, one), 0) for of in overlaps)
                pairs.append(
                    Together(one, other, both, *counts, lift, area if self.scaled else np.nan)
                )
        return sorted(pairs, key=lambda pair: -pair.places_with_both)

    @property
    def _percent(self) -> Values:
        # Rounded, so that equal shares keep the layer's order whatever the rounding of areas.
        return np.nan_to_num(self.by_unit.damaged.marked_percent, nan=-1).round(6)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Python would walk a large survey's objects over and over, for a third of the time."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def summarise(source: Path, units: Path | None, policy: Policy) -> Summary:
    layer = read_units(units) if units else None
    paths = surveys_in(source)
    assessments = []
    for index, path in enumerate(paths):
        assessments.append(assess(read_survey(path), layer, policy))
        progress.advance((index + 1) / len(paths))
    summary = Summary(assessments, policy, layer is not None)
    if not len(summary.ranking):
        raise LithoscopeError(
            f"No unit of {units} lies on what {source} saw. Check that the layer has the right CRS."
        )
    if not summary.scaled:
        name = next(one.survey.path.name for one in assessments if not one.survey.grid.scale.known)
        progress.warn(
            f"{name} has no scale, so its results are in pixels and percent, and rules in metres "
            "cannot grade it. Map it with a pixel size to get metres."
        )
    if any(item.drawn_as == BOX and item.quantity is None for item in summary.bill):
        progress.warn(
            f"{BOXES_ARE_NOT_DAMAGE} Work on boxes that is measured in m or m² has no quantity. "
            "Detect with outlines to get one."
        )
    if policy.rates.path and summary.unpriced:
        names = ", ".join(dict.fromkeys(item.treatment for item in summary.unpriced))
        progress.warn(
            f"The total leaves out what has no rate, or no quantity in its unit: {names}."
        )
    return summary
