"""The marks of a conservation drawing, as QGIS symbol XML. Sizes are millimetres on the page."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from lithoscope.survey.taxonomy import HATCH_ANGLES, DamageClass

HATCH_SPACING = 2.2
BOXED = "attribute('drawn_as') IS 'box'"
Setting = str | int | float | bool | list["Setting"] | dict[str, "Setting"]


def element(tag: str, children: Iterable[Element] = (), /, **attributes: object) -> Element:
    node = Element(tag, {name: str(value) for name, value in attributes.items()})
    node.extend(children)
    return node


def option(value: Setting, **name: str) -> Element:
    """A value in the form in which QGIS stores its settings."""
    if isinstance(value, dict):
        entries = (option(item, name=key) for key, item in value.items())
        return element("Option", entries, type="Map", **name)
    if isinstance(value, list):
        return element("Option", map(option, value), type="List", **name)
    if isinstance(value, bool):
        return element("Option", type="bool", value=str(value).lower(), **name)
    return element("Option", type="QString", value=value, **name)


def _rgba(colour: str, alpha: int = 255) -> str:
    return ",".join(map(str, (*bytes.fromhex(colour[1:]), alpha)))


def _layer(kind: str, *children: Element, **settings: Setting) -> Element:
    return element("layer", [option(settings), *children], enabled=1, **{"class": kind})


def symbol(kind: str, *layers: Element, name: str = "") -> Element:
    return element("symbol", layers, type=kind, name=name, alpha=1, clip_to_extent=1)


def line(colour: str, width: float, alpha: int = 255, style: str = "solid") -> Element:
    return _layer(
        "SimpleLine",
        line_color=_rgba(colour, alpha),
        line_width=width,
        line_style=style,
        joinstyle="round",
    )


def wash(colour: str, alpha: int) -> Element:
    return _layer("SimpleFill", color=_rgba(colour, alpha), outline_style="no")


def hatching(colour: str, hatch: str) -> list[Element]:
    if hatch == "solid":
        return []
    if hatch == "dots":
        dot = _layer(
            "SimpleMarker", name="circle", color=_rgba(colour), size=0.8, outline_style="no"
        )
        spacing = {"distance_x": HATCH_SPACING, "distance_y": HATCH_SPACING * 0.8}
        marker = symbol("marker", dot, name="@dots")
        return [_layer("PointPatternFill", marker, displacement_x=HATCH_SPACING / 2, **spacing)]
    return [
        _layer(
            "LinePatternFill",
            symbol("line", line(colour, 0.3), name="@lines"),
            angle=angle,
            distance=HATCH_SPACING,
        )
        for angle in HATCH_ANGLES[hatch]
    ]


def outline(colour: str) -> list[Element]:
    """Broken until a person has reviewed the defect, over a pale edge that shows on any stone."""
    pen = "if(status = 'predicted', 'dash', 'solid')"
    # A box has no fill to show it by.
    halo = _defined(line("#ffffff", 0.6, alpha=190), outlineWidth=f"if({BOXED}, 1, 0.6)")
    edge = _defined(line(colour, 0.35), outlineStyle=pen, outlineWidth=f"if({BOXED}, 0.7, 0.35)")
    return [halo, edge]


def _defined(layer: Element, **expressions: str) -> Element:
    properties: Setting = {
        name: {"active": True, "type": 3, "expression": text} for name, text in expressions.items()
    }
    rules = option({"type": "collection", "properties": properties})
    layer.append(element("data_defined_properties", [rules]))
    return layer


def patch(damage: DamageClass) -> Element:
    """The wash is thin, so that the wall and any other class show through it. A box has none."""
    fill = wash(damage.colour, 170 if damage.hatch == "solid" else 36)
    inside = [
        _defined(one, enabled=f"NOT ({BOXED})")
        for one in (fill, *hatching(damage.colour, damage.hatch))
    ]
    return symbol("fill", *inside, *outline(damage.colour))


def text_element(tag: str, text: object) -> Element:
    made = Element(tag)
    made.text = str(text)
    return made
