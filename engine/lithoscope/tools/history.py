"""A building's surveys over the years."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.storage import staged_file
from lithoscope.survey.totals import BOXES
from lithoscope.tools.declaration import About, tool


@dataclass(frozen=True)
class HistoryResult:
    output: Path
    count: Annotated[int, About("Number of surveys")]
    chart: Annotated[Path, About("Chart", kind="file")]
    alert: Annotated[str | None, About("Sensor alert")]
    trends: list[dict[str, Any]]

    def summary(self) -> str:
        lines = [f"{self.count} surveys"]
        for one in self.trends:
            reach = "" if one["uncertainty"] is None else f" ± {one['uncertainty']:.3f}"
            name = f"{one['building']} {one['class']}".strip() + ", in boxes" * (
                one["counts"] == BOXES
            )
            lines.append(f"  {name}: {one['percent_per_year']:+.3f}{reach}% of the area a year")
        lines += [f"Alert: {self.alert}"] if self.alert else []
        return "\n".join([*lines, f"Table: {self.output}", f"Chart: {self.chart}"])


@tool("Follow damage over time", group="Quantities and reports")
def history(
    folder: Annotated[Path, About("Surveys", "A folder, with its subfolders.", kind="folder")],
    *,
    output: Annotated[
        Path, About("Table", "CSV or XLSX. The chart goes beside it.", "file", True, ".csv")
    ],
    building: Annotated[str | None, About("Building", "Only this one.")] = None,
    since: Annotated[str | None, About("Since", "Only from this date on.")] = None,
    damage_class: Annotated[str | None, About("Class", "Only this one.")] = None,
    sensor: Annotated[
        Path | None, About("Sensor log", "A table of dates and readings.", kind="file")
    ] = None,
    sensor_column: Annotated[
        str | None, About("Sensor column", "By default humidity, or else temperature.")
    ] = None,
    sensor_limit: Annotated[
        float | None, About("Sensor limit", "A reading above it raises an alert.")
    ] = None,
) -> HistoryResult:
    """List the surveys in a folder, and plot each class over time with its trend.

    The trend is a straight line through the share of the area that is damaged, carried a year on.
    It assumes that each date covers the same surfaces.
    """
    from lithoscope.change.chart import draw_history
    from lithoscope.change.sensors import read_log
    from lithoscope.change.trends import add_trends, rows_of
    from lithoscope.survey.dates import typed_day
    from lithoscope.survey.folders import check_apart, surveys_in
    from lithoscope.survey.reading import read_survey
    from lithoscope.tables.reading import name_of
    from lithoscope.tables.writing import Sheet, check_table_path, write_table
    from lithoscope.tools.description import plain

    check_table_path(output)
    check_apart([output], [sensor])
    first = typed_day(since) if since else ""
    log = read_log(sensor, sensor_column) if sensor else None
    paths, rows = surveys_in(folder, subfolders=True), []
    for done, path in enumerate(paths, 1):
        survey = read_survey(path)
        day = survey.date or survey.runs[-1].started[:10]
        if day >= first and (not building or name_of(building) == name_of(survey.building or "")):
            if not survey.date:
                progress.warn(f"{path.name} has no survey date, so the day it was mapped is used.")
            rows += rows_of(survey, path.relative_to(folder).as_posix(), day)
        progress.advance(done / len(paths))
    rows = [row for row in rows if name_of(damage_class or row["class"]) == name_of(row["class"])]
    if not rows:
        raise LithoscopeError(
            f"None of the {len(paths)} surveys in {folder} has that building, date and class."
        )
    rows.sort(key=lambda row: (row["building"].casefold(), row["date"], row["survey"]))
    trends, chart = add_trends(rows), output.with_name(f"{output.stem}_chart.png")
    with staged_file(chart) as draft:
        draft.write_bytes(draw_history(trends, log, sensor_limit))
        write_table(output, Sheet("History", list(rows[0]), [list(row.values()) for row in rows]))
    names = ("building", "class", "counts", "percent_per_year", "uncertainty")
    sloped = [
        (one.building, one.key, one.counts, *one.per_year) for one in trends if len(one.days) > 1
    ]
    return HistoryResult(
        output=output,
        count=len({row["survey"] for row in rows}),
        chart=chart,
        alert=log.alert(sensor_limit) if log and sensor_limit is not None else None,
        trends=[dict(zip(names, plain(one), strict=True)) for one in sloped],
    )
