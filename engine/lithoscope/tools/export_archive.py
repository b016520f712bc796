"""A survey as a deposit for an archive."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.storage import staged_folder
from lithoscope.survey.totals import describe_count
from lithoscope.tools import assessment_options as options
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.report import report


@dataclass(frozen=True)
class ExportArchiveResult:
    output: Path
    count: Annotated[int, About("Number of defects")]
    box_count: int

    def summary(self) -> str:
        return f"{describe_count(self.count, self.box_count)}\nPackage: {self.output}"


@tool("Package for an archive", group="Hand-over")
def export_archive(
    survey: options.OneSurvey,
    *,
    output: Annotated[Path, About("Package", "The folder to write.", kind="folder", written=True)],
    title: Annotated[str | None, About("Title", "By default, from the building's name.")] = None,
    creator: Annotated[str | None, About("Creator", "Who made the survey.")] = None,
    licence: Annotated[str | None, About("Licence", "Such as CC BY 4.0.")] = None,
    orthophoto: Annotated[
        bool, About("Include the orthophoto", "As a Cloud Optimized GeoTIFF.")
    ] = False,
    rules: options.Rules = None,
    taxonomy: options.TaxonomyFile = None,
) -> ExportArchiveResult:
    """Write a BagIt package that can be understood without Lithoscope.

    It holds the survey in open formats, with styles, a data dictionary, metadata, provenance and
    the report. Rejected features and the paths of your disk are left out.
    """
    from lithoscope.exports.archive import bag, copies
    from lithoscope.exports.archive.description import Deposit, describe
    from lithoscope.exports.handover import hand_over
    from lithoscope.quantities.assessment import load_policy
    from lithoscope.survey.folders import check_apart

    handover = hand_over(survey, load_policy(taxonomy, rules, None, None))
    source = handover.survey.image
    if orthophoto and not source.is_file():
        raise LithoscopeError(f"The orthophoto {source} is missing. Put it back, or leave it out.")
    identifier = f"urn:uuid:{handover.name}"
    bag.check_replaceable(output, identifier)
    check_apart([output / "data/survey.gpkg"], [survey])
    title = title or f"Damage survey of {handover.survey.building or survey.stem}"
    with staged_folder(output, bag.MARKER) as folder:
        (data := folder / "data").mkdir()
        image = data / "orthophoto.tif" if orthophoto else None
        if image:
            copies.write_image(image, source)
        copies.write_survey(data / "survey.gpkg", handover, image)
        progress.advance(0.3)
        fields = copies.write_open_copies(data / "survey.gpkg", data)
        describe(data, handover, Deposit(title, creator, licence), fields)
        with progress.step(0.6, 0.95):
            report(survey, output=data / "report.pdf", title=title, rules=rules, taxonomy=taxonomy)
        facts = {"Source-Organization": creator, "External-Description": title}
        bag.seal(folder, facts | {"External-Identifier": identifier})
    return ExportArchiveResult(output, len(handover.defects), handover.box_count)
