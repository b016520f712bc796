"""The colours of condition classes and of the heat map, the same in QGIS and in the report."""

from lithoscope.survey.results import Shade, shaded_style
from lithoscope.survey.styles import GRADES

NOT_SEEN = Shade("", "Not seen", "#888888", 110)
# Indexed by condition class, so that -1 is not seen.
CONDITION_SHADES = (
    Shade("CC0", "CC0 No symptoms", "#ffffff", 40),
    Shade("CC1", "CC1 Minor symptoms", "#fed976", 150),
    Shade("CC2", "CC2 Moderately strong symptoms", "#fd8d3c", 165),
    Shade("CC3", "CC3 Major symptoms", "#bd0026", 180),
    NOT_SEEN,
)
# A share above each limit gets the next shade.
DENSITY_LIMITS = (0, 1, 5, 15, 40)
DENSITY_SHADES = (
    Shade("0", "No damage", "#ffffff", 30),
    Shade("1", "Up to 1%", "#ffffb2", 170),
    Shade("2", "1 to 5%", "#fecc5c", 180),
    Shade("3", "5 to 15%", "#fd8d3c", 190),
    Shade("4", "15 to 40%", "#f03b20", 200),
    Shade("5", "Over 40%", "#800026", 210),
)


def condition_style() -> str:
    return shaded_style("""coalesce("condition", '')""", CONDITION_SHADES, edge="#444444")


def density_style(with_boxes: bool, edge: str = "") -> str:
    share, shades = '"damaged_percent"', list(DENSITY_SHADES)
    if with_boxes:
        share = f'coalesce({share}, 0) + "boxed_percent"'
        shades[1:] = [one._replace(label=f"{one.label}, with boxes") for one in shades[1:]]
    steps = " + ".join(f"({share} > {limit})" for limit in DENSITY_LIMITS)
    return shaded_style(f"coalesce(to_string({steps}), '')", (*shades, NOT_SEEN), edge)


def grade_style() -> str:
    shades = [Shade(one.key, one.term, one.colour, 200) for one in GRADES]
    return shaded_style("""coalesce("grade", '')""", [*shades, Shade("", "Not graded", "#888888")])
