"""Damage and plants as boxes."""

from pathlib import Path
from typing import Annotated

from lithoscope.tools.declaration import About, tool
from lithoscope.tools.feeding import AlertRules, DetectResult, Every, Feeding, StopAfter, Watch
from lithoscope.tools.mapping import check_exists, mapped, opened_job
from lithoscope.tools.options import (
    AreaOfInterest,
    BuildingName,
    CleanBackground,
    Device,
    Fast,
    Images,
    MaskOutput,
    Material,
    OtherImage,
    PixelSize,
    Scheduler,
    Sensitivity,
    SurveyDate,
    SurveyOutput,
)


@tool("Detect as boxes", group="Survey")
def detect(
    image: Images,
    *,
    output: SurveyOutput,
    model: Annotated[
        Path | None,
        About(
            "Model",
            "A model pack, a shipped pack's name such as plants, or an .onnx detector from "
            "ultralytics or for Deepness. The starter pack by default.",
            kind="model",
        ),
    ] = None,
    outlines: Annotated[
        bool,
        About(
            "Outline what is in the boxes",
            "So that areas are damaged areas. Takes a few seconds for each group of boxes, unless "
            "the model gives masks.",
        ),
    ] = False,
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
    every: Every = 1.0,
    watch: Watch = False,
    stop_after: StopAfter = None,
    alerts: AlertRules = None,
) -> DetectResult:
    """Find plants or damage on an orthophoto and write each object as a box.

    The survey is the same GeoPackage that Map damage writes, so review, quantities, comparison and
    export work on it. A box only bounds its object: its area is not a damaged area.

    With a model that maps pixels, such as the starter, each defect that it finds gets a box.

    A video, a PDF or a watched folder gives a survey for each frame, page or new picture, and a
    table of alerts.
    """
    from lithoscope.detection.findings import detection_method
    from lithoscope.detection.loading import load_detector
    from lithoscope.packs.loading import load_pack

    check_exists(image)
    feeding = Feeding(image, every, watch, stop_after, alerts)
    pack = load_pack(model)
    with opened_job(
        "detect",
        pack,
        load_detector,
        method=detection_method(pack, outlines),
        parameters={"shapes": "outlines" if outlines else "boxes"},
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
        if feeding.is_feed:
            return feeding.follow(output, job, mask)
        return DetectResult(**vars(mapped(image, output, job, mask)))
