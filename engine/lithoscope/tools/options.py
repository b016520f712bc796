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
