"""What got worse between two surveys."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from lithoscope import progress
from lithoscope.survey.totals import BOXES_ARE_NOT_DAMAGE
from lithoscope.tools.declaration import About, tool


@dataclass(frozen=True)
class CompareResult:
    output: Path
    changes: dict[str, int]
    box_count: int
    alerts: dict[str, int]
    alert_count: Annotated[int, About("Defects with an alert")]
    registered_on: str
    same_model: bool
    level_of_detection_px: float
    level_of_detection_mm: Annotated[float | None, About("Level of detection", unit="mm")]

    def summary(self) -> str:
        size = self.level_of_detection_mm
        level = f"{size:.1f} mm" if size else f"{self.level_of_detection_px:.1f} px"
        lines = [", ".join(f"{n} {name.replace('_', ' ')}" for name, n in self.changes.items())]
        if self.box_count:
            lines.append(f"Compared as boxes: {self.box_count:,}. {BOXES_ARE_NOT_DAMAGE}")
        lines += [f"Alert: {text} ({count})" for text, count in self.alerts.items()]
        lines.append(f"Registered on the {self.registered_on}. Level of detection: {level}")
        return "\n".join([*lines, f"Changes: {self.output}"])


@tool("Compare two surveys", group="Quantities and reports")
def compare(
    before: Annotated[Path, About("Earlier survey", kind="survey")],
    after: Annotated[Path, About("Later survey", kind="survey")],
    *,
    output: Annotated[
        Path, About("Changes", "The GeoPackage to write.", "vector", written=True, suffix=".gpkg")
    ],
    alerts: Annotated[
        Path | None,
        About(
            "Alert rules",
            "In place of ours: a table of class, change, measure, at_least and alert.",
            kind="file",
        ),
    ] = None,
) -> CompareResult:
    """Mark each defect as new, grown, shrunk, unchanged, gone or not seen.

    The surveys are registered first. Where both images are at hand, a difference between two
    predictions counts only if the wall itself looks different there.
    """
    from lithoscope.change.alerts import alerts_for, load_alerts
    from lithoscope.change.comparison import compare_surveys
    from lithoscope.change.matching import CHANGES
    from lithoscope.change.methods import differences
    from lithoscope.change.writing import write_changes
    from lithoscope.survey.defects import BOX
    from lithoscope.survey.folders import check_replaceable
    from lithoscope.survey.reading import read_survey

    check_replaceable(output, "change", ["comparison"])
    rules, earlier, later = load_alerts(alerts), read_survey(before), read_survey(after)
    dates = [one.date for one in (earlier, later)]
    if dates[0] and dates[1] and dates[0] > dates[1]:
        progress.warn(f"{before.name} is dated after {after.name}. Are they the right way round?")
    if unlike := differences(earlier, later):
        progress.warn(
            f"The surveys were made with different models or settings ({'; '.join(unlike)}), "
            "so some differences may be the models' own."
        )
    found = compare_surveys(earlier, later)
    if not found.checked_on_images:
        progress.warn("An image is missing or was replaced, so changes rest on the outlines alone.")
    for row in found.rows:
        row["alert"] = alerts_for(row, rules)
    size = later.grid.pixel_size_mm
    result = CompareResult(
        output=output,
        changes={name: sum(row["change"] == name for row in found.rows) for name in CHANGES},
        box_count=sum(row["drawn_as"] == BOX for row in found.rows),
        alerts=dict(Counter(row["alert"] for row in found.rows if row["alert"])),
        alert_count=sum(bool(row["alert"]) for row in found.rows),
        registered_on=found.registration.by,
        same_model=not unlike,
        level_of_detection_px=float(found.level),
        level_of_detection_mm=size and float(size * found.level),
    )
    method = {"before": before.name, "after": after.name}
    told = ("registered_on", "same_model", "level_of_detection_px", "level_of_detection_mm")
    facts = {name: getattr(result, name) for name in told}
    write_changes(output, found, later.grid.crs, method | facts)
    return result
