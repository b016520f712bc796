"""A survey drawn over its image, with a legend and a scale bar."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline
from numpy.typing import NDArray

from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.imagery.reducing import reduced
from lithoscope.inference.tiling import Box
from lithoscope.storage import staged_file
from lithoscope.survey.reading import Survey
from lithoscope.survey.taxonomy import DamageClass, load_taxonomy

LONGEST_SIDE = 1400
DPI = 140
LEGEND_INCHES = 0.9
HATCHES = {
    "solid": "",
    "dots": "...",
    "diagonal": "///",
    "back_diagonal": "\\\\\\",
    "horizontal": "---",
    "vertical": "|||",
    "cross": "+++",
}


def write_overlay(
    path: Path, survey: Survey, image: Orthophoto, notes: Mapping[str, str], caption: str
) -> None:
    """`notes` has what the legend says after each class's name."""
    picture = reduced(image, image.box, LONGEST_SIDE)
    width, height = (side / DPI for side in picture.shape[1::-1])
    figure = Figure((width, height + LEGEND_INCHES), DPI)
    bottom = LEGEND_INCHES / (height + LEGEND_INCHES)
    axes = figure.add_axes((0, bottom, 1, 1 - bottom))
    axes.imshow(picture, extent=(0, image.box.right, image.box.bottom, 0))
    axes.set_axis_off()
    taxonomy = load_taxonomy()
    # Cracks go last, since a patch would hide them.
    keys = sorted({one.key for one in survey.counted}, key=lambda key: (key == "crack", key))
    legend = []
    for look in map(taxonomy.describe, keys):
        shapes = [one.shape for one in survey.counted if one.key == look.key]
        axes.add_patch(PathPatch(outline(survey.grid.to_pixels(shapes)), **paint(look)))
        legend.append(Patch(label=f"{look.term}: {notes[look.key]}", **paint(look)))
    if survey.grid.pixel_size_mm:
        draw_scale_bar(axes, image.box, survey.grid.pixel_size_mm)
    below: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (0, bottom), "frameon": False}
    figure.legend(handles=legend, ncols=3, fontsize=10, **below)
    figure.text(0.012, 0.01, caption, fontsize=8, color="#555555", parse_math=False)
    with staged_file(path) as draft:
        figure.savefig(draft)


def outline(shapes: Sequence[shapely.Geometry]) -> Outline:
    """Polygons as one path that leaves their holes open."""
    rings = shapely.get_rings(shapely.orient_polygons(shapely.get_parts(shapes)))
    vertices, ring = shapely.get_coordinates(rings, return_index=True)
    codes = np.where(np.diff(ring, prepend=-1), Outline.MOVETO, Outline.LINETO)
    return Outline(vertices, codes.astype(np.uint8))


def paint(look: DamageClass) -> dict[str, Any]:
    opacity = 0.85 if look.hatch == "solid" else 0.15
    hatch = HATCHES.get(look.hatch, "xxx")
    return {"facecolor": (look.colour, opacity), "edgecolor": look.colour, "hatch": hatch}


def draw_scale_bar(axes: Axes, box: Box, pixel_size_mm: float) -> None:
    room = box.width * pixel_size_mm / 1000 / 4
    decade = 10 ** math.floor(math.log10(room))
    metres = max(step * decade for step in (1, 2, 5) if step * decade <= room)
    left, level = box.left + box.width * 0.03, box.bottom - box.height * 0.03
    right = left + metres * 1000 / pixel_size_mm
    for colour, width, cap in (("white", 7, "projecting"), ("black", 3, "butt")):
        axes.plot([left, right], [level, level], color=colour, lw=width, solid_capstyle=cap)
    plate = {"facecolor": "white", "edgecolor": "none", "pad": 2}
    axes.annotate(f"{metres:g} m", (left, level), (0, 8), textcoords="offset points", bbox=plate)
