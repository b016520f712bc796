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
