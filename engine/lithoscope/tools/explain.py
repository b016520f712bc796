"""Where a model looks when it finds damage."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from lithoscope.errors import LithoscopeError, require_extra
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.options import AreaOfInterest, Device, Fast, Model, PixelSize


@dataclass(frozen=True)
class ExplainResult:
    output: Path
    method: str
    classes: list[str]
    peak: Annotated[float, About("Greatest heat")]

    def summary(self) -> str:
        named = ", ".join(self.classes)
        if not self.peak:
            return f"The model finds no {named} there, so the map is cold: {self.output}"
        return f"Why the model finds {named}, by {self.method}: {self.output}"


@tool("Explain", group="Models", extra="train")
def explain(
    image: Annotated[Path, About("Orthophoto", "An orthophoto or a photo.", kind="raster")],
    *,
    output: Annotated[
        Path,
        About("Heat map", "The GeoTIFF to write.", kind="raster", written=True, suffix=".tif"),
    ],
    model: Model = None,
    method: Annotated[
        Literal["grad-cam", "cam", "grad-cam++", "layer-cam", "ss-cam"],
        About("Method", "ss-cam takes about fifteen times as long as the others."),
    ] = "grad-cam",
    damage_class: Annotated[
        str | None,
        About("Class", "By default the defect's, or a segmenter's first, or all of a detector's."),
    ] = None,
    aoi: AreaOfInterest = None,
    survey: Annotated[
        Path | None,
        About("Survey", "Its model and settings are then the default.", kind="survey"),
    ] = None,
    defect: Annotated[
        str | None, About("Defect", "The id of one defect of the survey, to explain it alone.")
    ] = None,
    fast: Fast = False,
    pixel_size_mm: PixelSize = None,
    device: Device = "auto",
) -> ExplainResult:
    """Write a heat map, from 0 to 1, of what makes a model find a class.

    It covers an area, or one defect of a survey. A detector's boxes are each explained by
    themselves. Heat on a joint, a shadow or a cable tells why an alarm is false.
    """
    require_extra("train", "Explaining")
    from lithoscope.explaining.asking import class_rows, defect_area, finding_of
    from lithoscope.imagery.area import read_area
    from lithoscope.imagery.orthophoto import open_orthophoto
    from lithoscope.packs.loading import load_pack

    # QGIS would draw the image in the style that is written beside a namesake.
    namesake = output.resolve().with_suffix("") == image.resolve().with_suffix("")
    if namesake or output.suffix.lower() not in (".tif", ".tiff"):
        raise LithoscopeError(
            f"{output} cannot be the heat map. Name a .tif file, unlike the image's name."
        )
    if defect and (aoi or not survey):
        raise LithoscopeError("To explain one defect, give its survey, and no area of interest.")
    finding = finding_of(survey, defect) if survey else None
    if finding:
        model, fast = model or finding.model, fast or finding.fast
        damage_class = damage_class or finding.key
        pixel_size_mm = pixel_size_mm or finding.grid.given_pixel_size_mm
    pack = load_pack(model)
    rows = class_rows(pack, damage_class)
    with open_orthophoto(image, pixel_size_mm) as photo:
        area = read_area(aoi, photo) if aoi else None
        if finding and defect:
            area = defect_area(finding, photo)

        from lithoscope.explaining.heat_map import draw_heat, extent_of, load_subject, write_heat
        from lithoscope.training.drafts import training_device

        extent_of(photo, area)
        where = training_device(device)
        subject = load_subject(pack, rows, fast, where)
        box, heat = draw_heat(photo, pack, subject, area, bool(defect), method, where)
        classes = [pack.keys[row] for row in rows]
        write_heat(output, photo, box, heat, f"{method}: {', '.join(classes)}")
    return ExplainResult(output, method, classes, float(heat[heat >= 0].max(initial=0)))
