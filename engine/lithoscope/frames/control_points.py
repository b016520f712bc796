"""Where an orthophoto stands in 3D, from points that are known in both."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.frames.fitting import fit_flat, fit_unrolled
from lithoscope.frames.frame import Floats, Frame
from lithoscope.frames.systems import system_of
from lithoscope.imagery.grid import Grid
from lithoscope.tables.reading import read_table

ALIASES = {
    "x": ["e|east|easting"],
    "y": ["n|north|northing"],
    "z": ["h|height|elevation|elev"],
    "name": ["id|point|label|point_id|no"],
}
# Past this share of the points' spread, a residual is a blunder and not a wall's relief.
WORST_SHARE = 0.05
SCALE_TOLERANCE = 0.02


@dataclass(frozen=True)
class Fit:
    """`residuals` are metres, by the point's name or its line."""

    frame: Frame
    residuals: dict[str, float]

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(np.square(list(self.residuals.values())))))


def fit_frame(grid: Grid, table_path: Path, crs: str | None, unrolled: bool) -> Fit:
    system = system_of(crs)
    if not system.to_scale:
        raise LithoscopeError(f"{crs} is not true to scale. Give points on a grid such as UTM.")
    table = read_table(table_path, list("uvxyz"), ALIASES)
    values = np.array([table.filled_numbers(name) for name in "uvxyz"]).T
    places, points = values[:, :2], values[:, 2:] * system.metres
    _check_places(grid, places, table_path, least=4 if unrolled else 3)
    middle = (grid.transform @ (grid.width / 2, grid.height / 2))[0]

    def fitted(scale: float | None) -> Frame:
        try:
            if unrolled:
                return fit_unrolled(places, points, middle, scale)
            return fit_flat(places, points, scale)
        except ValueError as error:
            raise LithoscopeError(f"The points of {table_path} do not fit: {error}.") from error

    frame, scale = fitted(None), grid.scale.metres_per_unit
    if scale and abs(frame.scale / scale - 1) <= SCALE_TOLERANCE:
        frame = fitted(scale)
    misses = np.linalg.norm(frame.to_site(places) - points, axis=1)
    names = table.texts("name")
    if not all(names) or len(set(names)) < len(names):
        names = [f"line {line}" for line in table.lines]
    spread = np.linalg.norm(np.ptp(points, axis=0))
    if not misses.max() < WORST_SHARE * spread:
        raise LithoscopeError(
            f"The points of {table_path} do not fit one surface: {names[misses.argmax()]} is "
            f"{misses.max():.3f} m off. Check it, and that no columns are swapped."
        )
    if scale and abs(frame.scale / scale - 1) > SCALE_TOLERANCE:
        raise LithoscopeError(
            f"The points of {table_path} are {frame.scale / scale:.4g} times as far apart as on "
            "the image. Check their unit, or give the image's true pixel size."
        )
    if len(names) == 3:
        progress.warn("Three points leave little to check the fit by. Add a fourth.")
    frame = replace(
        frame,
        crs=system.horizontal.to_wkt() if system.horizontal else None,
        map_crs=grid.crs.to_wkt() if grid.crs else None,
    )
    return Fit(frame, dict(zip(names, misses.tolist(), strict=True)))


def _check_places(grid: Grid, places: Floats, path: Path, least: int) -> None:
    if len(places) < least:
        raise LithoscopeError(f"{path} has {len(places)} control points. Give at least {least}.")
    breadth, length = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(places.T))))
    if breadth <= 0.01 * length:
        raise LithoscopeError(f"The points of {path} lie in one line. Add one well off it.")
    shares = np.array(~grid.transform @ tuple(places.T)).T / (grid.width, grid.height)
    if (np.abs(shares - 0.5) > 0.75).any(axis=1).mean() >= 0.5:
        raise LithoscopeError(
            f"The u and v of {path} lie off the image. Give map coordinates as QGIS shows them: "
            "without georeferencing, u is the column and v is minus the row."
        )
