"""Parameters that `teach` and `train` share."""

from pathlib import Path
from typing import Annotated

from lithoscope.tools.declaration import About

PackFolder = Annotated[
    Path,
    About(
        "Model pack", "The folder to write. Choose it as the model.", kind="folder", written=True
    ),
]
StartingPack = Annotated[
    Path | None,
    About(
        "Start from",
        "A pack made by teach or train. The starter pack by default.",
        kind="model",
    ),
]
Steps = Annotated[
    int | None,
    About(
        "Steps",
        "Train each stage for this many steps instead of by the clock, for a repeatable result.",
        minimum=1,
        advanced=True,
    ),
]
Seed = Annotated[
    int,
    About(
        "Seed",
        "Chooses the held-back pictures and the crops.",
        minimum=0,
        maximum=2**31 - 1,
        advanced=True,
    ),
]
Denoise = Annotated[
    float | None,
    About(
        "Denoise",
        "Smooth away differences up to this size. Like contrast and brightness, it is recorded "
        "in the pack and repeated whenever that runs.",
        unit="grey levels",
        minimum=0,
        maximum=255,
        advanced=True,
    ),
]
Contrast = Annotated[
    float | None,
    About("Contrast", "A factor about mid-grey.", minimum=0.1, maximum=10, advanced=True),
]
Brightness = Annotated[
    float | None,
    About(
        "Brightness",
        "Added to every pixel.",
        unit="grey levels",
        minimum=-255,
        maximum=255,
        advanced=True,
    ),
]
