"""A survey as a CAD plan."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ezdxf
import numpy as np
import shapely
from affine import Affine
from ezdxf import zoom
from ezdxf.enums import TextEntityAlignment

from lithoscope import progress
from lithoscope.imagery.grid import Grid
from lithoscope.imagery.layers import transformed
from lithoscope.quantities.density import round_length
from lithoscope.survey.defects import Defect
from lithoscope.survey.taxonomy import HATCH_ANGLES, DamageClass, Taxonomy

APPLICATION = "LITHOSCOPE"
# The codes of $INSUNITS, by the metres in a unit, with their names.
UNITS = {1.0: (6, "m"), 0.3048: (2, "ft"), 0.304801: (21, "US ft")}
UNITLESS = (0, "px")
# Text and hatches are sized for a print that is this many times wider than a letter is tall.
LETTERS_ACROSS = 160
OUTER, HOLE = 1, 16


class Plan:
    """Metres and feet keep their coordinates. Any other unit becomes metres."""

    def __init__(self, grid: Grid, taxonomy: Taxonomy) -> None:
        metres = grid.scale.metres_per_unit
        known = UNITS.get(round(metres, 6)) if metres else UNITLESS
        self._code, self.unit = known or UNITS[1.0]
        self._scaling = Affine.scale(1 if known else metres)
        self._placing, self._taxonomy = self._scaling @ grid.transform, taxonomy
        self._extent = transformed(shapely.box(0, 0, grid.width, grid.height), self._placing)
        self._size = (grid.width, grid.height)
        west, south, east, north = self._extent.bounds
        self._letter = max(east - west, north - south) / LETTERS_ACROSS
        self.document = ezdxf.new("R2018", units=self._code)  # type: ignore[attr-defined]
        self.document.appids.add(APPLICATION)
        self._space: Any = self.document.modelspace()
        self._layers: dict[str, str] = {}
        zoom.window(self._space, (west, south), (east + 50 * self._letter, north))

    def add_image(self, name: str, width: int, height: int) -> None:
        """A picture of the whole orthophoto, in a file beside the plan."""
        self.document.layers.add("ORTHOPHOTO")
        self.document.set_raster_variables(0, 1, self.unit if self.unit == "m" else "none")
        definition = self.document.add_image_def(name, (width, height))
        corner = self._placing @ (0, self._size[1])
        image = self._space.add_image(
            definition, corner, (1, 1), dxfattribs={"layer": "ORTHOPHOTO"}
        )
        a, b, _, d, e, _ = (self._placing @ Affine.scale(*np.divide(self._size, (width, height))))[
            :6
        ]
        image.dxf.u_pixel, image.dxf.v_pixel = (a, d, 0), (-b, -e, 0)

    def add_defects(self, defects: Sequence[Defect]) -> None:
        numbers: Counter[str] = Counter()
        shapes, lines = (
            transformed([getattr(one, name) for one in defects], self._scaling)
            for name in ("shape", "lines")
        )
        spots = shapely.get_coordinates(shapely.point_on_surface(shapes)).tolist()
        self.document.layers.add("LABELS")
        for at, defect in enumerate(defects):
            look = self._taxonomy.describe(defect.key)
            # A box is not hatched, as CAD programs add up the areas of hatches.
            if defect.boxed:
                marks = self._frames(shapes[at], self._layer(look, "_BOXES"))
            else:
                marks = [self._hatch(shapes[at], look, self._layer(look))]
            for mark in marks:
                mark.set_xdata(APPLICATION, [(1000, defect.id[:255]), (1000, defect.status)])
            for line in shapely.get_parts(lines[at]) if lines[at] else ():
                self._line(shapely.get_coordinates(line), self._layer(look, "_CENTRE_LINES"))
            numbers[look.key] += 1
            label = f"{look.key} {numbers[look.key]}" + f" ({defect.grade})" * bool(defect.grade)
            self._text(label, spots[at], "LABELS", 0.6)
            if not at % 200:
                progress.advance(at / len(defects))

    def add_legend(self, title: str, defects: Sequence[Defect]) -> None:
        """Beside the drawing, as one block, so that it adds nothing to the classes' areas."""
        self.document.layers.add("LEGEND")
        model_space, letter = self._space, self._letter
        self._space = self.document.blocks.new("LEGEND")
        self._text(title, (0, -letter), "LEGEND", 1.5)
        kinds = dict.fromkeys((one.key, one.boxed) for one in defects)
        for row, (key, boxed) in enumerate(kinds, 1):
            look, level = self._taxonomy.describe(key), -4 * letter * row - letter
            swatch = shapely.box(0, level - 1.3 * letter, 6 * letter, level + 1.3 * letter)
            mark = (
                self._frames(swatch, "LEGEND")[0] if boxed else self._hatch(swatch, look, "LEGEND")
            )
            mark.rgb = look.rgb
            self._text(look.term + ", in boxes" * boxed, (8 * letter, level), "LEGEND")
        level, length = -4 * letter * (len(kinds) + 2), round_length(30 * letter)
        bar = [(0, level + letter), (0, level), (length, level), (length, level + letter)]
        self._line(np.array(bar), "LEGEND")
        self._text(f"{length:g} {self.unit}", (length + letter, level), "LEGEND")
        self._space = model_space
        _, _, east, north = self._extent.bounds
        model_space.add_blockref("LEGEND", (east + 5 * letter, north), {"layer": "LEGEND"})

    def _layer(self, look: DamageClass, ending: str = "") -> str:
        if (key := look.key + ending) not in self._layers:
            name = re.sub(r"[<>/\\\":;?*|=`,\x00-\x1f]", "_", key.upper())[:200]
            while f"DAMAGE_{name}" in self.document.layers:
                name += "_"
            self._layers[key] = f"DAMAGE_{name}"
            self.document.layers.add(self._layers[key]).rgb = look.rgb
        return self._layers[key]

    def _hatch(self, shape: shapely.Geometry, look: DamageClass, layer: str) -> Any:
        hatch = self._space.add_hatch(ezdxf.colors.BYLAYER, {"layer": layer})
        if look.hatch != "solid":
            gap = 0.8 * self._letter
            dashes = [0, -gap] if look.hatch == "dots" else []
            families = [
                [angle, shape.bounds[:2], gap * np.array([-np.sin(turn), np.cos(turn)]), dashes]
                for angle in HATCH_ANGLES.get(look.hatch, (0,))
                for turn in [np.radians(angle)]
            ]
            name = f"LITHOSCOPE_{look.hatch.upper()}"
            hatch.set_pattern_fill(
                name, ezdxf.colors.BYLAYER, style=0, pattern_type=2, definition=families
            )
        hatch.dxf.hatch_style = 0
        for polygon in shapely.get_parts(shape):
            for number, ring in enumerate(shapely.get_rings(polygon)):
                corners = shapely.get_coordinates(ring)[:-1].round(7)
                hatch.paths.add_polyline_path(corners.tolist(), flags=HOLE if number else OUTER)
                if look.hatch != "solid":
                    self._line(corners, layer).close()
        return hatch

    def _frames(self, shape: shapely.Geometry, layer: str) -> list[Any]:
        rings = shapely.get_rings(shapely.get_parts(shape))
        lines = [self._line(shapely.get_coordinates(ring)[:-1], layer) for ring in rings]
        for line in lines:
            line.close()
        return lines

    def _line(self, points: Any, layer: str) -> Any:
        line = self._space.add_lwpolyline([], dxfattribs={"layer": layer})
        # ezdxf appends points one at a time, and copies all the others for each.
        line.lwpoints.extend(np.pad(points.round(7), ((0, 0), (0, 3))))
        return line

    def _text(self, text: str, place: Sequence[float], layer: str, size: float = 1) -> None:
        # In CAD text, %% and ^ start control codes.
        plain = " ".join(text.split()).replace("%%", "% %").replace("^", "^ ")[:250]
        made = self._space.add_text(plain, height=size * self._letter, dxfattribs={"layer": layer})
        made.set_placement(place, align=TextEntityAlignment.MIDDLE_LEFT)

    def write(self, path: Path) -> None:
        self.document.saveas(path)
