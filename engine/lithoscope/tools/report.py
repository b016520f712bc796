"""The condition report."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from lithoscope import progress
from lithoscope.tools import assessment_options as options
from lithoscope.tools.declaration import About, tool

LOGO_PX = 800


@dataclass(frozen=True)
class ReportResult:
    output: Path
    surveys: int

    def summary(self) -> str:
        return f"Report: {self.output}"


@tool("Write the condition report", group="Quantities and reports")
def report(
    survey: options.Surveys,
    *,
    output: Annotated[
        Path, About("Report", "One HTML file, or a PDF.", "file", written=True, suffix=".html")
    ],
    title: Annotated[str, About("Title")] = "Condition report",
    logo: Annotated[Path | None, About("Logo", "A PNG or JPEG.", kind="file")] = None,
    units: options.UnitsLayer = None,
    rates: options.Rates = None,
    change: Annotated[
        Path | None, About("Changes", "The GeoPackage from compare.", kind="file")
    ] = None,
    deviation: Annotated[
        Path | None, About("Deviation", "The GeoPackage from deviation.", kind="file")
    ] = None,
    most_sheets: Annotated[
        int, About("Most defect sheets", minimum=0, maximum=5000, advanced=True)
    ] = 100,
    rules: options.Rules = None,
    treatments: options.Treatments = None,
    taxonomy: options.TaxonomyFile = None,
) -> ReportResult:
    """Write the report for the client: plan, quantities, worst defects, treatments and method.

    It says how much of the survey was reviewed. A folder of surveys gives one report for them all.
    """
    from lithoscope.quantities.assessment import load_policy
    from lithoscope.quantities.summary import collector_paused, summarise
    from lithoscope.reports import annexes, condition
    from lithoscope.reports.defect_sheets import add_defect_sheets
    from lithoscope.reports.document import Document
    from lithoscope.survey.folders import check_suffix

    check_suffix(output, ".html", ".htm", ".pdf")
    with collector_paused(), progress.step(0, 0.3):
        summary = summarise(survey, units, load_policy(taxonomy, rules, treatments, rates))
    surveys = [part.survey for part in summary.assessments]
    buildings = ", ".join(dict.fromkeys(filter(None, (one.building for one in surveys))))
    dates = sorted({one.date for one in surveys if one.date})
    when = " to ".join(dict.fromkeys(dates[:1] + dates[-1:]))
    document = Document(title, (buildings or survey.stem) + f", surveyed {when}" * bool(when))
    if logo:
        document.logo = document.keep(_logo(logo), "png")
    condition.add_summary(document, summary)
    condition.add_plans(document, summary)
    progress.advance(0.5)
    condition.add_quantities(document, summary)
    condition.add_worst_units(document, summary)
    condition.add_treatments(document, summary)
    if change:
        annexes.add_change(document, summary, change)
    if deviation:
        annexes.add_deviation(document, summary, deviation)
    add_defect_sheets(document, summary, most_sheets)
    condition.add_method(document, summary)
    progress.advance(0.9)
    document.write(output)
    return ReportResult(output, len(surveys))


def _logo(path: Path) -> bytes:
    from lithoscope.photos.files import Photo

    buffer = io.BytesIO()
    with Photo(path).open() as image:
        image.thumbnail((LOGO_PX, LOGO_PX))
        image.convert("RGBA").save(buffer, "PNG")
    return buffer.getvalue()
