"""A logger's readings of humidity or temperature."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lithoscope.errors import LithoscopeError
from lithoscope.tables.reading import name_of, read_table

ALIASES = {"date": ["(date_?time|time_?stamp|date|datum).*", "time"]}
USUAL = ("hum", "rh", "temp")


@dataclass(frozen=True)
class Log:
    heading: str
    moments: list[datetime]
    values: list[float]

    def alert(self, limit: float) -> str | None:
        over = [at for at, value in zip(self.moments, self.values, strict=True) if value > limit]
        if not over:
            return None
        return (
            f"{self.heading} was over {limit:g} in {len(over):,} of {len(self.values):,} readings, "
            f"from {over[0].date()} to {over[-1].date()}, and reached {max(self.values):g}."
        )


def read_log(path: Path, column: str | None) -> Log:
    table = read_table(path, ["date"], ALIASES)
    others = [name for name in table.columns if name not in ("date", "time")]
    usual = [[name for name in others if word in name] for word in USUAL]
    fitting = [name_of(column)] if column else next(filter(None, usual), others)
    if len(fitting) != 1 or fitting[0] not in others:
        listed = ", ".join(table.headings[name] for name in others) or "no column of readings"
        raise LithoscopeError(f"{path} has {listed}. Name the one to draw (--sensor-column).")
    pairs = zip(table.moments("date", "time"), table.numbers(fitting[0]), strict=True)
    filled = sorted((at, value) for at, value in pairs if at and value is not None)
    if not filled:
        raise LithoscopeError(f"{path} holds no reading with a date.")
    return Log(table.headings[fitting[0]], [at for at, _ in filled], [value for _, value in filled])
