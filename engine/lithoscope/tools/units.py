"""A wall divided into its stones or bricks, or into a grid."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.options import Material, PixelSize

CELLS_ACROSS = 10


@dataclass(frozen=True)
class UnitsResult:
    output: Path
    count: Annotated[int, About("Number of units")]
    courses: Annotated[int, About("Number of courses")]

    def summary(self) -> str:
        return f"{self.count:,} units in {self.courses:,} courses\nUnits: {self.output}"


@tool("Outline stones or lay a grid", group="Quantities and reports")
def units(
    image: Annotated[Path, About("Orthophoto", "The wall to divide.", kind="raster")],
    *,
    output: Annotated[
        Path, About("Units", "The GeoPackage to write.", "vector", written=True, suffix=".gpkg")
    ],
    method: Annotated[
        Literal["joints", "grid"], About("Method", "Follow the joints, or lay squares.")
    ] = "joints",
    size: Annotated[
        float | None,
        About(
            "Size",
            "A square's side, or a course's height if the one found is wrong. Pixels, if the "
            "image has no scale.",
            unit="m",
            minimum=1e-4,
        ),
    ] = None,
    material: Material = None,
    pixel_size_mm: PixelSize = None,
) -> UnitsResult:
    """Outline the stones or bricks of a wall from their joints, or lay a grid over it.

    Each unit is named by its course from the bottom and its position from the left, such as
    C03-012. Correct the outlines and fill in the materials, then give the layer to Quantify damage.
    """
    import numpy as np

    from lithoscope.imagery.orthophoto import open_orthophoto
    from lithoscope.masonry import joints, numbering
    from lithoscope.quantities.density import round_length
    from lithoscope.survey.folders import check_unedited, mark_unedited
    from lithoscope.survey.geopackage import new_geopackage
    from lithoscope.survey.results import Shade, shaded_style, store_layer
    from lithoscope.tables.writing import Sheet

    check_unedited(output, "units")
    with open_orthophoto(image, pixel_size_mm) as opened:
        grid, pixel = opened.grid, (opened.pixel_size_mm or 1000) / 1000
        if method == "grid":
            size = size or round_length(max(grid.width, grid.height) * pixel / CELLS_ACROSS)
            shapes, courses, positions = numbering.grid_cells(grid, size / pixel)
        else:
            height = size / pixel if size else joints.unit_height(opened)
            if not height or not len(found := joints.outline_units(opened, height)):
                raise LithoscopeError(
                    f"No joints were found on {image}. Give a course's height (--size), or lay a "
                    "grid (--method grid)."
                )
            shapes = grid.to_map(found)
            courses, positions = numbering.number_units(shapes)
    order = np.lexsort((positions, courses))
    areas = grid.areas(grid.to_pixels(shapes[order]))[1].tolist()
    rows = [
        (f"C{course:02}-{position:03}", course, position, material, area if area > 0 else None)
        for course, position, area in zip(
            courses[order].tolist(), positions[order].tolist(), areas, strict=True
        )
    ]
    with new_geopackage(output) as package:
        header = ("id", "course", "position", "material", "area_m2")
        store_layer(package, "units", Sheet("", header, rows), shapes[order], grid.crs)
        style = shaded_style("'unit'", [Shade("unit", "Unit", "#ffe119", 0)])
        package.store_style("units", "Outlines", style)
        mark_unedited(package, "units")
    progress.advance(1)
    return UnitsResult(output, len(rows), int(courses.max()))
