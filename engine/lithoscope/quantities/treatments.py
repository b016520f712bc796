"""What is proposed for a defect, by its class, material and grade."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lithoscope.quantities.materials import names_of
from lithoscope.quantities.rules import GRADES, level_of, names_in
from lithoscope.tables.reading import Table, name_of, read_table
from lithoscope.tables.writing import Sheet

SHIPPED = Path(__file__).with_name("treatments.csv")
COLUMNS = ("class", "material", "grades", "treatment", "unit", "group")
ALIASES = {
    "grades": ["grade"],
    "unit": ["units", "per", "uom"],
    "class": ["damage_class", "damage"],
}
UNITS = {
    "m²": "m2 sqm sq_m m_2 square_metres? square_meters? 平方米",
    "m": "m lm lin_m rm metres? meters? linear_metres? linear_meters? 米",
    "each": "each ea nr no items? pcs? pieces? count 个 处",
}


class Treatment(NamedTuple):
    """An empty class, material or set of levels stands for any."""

    key: str
    material: str
    levels: frozenset[int]
    name: str
    unit: str
    group: str


@dataclass(frozen=True)
class Treatments:
    own: list[Treatment]
    shipped: list[Treatment]

    def proposed(self, key: str, material: str, level: int) -> list[Treatment]:
        """The most exact rows, the user's first. Only rows for any grade fit an ungraded defect."""
        for rows in (self.own, self.shipped):
            for scope in ((name, of) for name in (name_of(key), "") for of in names_of(material)):
                its = [row for row in rows if (row.key, row.material) == scope]
                if found := [row for row in its if not row.levels or level in row.levels]:
                    return found
        return []

    def sheet(self) -> Sheet:
        replaced = {row.key for row in self.own if not row.material and not row.levels}
        listed = {row[:3] for row in self.own}
        kept = [one for one in self.shipped if one.key not in replaced and one[:3] not in listed]
        rows = [
            (*row[:2], " ".join(str(GRADES[level]) for level in sorted(row.levels)), *row[3:])
            for row in (*self.own, *kept)
        ]
        return Sheet("Treatments", COLUMNS, rows)


def units_in(table: Table) -> list[str]:
    """The column `unit` as m², m or each, and empty where it is."""
    units = []
    for row, typed in enumerate(table.texts("unit")):
        name = name_of(typed.rpartition("/")[2]).removeprefix("per_")
        known = [
            unit for unit, names in UNITS.items() if re.fullmatch(names.replace(" ", "|"), name)
        ]
        if name and not known:
            raise table.error(row, f"the unit '{typed}' is not m, m2 or each")
        units.append("".join(known))
    return units


def levels_in(table: Table) -> list[frozenset[int]]:
    """The column `grades`: 'II III', '2, 3' or 'I-III'."""
    sets = []
    for row, typed in enumerate(table.texts("grades")):
        words = set(name_of(typed).split("_")) - {"", "any", "all", "grade", "and", "or", "to"}
        levels = {level_of(word) or 0 for word in words}
        if 0 in levels:
            raise table.error(row, f"the grades '{typed}' are not among I, II and III")
        if levels and re.search("[-–]|to", typed):
            levels = set(range(min(levels), max(levels) + 1))
        sets.append(frozenset(levels))
    return sets


def load_treatments(path: Path | None = None) -> Treatments:
    return Treatments(_read(path) if path else [], _read(SHIPPED))


def _read(path: Path) -> list[Treatment]:
    table = read_table(path, ("class", "treatment", "unit"), ALIASES, sheet="Treatments")
    columns = (names_in(table, "class"), names_in(table, "material"), levels_in(table))
    named = (table.texts("treatment"), units_in(table), table.texts("group"))
    rows = [Treatment(*row) for row in zip(*columns, *named, strict=True)]
    for index, row in enumerate(rows):
        if not row.name or not row.unit:
            raise table.error(index, "the treatment or its unit is empty. Fill it in")
    return rows
