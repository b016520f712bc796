"""Statues from a folder of photos, or from an orthophoto with a polygon for each."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from affine import Affine

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.layers import Geometries
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.imagery.reducing import box_of, mask_of, reduced
from lithoscope.photos.files import Photo, photos_in
from lithoscope.statues.pictures import Picture, Statue
from lithoscope.survey.reading import Survey


def read_photo(path: Path, side: int) -> Picture:
    photo = Photo(path)
    rgb, opaque = photo.reduced(side)
    scale = Affine.scale(photo.size[1] / rgb.shape[1], photo.size[0] / rgb.shape[0])
    return Picture(rgb, opaque, to_source=scale)


def statues_in(folder: Path) -> list[Statue]:
    paths = photos_in(folder)
    stems = Counter(path.stem for path in paths)
    return [
        Statue(path.stem if stems[path.stem] == 1 else path.name, partial(read_photo, path))
        for path in paths
    ]


def statues_on(
    image: Orthophoto, shapes: Geometries, names: Sequence[str], survey: Survey | None
) -> list[Statue]:
    """`shapes` are in the image's (column, row)."""
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise LithoscopeError(f"Several statues are named {twice[0]}. Give each its own id.")
    damage = shapely.STRtree(
        image.grid.to_pixels([one.shape for one in survey.counted]) if survey else []
    )
    seen = image.grid.to_pixels(survey.seen()) if survey else shapely.Polygon()
    view = image.view(1)

    def read(name: str, shape: shapely.Geometry, defects: Geometries, side: int) -> Picture:
        box = box_of(shape).clipped(image.box)
        if not box.width or not box.height:
            raise LithoscopeError(f"The statue {name} lies off {image.path.name}. Check its CRS.")
        rgb = reduced(image, box, side)

        def mask(these: Geometries) -> np.ndarray:
            return view.show(mask_of(these, box, rgb.shape).view(np.uint8)).view(bool)

        picture = Picture(view.show(rgb), damaged=mask(defects) if len(defects) else None)
        boxed = shape.area > 0.97 * shapely.envelope(shape).area
        return picture if boxed else picture.without_background(mask(np.array([shape])))

    statues = []
    for name, shape in zip(names, shapes, strict=True):
        defects = damage.geometries[damage.query(shape, "intersects")]
        looked = shape.intersection(seen).area if survey else 0
        share = shapely.union_all(defects).intersection(shape).area / looked if looked else None
        percent = None if share is None else min(100, 100 * share)
        statues.append(Statue(name, partial(read, name, shape, defects), percent))
    return statues
