"""Shapes drawn over their image, with a legend and a scale bar."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline
from matplotlib.patheffects import withStroke

from lithoscope.drawings.charts import new_figure, picture_bytes
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.imagery.reducing import reduced
from lithoscope.inference.tiling import Box
from lithoscope.quantities.density import round_length
from lithoscope.survey.reading import Survey
from lithoscope.survey.results import Shade
from lithoscope.survey.taxonomy import DamageClass, Taxonomy

LONGEST_SIDE, NARROWEST, DPI = 1400, 1000, 140
LINE_INCHES, LEGEND_COLUMNS = 0.23, 2
HATCHES = {
    "solid": "",
    "dots": "..",
    "diagonal": "//",
    "back_diagonal": "\\\\",
    "horizontal": "--",
    "vertical": "||",
    "cross": "++",
}


@dataclass(frozen=True)
class Drawn:
    """One entry of the legend, with its shapes in (column, row) and its matplotlib settings."""

    label: str
    shapes: Sequence[shapely.Geometry]
    paint: Mapping[str, Any]


def hatched(label: str, shapes: Any, look: DamageClass) -> Drawn:
    fill = (look.colour, 0.85 if look.hatch == "solid" else 0.15)
    hatch = HATCHES.get(look.hatch, "xx")
    return Drawn(label, shapes, {"facecolor": fill, "edgecolor": look.colour, "hatch": hatch})


def framed(label: str, shapes: Any, look: DamageClass) -> Drawn:
    """Boxes, with a pale edge that shows on any stone."""
    edge = [withStroke(linewidth=2.6, foreground="white")]
    paint = {"fill": False, "edgecolor": look.colour, "linewidth": 1.4, "path_effects": edge}
    return Drawn(label, shapes, paint)


def shaded(shapes: Any, shade: Shade) -> Drawn:
    fill = (shade.colour, shade.alpha / 255)
    return Drawn(shade.label, shapes, {"facecolor": fill, "edgecolor": "#333333", "linewidth": 0.4})


def by_class(survey: Survey, taxonomy: Taxonomy, notes: Mapping[str, str]) -> list[Drawn]:
    """`notes` has what the legend says after a class's name."""
    kinds = defaultdict(list)
    for one in survey.counted:
        kinds[one.key, one.boxed].append(one.shape)
    layers = []
    # Cracks go last, since a patch would hide them.
    for key, boxed in sorted(kinds, key=lambda kind: (kind[0] == "crack", kind)):
        look = taxonomy.describe(key)
        label = look.term + ", in boxes" * boxed + (f": {notes[key]}" if key in notes else "")
        draw = framed if boxed else hatched
        layers.append(draw(label, survey.grid.to_pixels(kinds[key, boxed]), look))
    return layers


def draw_plan(
    box: Box,
    image: Orthophoto | None,
    layers: Sequence[Drawn],
    pixel_size_mm: float | None,
    caption: str = "",
    kind: str = "png",
) -> bytes:
    zoom = LONGEST_SIDE / max(box.width, box.height)
    width, height = max(box.width * zoom, NARROWEST) / DPI, box.height * zoom / DPI
    below = 0.15 + LINE_INCHES * (-(-len(layers) // LEGEND_COLUMNS) + bool(caption))
    figure = new_figure(width, height + below, DPI, tidy=False)
    foot = below / (height + below)
    axes = figure.add_axes((0, foot, 1, 1 - foot), facecolor="#f2f2f2", xticks=[], yticks=[])
    if image:
        extent = (box.left, box.right, box.bottom, box.top)
        axes.imshow(reduced(image, box, LONGEST_SIDE), extent=extent)
    for layer in layers:
        # Nothing finer than half a dot of the picture shows.
        shapes = shapely.simplify(layer.shapes, 0.5 / zoom)
        axes.add_artist(PathPatch(outline(shapes), **layer.paint))
    if pixel_size_mm:
        _draw_scale_bar(axes, box, pixel_size_mm)
    axes.set(xlim=(box.left, box.right), ylim=(box.bottom, box.top), aspect="equal")
    figure.legend(
        [Patch(**layer.paint) for layer in layers],
        [layer.label for layer in layers],
        loc="upper left",
        bbox_to_anchor=(0, foot),
        frameon=False,
        ncols=LEGEND_COLUMNS,
    )
    figure.text(0.012, 0.08 / (height + below), caption, fontsize=8, color="#555555")
    return picture_bytes(figure, kind)


def outline(shapes: Sequence[shapely.Geometry]) -> Outline:
    """Polygons as one path that leaves their holes open."""
    rings = shapely.get_rings(shapely.orient_polygons(shapely.get_parts(shapes)))
    vertices, ring = shapely.get_coordinates(rings, return_index=True)
    codes = np.where(np.diff(ring, prepend=-1), Outline.MOVETO, Outline.LINETO)
    return Outline(vertices, codes.astype(np.uint8))


def _draw_scale_bar(axes: Axes, box: Box, pixel_size_mm: float) -> None:
    metres = round_length(box.width * pixel_size_mm / 1000 / 4)
    left, level = box.left + box.width * 0.03, box.bottom - max(box.width, box.height) * 0.02
    right = left + metres * 1000 / pixel_size_mm
    for colour, width, cap in (("white", 7, "projecting"), ("black", 3, "butt")):
        axes.plot([left, right], [level, level], color=colour, lw=width, solid_capstyle=cap)
    plate = {"facecolor": "white", "edgecolor": "none", "pad": 2}
    axes.annotate(f"{metres:g} m", (left, level), (0, 8), textcoords="offset points", bbox=plate)
