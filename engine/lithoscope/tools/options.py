"""Parameters that several tools share, so that they read the same in each."""

from pathlib import Path
from typing import Annotated, Literal

from lithoscope.tools.declaration import About

Images = Annotated[
    Path, About("Orthophoto", "An orthophoto or a photo, or a folder of them.", kind="image")
]
SurveyOutput = Annotated[
    Path,
    About(
        "Survey",
        "The GeoPackage to write, or a folder for a folder of images.",
        kind="survey",
        written=True,
        suffix=".gpkg",
    ),
]
Model = Annotated[
    Path | None,
    About(
        "Model",
        "A model pack (its folder or its pack.json), or an .onnx file with Deepness metadata. "
        "The starter pack by default.",
        kind="model",
    ),
]
Fast = Annotated[
    bool,
    About("Fast", "Stop after the first stage: quicker, with more false alarms on a new site."),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda", "mps"],
    About("Device", "auto takes a CUDA or Apple (mps) GPU when there is one.", advanced=True),
]
PixelSize = Annotated[
    float | None,
    About(
        "Pixel size",
        "The size of one pixel on the wall. Needed only if the image has no scale, or a wrong one.",
        unit="mm",
        minimum=0.001,
        maximum=100_000,
    ),
]
AreaOfInterest = Annotated[
    Path | None,
    About("Area of interest", "A polygon layer. Only what lies inside is mapped.", kind="vector"),
]
OtherImage = Annotated[
    bool,
    About(
        "Allow a survey of another image",
        "Write into an existing survey although it was made from a different image.",
        advanced=True,
    ),
]
FrameFile = Annotated[
    Path | None,
    About("Frame", "Where the elevation stands in 3D, from the tool 'frame'.", kind="file"),
]
Material = Annotated[
    str | None,
    About(
        "Material", "Such as brick, stone, mortar, timber, tile or earthen. Grades depend on it."
    ),
]
BuildingName = Annotated[str | None, About("Building", "Its name, for the report and the history.")]
SurveyDate = Annotated[
    str | None, About("Survey date", "As YYYY-MM-DD. By default the photo's EXIF date.")
]
CleanBackground = Annotated[
    bool,
    About(
        "Leave out sky, windows and street",
        "For street photos. The survey's layer left_out shows what was not looked at. Plants "
        "always stay in.",
    ),
]
Sensitivity = Annotated[
    float,
    About(
        "Sensitivity",
        "50 uses the model's own thresholds. Higher finds more, with more false alarms.",
        minimum=1,
        maximum=99,
    ),
]
Scheduler = Annotated[
    str | None,
    About(
        "Scheduler",
        "The address of a dask.distributed scheduler, whose workers then share the tiles, or "
        "'local' to start some on this machine. Needs the 'cluster' extra.",
        advanced=True,
    ),
]
MaskOutput = Annotated[
    Path | None,
    About(
        "Mask",
        "Also write a GeoTIFF with one band per class: 1 for damage, 0 for sound, and masked "
        "where nothing was seen. A folder for a folder of images.",
        kind="raster",
        written=True,
        suffix=".tif",
    ),
]
