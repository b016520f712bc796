"""The main job: an orthophoto becomes a survey."""

from lithoscope.tools.declaration import tool
from lithoscope.tools.mapping import MappingResult, check_exists, mapped, opened_job
from lithoscope.tools.options import (
    AreaOfInterest,
    BuildingName,
    CleanBackground,
    Device,
    Fast,
    Images,
    MaskOutput,
    Material,
    Model,
    OtherImage,
    PixelSize,
    Scheduler,
    Sensitivity,
    SurveyDate,
    SurveyOutput,
)


@tool("Map damage", group="Survey")
def segment(
    image: Images,
    *,
    output: SurveyOutput,
    model: Model = None,
    fast: Fast = False,
    pixel_size_mm: PixelSize = None,
    aoi: AreaOfInterest = None,
    building: BuildingName = None,
    material: Material = None,
    survey_date: SurveyDate = None,
    clean_background: CleanBackground = False,
    sensitivity: Sensitivity = 50.0,
    device: Device = "auto",
    scheduler: Scheduler = None,
    other_image: OtherImage = False,
    mask: MaskOutput = None,
) -> MappingResult:
    """Find damage on an orthophoto and write it as measured polygons.

    The survey is one styled GeoPackage: a polygon for each defect, a centre line with length,
    width and orientation for each crack, and the area that was seen. Every feature is a prediction
    until you have reviewed it.

    Running again into the same survey replaces only untouched predictions inside the area mapped.
    Whatever you accepted, rejected, edited or drew is kept. A run that was stopped goes on from
    where it was when you repeat it.
    """
    from lithoscope.inference.loading import load_segmenter
    from lithoscope.packs.loading import load_pack

    check_exists(image)
    pack = load_pack(model)
    with opened_job(
        "segment",
        pack,
        load_segmenter,
        device=device,
        fast=fast,
        scheduler=scheduler,
        sensitivity=sensitivity,
        pixel_size_mm=pixel_size_mm,
        aoi=aoi,
        other_image=other_image,
        clean_background=clean_background,
        building=building,
        material=material,
        survey_date=survey_date,
    ) as job:
        return mapped(image, output, job, mask)
