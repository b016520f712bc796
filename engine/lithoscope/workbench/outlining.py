"""A patch's outline from clicks on the map."""

from functools import lru_cache
from pathlib import Path

import shapely

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.cutouts import Cutout, box_around, read_cutout
from lithoscope.imagery.orthophoto import open_orthophoto
from lithoscope.inference.outliner import SIDE, Click, Outliner
from lithoscope.outlines.cutouts import outline_on_map

MOST_PX = 2 * SIDE**2
# Reading more than this would keep the first click waiting, and show the model only a blur.
MOST_VIEW_PX = 150_000_000


@lru_cache(maxsize=2)
def _studied(image: str, _changed: int, view: tuple[float, ...]) -> tuple[Cutout, Outliner]:
    with open_orthophoto(Path(image)) as opened:
        box = box_around(opened, shapely.box(*view))
        if box.width * box.height > MOST_VIEW_PX:
            raise LithoscopeError("Zoom in on the patch to outline it.")
        cutout = read_cutout(opened, box, MOST_PX)
    return cutout, Outliner(cutout.rgb)


def _study(image: str, view: list[float]) -> tuple[Cutout, Outliner]:
    changed = Path(image).stat().st_mtime_ns if Path(image).exists() else 0
    return _studied(image, changed, tuple(view))


def study_view(image: str, view: list[float]) -> None:
    """The slow part, done while the surveyor is still looking. `view` is a bounding box."""
    _study(image, view)


def outline(image: str, view: list[float], clicks: list[tuple[float, float, bool]]) -> str:
    cutout, outliner = _study(image, view)
    mask = outliner.mask([Click(*cutout.pixel(x, y), inside) for x, y, inside in clicks])
    return outline_on_map(cutout, mask).wkb_hex
