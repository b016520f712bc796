"""Rules that grade defects I to III, and put units in the condition classes CC0 to CC3."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lithoscope.outlines.runs import Indices
from lithoscope.quantities.materials import names_of
from lithoscope.quantities.overlay import Values
from lithoscope.survey.defects import Measures
from lithoscope.tables.reading import Table, name_of, read_table
from lithoscope.tables.writing import Sheet

SHIPPED = Path(__file__).with_name("rules.csv")
COLUMNS = ("result", "material", "class", "measure", "at_least")
ALIASES = {"result": ["grade", "condition"], "at_least": ["threshold", "from", "minimum", "min"]}
# Both are indexed by level. A defect that no rule can judge has level 0.
GRADES = (None, "I", "II", "III")
CONDITIONS = ("CC0", "CC1", "CC2", "CC3")
BOX_MEASURES = ("boxed_m2", "boxed_px")
DEFECT_MEASURES = (
    *(name for name in Measures._fields if name != "below_resolution"),
    *BOX_MEASURES,
)
UNIT_MEASURES = ("damaged_percent", "damaged_m2", "boxed_percent", "worst_grade")
Scale = tuple[str | None, ...]


class Rule(NamedTuple):
    """An empty material or class stands for any."""

    result: str
    material: str
    key: str
    measure: str
    at_least: float


def level_of(grade: str) -> int | None:
    """'ii', '2' and 'Grade II' are all 2."""
    word = name_of(grade).removeprefix("grade_").removeprefix("level_")
    return {"i": 1, "ii": 2, "iii": 3, "1": 1, "2": 2, "3": 3}.get(word)


def names_in(table: Table, column: str) -> list[str]:
    """A column of classes or materials, in which several words stand for any."""
    return ["" if name in ("any", "all") else name for name in map(name_of, table.texts(column))]


@dataclass(frozen=True)
class Rules:
    """The user's rules decide whatever they speak of, and the shipped ones the rest."""

    own: list[Rule]
    shipped: list[Rule]

    def grades(
        self, key: str, material: str, boxed: bool, measures: Mapping[str, Values]
    ) -> Indices:
        """The levels of defects of one class and material, all boxes or all outlines."""
        rules = self._fitting(GRADES, name_of(key), material, boxed)
        if not all(np.isnan(measures[rule.measure]).all() for rule in rules):
            known = np.any([np.isfinite(measures[rule.measure]) for rule in rules], axis=0)
            return _highest(rules, GRADES, measures, known.astype(np.intp))
        return np.zeros(len(measures["area_px"]), np.intp)

    def conditions(self, material: str, measures: Mapping[str, Values]) -> Indices:
        """The levels of units of one material. A unit with no defect is always CC0."""
        damaged = measures["damaged_percent"] + measures["boxed_percent"] > 0
        rules = self._fitting(CONDITIONS, "", material)
        return _highest(rules, CONDITIONS, measures, np.zeros(len(damaged), np.intp)) * damaged

    def sheet(self) -> Sheet:
        """The rules in force, as a table that can be edited and given back."""
        own = _for_shape(self.own, boxed=False)
        rules = [
            rule
            for rule in self.shipped
            if not _most_exact(own, _scale_of(rule), rule.key, rule.material)
        ]
        return Sheet("Rules", COLUMNS, [*self.own, *rules])

    def _fitting(self, scale: Scale, key: str, material: str, boxed: bool = False) -> list[Rule]:
        own, shipped = (_for_shape(rules, boxed) for rules in (self.own, self.shipped))
        return _most_exact(own, scale, key, material) or _most_exact(shipped, scale, key, material)


def _for_shape(rules: list[Rule], boxed: bool) -> list[Rule]:
    """A rule for the size of boxes does not displace those for outlines."""
    return [rule for rule in rules if (rule.measure in BOX_MEASURES) == boxed]


def _scale_of(rule: Rule) -> Scale:
    return CONDITIONS if rule.result in CONDITIONS else GRADES


def _most_exact(rules: list[Rule], scale: Scale, key: str, material: str) -> list[Rule]:
    for scope in ((name, made_of) for name in (key, "") for made_of in names_of(material)):
        found = [one for one in rules if (one.key, one.material) == scope and one.result in scale]
        if found:
            return found
    return []


def _highest(
    rules: list[Rule], scale: Scale, measures: Mapping[str, Values], level: Indices
) -> Indices:
    for rule in rules:
        # So that 0.01 m² measured as 0.009999999999 still reaches its threshold.
        reached = measures[rule.measure] >= rule.at_least * (1 - 1e-6)
        level = np.maximum(level, reached * scale.index(rule.result))
    return level


def load_rules(path: Path | None = None) -> Rules:
    return Rules(_read(path) if path else [], _read(SHIPPED))


def _read(path: Path) -> list[Rule]:
    table = read_table(path, ("result", "measure", "at_least"), ALIASES)
    columns = (
        table.texts("result"),
        names_in(table, "material"),
        names_in(table, "class"),
        map(name_of, table.texts("measure")),
        table.filled_numbers("at_least"),
    )
    rules = []
    for row, (typed, material, key, measure, at_least) in enumerate(zip(*columns, strict=True)):
        result = GRADES[level_of(typed) or 0] or typed.upper().replace(" ", "")
        if result not in (*GRADES, *CONDITIONS[1:]):
            raise table.error(row, f"the result '{typed}' is not I, II, III, CC1, CC2 or CC3")
        allowed = UNIT_MEASURES if result in CONDITIONS else DEFECT_MEASURES
        if measure not in allowed:
            raise table.error(row, f"the measure for {result} must be one of {', '.join(allowed)}")
        if key and result in CONDITIONS:
            raise table.error(row, f"{result} is for a whole unit, so leave the class empty")
        rules.append(Rule(result, material, key, measure, at_least))
    return rules
