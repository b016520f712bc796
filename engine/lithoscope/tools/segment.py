"""The main job: an orthophoto becomes a survey."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from lithoscope.background import describe_left_out
from lithoscope.errors import LithoscopeError
from lithoscope.survey.totals import ClassTotal, add_up, describe_totals
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.options import (
    AreaOfInterest,
    Device,
    Fast,
    Images,
    Material,
    Model,
    OtherImage,
    PixelSize,
    SurveyOutput,
)


@dataclass(frozen=True)
class SegmentResult:
    output: Path
    count: Annotated[int, About("Number of defects")]
    seen_px: int
    seen_m2: Annotated[float | None, About("Area seen", unit="m²")]
    classes: dict[str, ClassTotal]
    device: str
    kept: int = 0
    left_out_px: dict[str, int] = field(default_factory=dict)
    mask: Path | None = None
    surveys: list[Path] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)

    def summary(self) -> str:
        lines = [describe_totals(self.classes, self.seen_px, self.seen_m2)]
        if self.left_out_px:
            lines.append(describe_left_out(self.left_out_px, self.seen_px))
        if self.kept:
            lines.append(f"Kept as reviewed: {self.kept}")
        if self.failed:
            lines.append(f"Failed: {', '.join(self.failed)}")
        where = f"{len(self.surveys)} surveys in" if self.output.is_dir() else "Survey:"
        return "\n".join([*lines, f"{where} {self.output}"])


@tool("Map damage", group="Survey")
def segment(
    image: Images,
    *,
    output: SurveyOutput,
    model: Model = None,
    fast: Fast = False,
    pixel_size_mm: PixelSize = None,
    aoi: AreaOfInterest = None,
    building: Annotated[
        str | None, About("Building", "Its name, for the report and the history.")
    ] = None,
    material: Material = None,
    survey_date: Annotated[
        str | None, About("Survey date", "As YYYY-MM-DD. By default the photo's EXIF date.")
    ] = None,
    clean_background: Annotated[
        bool,
        About(
            "Leave out sky, windows and street",
            "For street photos. The survey's layer left_out shows what was not looked at. Plants "
            "always stay in.",
        ),
    ] = False,
    sensitivity: Annotated[
        float,
        About(
            "Sensitivity",
            "50 uses the model's own thresholds. Higher finds more, with more false alarms.",
            minimum=1,
            maximum=99,
        ),
    ] = 50.0,
    device: Device = "auto",
    other_image: OtherImage = False,
    mask: Annotated[
        Path | None,
        About(
            "Mask",
            "Also write a GeoTIFF with one band per class: 1 for damage, 0 for sound, and masked "
            "where nothing was seen. A folder for a folder of images.",
            kind="raster",
            written=True,
            suffix=".tif",
        ),
    ] = None,
) -> SegmentResult:
    """Find damage on an orthophoto and write it as measured polygons.

    The survey is one styled GeoPackage: a polygon for each defect, a centre line with length,
    width and orientation for each crack, and the area that was seen. Every feature is a prediction
    until you have reviewed it.

    Running again into the same survey replaces only untouched predictions inside the area mapped.
    Whatever you accepted, rejected, edited or drew is kept.
    """
    from lithoscope.background.finders import by_model
    from lithoscope.inference.loading import load_segmenter
    from lithoscope.packs.loading import load_pack
    from lithoscope.segmentation.job import Job, map_images
    from lithoscope.survey.dates import typed_day

    if not image.exists():
        raise LithoscopeError(f"The image {image} does not exist. Check the path.")
    day = typed_day(survey_date) if survey_date else None
    segmenter = load_segmenter(load_pack(model), device, fast)
    parameters = {"fast": fast, "clean_background": clean_background, "material": material}
    finder = by_model if clean_background else None
    job = Job(
        "segment", segmenter, sensitivity, pixel_size_mm, aoi, other_image, parameters, finder,
        building, day,
    )  # fmt: skip
    mapped = map_images(image, output, job, mask)
    totals = add_up(list(mapped.surveys.values()))
    return SegmentResult(
        output=output,
        count=sum(total.count for total in totals.classes.values()),
        seen_px=totals.seen_px,
        seen_m2=totals.seen_m2,
        classes=totals.classes,
        device=segmenter.runtime.device,
        kept=totals.kept,
        left_out_px=dict(mapped.left_out_px),
        mask=mask,
        surveys=list(mapped.surveys),
        failed=mapped.failed,
    )
