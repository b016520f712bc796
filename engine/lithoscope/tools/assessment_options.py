"""Parameters that `quantify`, `report` and the exports share."""

from pathlib import Path
from typing import Annotated

from lithoscope.tools.declaration import About

Surveys = Annotated[Path, About("Survey", "A survey, or a folder of them.", kind="survey")]
OneSurvey = Annotated[Path, About("Survey", "Its rejected features are left out.", kind="survey")]
UnitsLayer = Annotated[
    Path | None,
    About(
        "Units",
        "Any polygon layer, in any CRS: stones, bays or a grid. Its fields id or name, and "
        "material, are used. Without it, each survey is one unit.",
        kind="vector",
    ),
]
Rates = Annotated[
    Path | None,
    About(
        "Unit rates",
        "A CSV or XLSX table with the columns treatment (or class), unit and rate.",
        kind="file",
    ),
]
Rules = Annotated[
    Path | None,
    About(
        "Grade rules",
        "A table with the columns result, material, class, measure and at_least. Our defaults "
        "decide whatever it leaves out.",
        kind="file",
        advanced=True,
    ),
]
Treatments = Annotated[
    Path | None,
    About(
        "Treatments",
        "A table with the columns class, material, grades, treatment, unit and group. Our defaults "
        "cover whatever it leaves out.",
        kind="file",
        advanced=True,
    ),
]
TaxonomyFile = Annotated[
    Path | None,
    About(
        "Taxonomy",
        "A TOML file that gives classes a term, a colour and a hatch.",
        kind="file",
        advanced=True,
    ),
]
