"""The bill of quantities: treatments, measured, and priced from the user's unit rates."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.quantities import treatments
from lithoscope.quantities.materials import names_of
from lithoscope.quantities.rules import GRADES, names_in
from lithoscope.quantities.treatments import Treatment, Treatments, levels_in, units_in
from lithoscope.survey.taxonomy import Taxonomy
from lithoscope.tables.reading import name_of, read_table

QUANTITY_DECIMALS = 4
ALIASES = {
    **treatments.ALIASES,
    "treatment": ["description", "work", "item"],
    "rate": ["unit_(rate|price|cost).*", "rate_.*", "price.*", "cost_per.*", "cost"],
}


class Rate(NamedTuple):
    """Whatever is empty stands for any. A unit overrules the treatment's."""

    line: int
    treatment: str
    key: str
    material: str
    levels: frozenset[int]
    unit: str
    price: float


@dataclass(frozen=True)
class Item:
    """A line of the bill. `quantity` is None if it cannot be measured in its unit.

    Boxes have lines of their own, since they can be counted but give no area or length.
    """

    treatment: str
    group: str
    key: str
    material: str
    grade: str | None
    drawn_as: str
    defects: int
    quantity: float | None
    unit: str
    rate: float | None

    @property
    def cost(self) -> float | None:
        if self.rate is None or self.quantity is None:
            return None
        return round(self.quantity * self.rate, 2)


@dataclass(frozen=True)
class Rates:
    path: Path | None
    rates: list[Rate]

    def find(
        self, treatment: Treatment, key: str, material: str, level: int, main: bool
    ) -> Rate | None:
        """The most exact rate. One for a class prices only the `main` of its treatments."""
        name, materials = name_of(treatment.name), names_of(material)
        fitting = [
            rate
            for rate in self.rates
            if (name_of(rate.treatment) == name or (main and not rate.treatment))
            and rate.key in ("", name_of(key))
            and rate.material in materials
            and (not rate.levels or level in rate.levels)
        ]

        def exactness(rate: Rate) -> tuple[int, ...]:
            grades = len(rate.levels) or len(GRADES)
            return bool(rate.treatment), bool(rate.key), -materials.index(rate.material), -grades

        best = max(fitting, key=exactness, default=None)
        for rival in fitting:
            if best and exactness(rival) == exactness(best) and rival[-2:] != best[-2:]:
                raise LithoscopeError(
                    f"{self.path}, lines {best.line} and {rival.line}: two different rates for "
                    f"'{treatment.name}'. Remove one."
                )
        return best

    def added_to(self, known: Treatments) -> Treatments:
        """A rate with a class and a treatment of the user's own also proposes that treatment."""
        names = {name_of(one.name) for one in (*known.own, *known.shipped)}
        new = [one for one in self.rates if one.treatment and name_of(one.treatment) not in names]
        if lost := [one.treatment for one in new if not one.key]:
            progress.warn(
                f"{self.path} prices treatments that nothing proposes: {', '.join(lost)}. "
                "Check their spelling, or give each a class."
            )
        own = (
            Treatment(one.key, one.material, one.levels, one.treatment, one.unit or "m²", "")
            for one in new
            if one.key
        )
        return replace(known, own=[*known.own, *dict.fromkeys(own)])


def load_rates(path: Path | None, taxonomy: Taxonomy) -> Rates:
    if path is None:
        return Rates(None, [])
    table = read_table(path, ("rate",), ALIASES, sheet="Bill of quantities")
    keys = {name_of(name): one.key for one in taxonomy.classes for name in (one.term, one.key)}
    rates = []
    for row, (name, key, material, levels, unit, price) in enumerate(
        zip(
            table.texts("treatment"),
            names_in(table, "class"),
            names_in(table, "material"),
            levels_in(table),
            units_in(table),
            table.numbers("rate"),
            strict=True,
        )
    ):
        if price is None:
            continue
        if not (name or key) or price < 0:
            raise table.error(row, "a rate needs a treatment or a class, and cannot be negative")
        if not key and name_of(name) in keys:
            name, key = "", name_of(name)
        rates.append(
            Rate(table.lines[row], name, keys.get(key, key), material, levels, unit, price)
        )
    if not rates:
        raise LithoscopeError(f"{path} has no rate filled in. Type them in the column 'rate'.")
    return Rates(path, rates)


def merged(items: Iterable[Item]) -> list[Item]:
    """One line for each kind of work, the gravest first."""
    lines: dict[Item, list[Item]] = {}
    for item in items:
        lines.setdefault(replace(item, defects=0, quantity=None), []).append(item)
    bill = []
    for line, parts in lines.items():
        total = sum(math.nan if one.quantity is None else one.quantity for one in parts)
        # Rounded here, so that the printed quantity times the rate is the printed cost.
        quantity = None if math.isnan(total) else round(total, QUANTITY_DECIMALS)
        bill.append(replace(line, defects=sum(one.defects for one in parts), quantity=quantity))
    return sorted(bill, key=lambda one: (-GRADES.index(one.grade), one.key, one.material))
