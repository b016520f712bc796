"""The sample wall, taken through the workflow."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from lithoscope import progress, sample
from lithoscope.errors import LithoscopeError
from lithoscope.storage import checksum, staged_file
from lithoscope.survey.totals import ClassTotal, describe_amount, describe_totals
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.options import Fast
from lithoscope.tools.report import report
from lithoscope.tools.segment import segment

CAPTION = f"{sample.CREDIT}. The scale is nominal: {sample.NOMINAL_PIXEL_SIZE_MM:g} mm a pixel."


@dataclass(frozen=True)
class DemoResult:
    output: Path
    image: Annotated[Path, About("Sample wall", kind="raster")]
    survey: Annotated[Path, About("Survey", kind="survey")]
    overlay: Annotated[Path, About("Overlay picture", kind="file")]
    report: Annotated[Path, About("Report", kind="file", suffix=".html")]
    seen_px: int
    seen_m2: float | None
    classes: dict[str, ClassTotal]

    def summary(self) -> str:
        totals = describe_totals(self.classes, self.seen_px, self.seen_m2)
        files = f"Survey: {self.survey}\nOverlay: {self.overlay}\nReport: {self.report}"
        return f"{CAPTION}\n{totals}\n{files}"


@tool("Map the sample wall", group="Survey")
def demo(
    *,
    output: Annotated[
        Path, About("Folder", "Where the wall and its results go.", kind="folder", written=True)
    ] = Path("demo"),
    fast: Fast = False,
) -> DemoResult:
    """Map a real sample wall, and write its overlay picture and its report.

    The wall is an openly licensed scan whose real size is not recorded, so its scale is nominal.
    """
    from lithoscope.drawings.overlay import by_class, draw_plan
    from lithoscope.imagery.orthophoto import open_orthophoto
    from lithoscope.survey.reading import read_survey
    from lithoscope.survey.taxonomy import load_taxonomy

    folder = output.absolute()
    image, survey, overlay, page = (
        folder / f"sample_wall{ending}"
        for ending in (".jpg", ".gpkg", "_overlay.png", "_report.html")
    )
    if not image.exists():
        with staged_file(image) as draft:
            shutil.copyfile(sample.IMAGE, draft)
    elif image.is_dir() or checksum(image) != checksum(sample.IMAGE):
        raise LithoscopeError(f"{image} is not the sample wall. Name another folder.")
    with progress.step(0, 0.7):
        found = segment(image, output=survey, pixel_size_mm=sample.NOMINAL_PIXEL_SIZE_MM, fast=fast)
    notes = {key: describe_amount(total) for key, total in found.classes.items()}
    layers = by_class(read_survey(survey), load_taxonomy(), notes)
    with open_orthophoto(image) as wall, staged_file(overlay) as draft:
        draft.write_bytes(draw_plan(wall.box, wall, layers, sample.NOMINAL_PIXEL_SIZE_MM, CAPTION))
    with progress.step(0.8, 1):
        report(survey, output=page, title="Condition report on the sample wall")
    progress.advance(1)
    return DemoResult(
        folder, image, survey, overlay, page, found.seen_px, found.seen_m2, found.classes
    )
