"""Times `quantify` beside GeoPandas on a synthetic survey, and checks that the two agree.

    python scripts/benchmark_quantities.py [--defects 100000] [--units 10000] [--turned]

Needs geopandas. `--turned` lays the units askew, so that none is an upright rectangle.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS

import lithoscope
from lithoscope.imagery.grid import Grid
from lithoscope.imagery.layers import transformed
from lithoscope.quantities.summary import collector_paused
from lithoscope.quantities.surface import Surface
from lithoscope.survey.defects import multipolygons
from lithoscope.survey.geopackage import new_geopackage
from lithoscope.survey.measuring import measured
from lithoscope.survey.reading import read_survey
from lithoscope.survey.runs import Run, write_run
from lithoscope.survey.tables import add_predictions, ensure_layers

CLASSES = ("loss", "biological", "moisture", "deposit")
UNIT_PX = 500
CORNERS = 16


def write_survey(path: Path, count: int, side: int) -> Grid:
    """Ragged patches 2 to 6 cm across, at random places."""
    random = np.random.default_rng(0)
    grid = Grid(Affine(0.001, 0, 500_000, 0, -0.001, 5_500_000), side, side, CRS.from_epsg(32633))
    angles = np.linspace(0, 2 * math.pi, CORNERS, endpoint=False)
    radii = random.uniform(10, 30, (count, 1)) * random.uniform(0.7, 1, (count, CORNERS))
    around = radii[..., None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    patches = shapely.polygons(random.uniform(30, side - 30, (count, 1, 2)) + around)
    shapes = shapely.multipolygons(patches[:, None])
    run = Run("synthetic", path.with_suffix(".tif"), "", grid, CLASSES)
    with new_geopackage(path) as package:
        ensure_layers(package, grid.crs)
        for key, its in zip(CLASSES, np.array_split(shapes, len(CLASSES)), strict=True):
            add_predictions(package, measured(grid, key, its, [0.9] * len(its)), run)
        seen = multipolygons([grid.to_map(shapely.box(0, 0, side, side))])
        package.insert("coverage", ["run_id"], [[run.run_id]], seen)
        write_run(package, path, run)
    return grid


def lay_units(grid: Grid, turned: bool) -> Any:
    edges = np.arange(0, grid.width + 1, UNIT_PX)
    boxes = shapely.box(edges[:-1], edges[:-1, None], edges[1:], edges[1:, None]).ravel()
    turn = Affine.rotation(3 * turned, (grid.width / 2, grid.height / 2))
    return grid.to_map(transformed(boxes, turn))


@contextmanager
def timed(label: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label:<58}{wall:7.2f} s{cpu:7.2f} s CPU", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--defects", type=int, default=100_000)
    parser.add_argument("--units", type=int, default=10_000)
    parser.add_argument("--turned", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        survey, layer, ours, theirs = (Path(name, f"{stem}.gpkg") for stem in "suqg")
        grid = write_survey(survey, given.defects, math.isqrt(given.units) * UNIT_PX)
        shapes = lay_units(grid, given.turned)
        fields = {"unit": np.arange(len(shapes))}
        geopandas.GeoDataFrame(fields, geometry=shapes, crs=grid.crs).to_file(layer)

        with timed("quantify, file to file"):
            lithoscope.quantify(survey, units=layer, output=ours)
        with timed("GeoPandas, file to file (read, overlay, dissolve, write)"):
            damage, units = geopandas.read_file(survey, layer="damage"), geopandas.read_file(layer)
            with timed("  of which geopandas.overlay"):
                pieces = geopandas.overlay(damage[["class", "geometry"]], units)
            units["damaged_m2"] = pieces.dissolve("unit").area
            by_class = pieces.area.groupby([pieces["unit"], pieces["class"]]).sum().unstack()
            units.join(by_class).to_file(theirs)
        read = read_survey(survey)
        with timed("Our overlay alone, with overlaps counted once"), collector_paused():
            Surface(read).share_out(shapes)
        found = geopandas.read_file(ours, layer="units")["damaged_m2"].fillna(0)
        print(f"Greatest difference: {(found - units['damaged_m2'].fillna(0)).abs().max():.1e} m²")


if __name__ == "__main__":
    main()
