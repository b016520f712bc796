"""Rules that say which changes need someone's attention."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lithoscope.change.comparison import MEASURES
from lithoscope.change.matching import CHANGES
from lithoscope.quantities.rules import ALIASES, names_in
from lithoscope.survey.defects import BOX
from lithoscope.tables.reading import name_of, read_table

SHIPPED = Path(__file__).with_name("alerts.csv")


class Alert(NamedTuple):
    """An empty class or change stands for any."""

    key: str
    change: str
    measure: str
    at_least: float
    text: str


def load_alerts(path: Path | None) -> list[Alert]:
    aliases = {"at_least": ALIASES["at_least"], "alert": ["message", "text"]}
    table = read_table(path or SHIPPED, ("measure", "at_least", "alert"), aliases)
    columns = (names_in(table, name) for name in ("class", "change", "measure"))
    rules = list(map(Alert, *columns, table.filled_numbers("at_least"), table.texts("alert")))
    for row, rule in enumerate(rules):
        if rule.change not in ("", *CHANGES):
            raise table.error(row, f"the change must be one of {', '.join(CHANGES)}")
        if rule.measure not in MEASURES:
            raise table.error(row, f"the measure must be one of {', '.join(MEASURES)}")
    return rules


def alerts_for(row: Mapping[str, Any], rules: Sequence[Alert]) -> str | None:
    """A measure counts by its size, so that a rule for shrinking needs no minus sign."""
    raised = (
        rule.text or rule.measure
        for rule in rules
        if rule.key in ("", name_of(row["class"]))
        and row["change"] in ((rule.change,) if rule.change else ("new", "grown", "shrunk", "gone"))
        and row[rule.measure] is not None
        and abs(row[rule.measure]) >= abs(rule.at_least)
    )
    text = "; ".join(dict.fromkeys(raised))
    return text + ", by its box" * (row["drawn_as"] == BOX) if text else None
