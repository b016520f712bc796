"""Parameters of the tools that read labels, so that they read the same in each."""

from pathlib import Path
from typing import Annotated

from lithoscope.tools.declaration import About

Labels = Annotated[
    Path | None,
    About(
        "Examples",
        "For an orthophoto: a layer of polygons or lines with a field `class`, or a reviewed "
        "survey. Ground far from any example is unknown.",
        kind="vector",
    ),
]
Complete = Annotated[
    Path | None,
    About(
        "Completely traced areas",
        "Polygons inside which all damage is marked, so that the rest there counts as sound.",
        kind="vector",
    ),
]
ClassName = Annotated[
    str | None,
    About("Class", "The class of features that name none in the layer.", advanced=True),
]
LineWidth = Annotated[
    float,
    About(
        "Line width",
        "How wide a line is drawn, unless it has a field `width_mm`.",
        unit="pixels",
        minimum=1,
        maximum=200,
        advanced=True,
    ),
]
Rename = Annotated[
    list[str] | None,
    About(
        "Rename classes",
        "As old=new, such as spalling=loss. Classes given one name are joined, and old= drops one.",
    ),
]
