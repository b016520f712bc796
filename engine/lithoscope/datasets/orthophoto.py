"""An orthophoto with a layer of examples, as labelled windows around those examples.

Nobody traces a whole facade, so most of it is unknown. A class is known to be absent only close
to its own examples, where it was rejected, and in areas marked as sound or complete.
"""

import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import rasterio
import shapely

from lithoscope.datasets.pictures import LabelledPicture, LabelledSet, Labels, Rgb
from lithoscope.datasets.shapes import IGNORE, LINE_WIDTH_PX, Mask, Shape, Size, burn
from lithoscope.datasets.tracing import SOUND, Drawn, Tracing, reach_of, read_polygons, trace
from lithoscope.datasets.windows import even_parts, merged, widened
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.layers import Layer
from lithoscope.imagery.orthophoto import Orthophoto, open_orthophoto
from lithoscope.inference.tiling import Box

NEAR_PX = 48
"""Whoever traced a defect would have seen more of it this close by."""
SLACK_PX = 3
"""A line does not say where its crack's edges are, nor a prediction where a defect's are."""

_WINDOW_SIDES = (1024, 768, 512, 384)
_LEAST_SIDE = 384
_ENOUGH_WINDOWS = 5  # So that a fifth can be held back.


def read_traced_orthophoto(
    image: Path,
    layer: Layer,
    *,
    complete: Path | None = None,
    class_name: str | None = None,
    line_width: float = LINE_WIDTH_PX,
    pixel_size_mm: float | None = None,
) -> LabelledSet:
    """`complete` holds polygons inside which all was traced."""
    photo = _kept_open(image, pixel_size_mm)
    tracing = trace(layer, photo.grid, class_name=class_name, line_width=line_width)
    labels = layer.source
    classes = tuple(sorted({*tracing.marked.classes, *tracing.rejected.classes}))
    if not classes:
        raise LithoscopeError(
            f"{labels} has no example to learn from. Accept or reject some of its predictions, "
            "or draw some damage and give it a class."
        )
    sound = [shape for shape in tracing.marked.shapes if shape.class_name == SOUND]
    if complete:
        sound += read_polygons(complete, photo.grid).shapes
    ground = _Ground(photo, tracing, Drawn(sound), classes)
    notes = list(tracing.notes)
    if waiting := len(tracing.predicted.shapes):
        notes.append(f"{waiting} predictions are not reviewed, so their ground is unknown.")
    pictures = tuple(
        LabelledPicture(
            f"{image.stem}_x{box.left}_y{box.top}{image.suffix}",
            image.absolute(),
            _Window(ground, box),
            {name: name for name in classes},
            f"{image.absolute()} at {group.left}, {group.top}",
            pixel_size_m=photo.pixel_size_mm and photo.pixel_size_mm / 1000,
        )
        for box, group in ground.windows().items()
        if photo.read(box)
    )
    if not pictures:
        raise LithoscopeError(f"The features of {labels} lie where {image} has no data.")
    return LabelledSet(labels, "layer", pictures, tuple(notes))


def _kept_open(image: Path, pixel_size_mm: float | None) -> Orthophoto:
    """Open for as long as its windows live: a file in strips is slow to read afresh for each."""
    with open_orthophoto(image, pixel_size_mm), warnings.catch_warnings(action="ignore"):
        return Orthophoto(image, rasterio.open(image.absolute()), pixel_size_mm)


@dataclass(frozen=True)
class _Ground:
    photo: Orthophoto
    tracing: Tracing
    complete: Drawn
    classes: tuple[str, ...]

    def windows(self) -> dict[Box, Box]:
        """Each window with its group: the cluster of examples that it was cut from."""
        shapes = [*self.tracing.marked.shapes, *self.tracing.rejected.shapes, *self.complete.shapes]
        told = [shape for shape in shapes if shape.class_name != IGNORE]
        clusters = merged(
            [widened(reach_of(shape).grown(NEAR_PX), _LEAST_SIDE, self.photo.box) for shape in told]
        )
        tree = shapely.STRtree([shape.geometry for shape in told])
        best: dict[Box, Box] = {}
        for side in _WINDOW_SIDES:
            cuts = [
                [p for p in even_parts(c, side) if tree.query(shapely.box(*p), "intersects").size]
                for c in clusters
            ]
            total = sum(map(len, cuts))
            if total > len(best):
                # A cluster that holds much of the whole could not be held back in one piece.
                best = {
                    part: cluster if 3 * len(parts) <= total else part
                    for cluster, parts in zip(clusters, cuts, strict=True)
                    for part in parts
                }
            if total >= _ENOUGH_WINDOWS:
                break
        return best


@dataclass(frozen=True)
class _Window:
    ground: _Ground
    box: Box
    photo = None

    @property
    def size(self) -> Size:
        return self.box.height, self.box.width

    def rgb(self) -> Rgb:
        pixels = self.ground.photo.read(self.box)
        assert pixels, "windows without data are left out"
        return pixels.rgb

    def shapes(self) -> list[Shape]:
        return self.ground.tracing.marked.inside(self.box)

    def labels(self) -> Labels:
        # Examples just outside the window tell about the ground just inside it.
        outer = self.box.grown(NEAR_PX)
        tracing, inner = self.ground.tracing, self.box.within(outer)
        complete, unknown = self.ground.complete.mask(outer), tracing.marked.mask(outer, [IGNORE])
        masks, ignore = {}, {}
        for name in self.ground.classes:
            areas, lines = (tracing.marked.mask(outer, [name], kind) for kind in ("area", "line"))
            known = complete | _within(areas, NEAR_PX) | self._beside_lines(name, outer)
            known &= ~_within(lines | tracing.predicted.mask(outer, [name]), SLACK_PX)
            known |= _within(tracing.rejected.mask(outer, [name]), SLACK_PX)
            masks[name] = (areas | lines)[inner]
            ignore[name] = (~known | unknown)[inner] & ~masks[name]
        pixels = self.ground.photo.read(self.box)
        hidden = None if pixels is None or pixels.valid is None else ~pixels.valid
        return Labels(self.size, masks, ignore).hiding(hidden)

    def _beside_lines(self, name: str, outer: Box) -> Mask:
        """Not past a line's ends, where the crack may go on although the tracing stopped."""
        bands = [
            shape.geometry.buffer(NEAR_PX, cap_style="flat")
            for shape in self.ground.tracing.marked.near(outer)
            if shape.class_name == name and shape.kind == "line"
        ]
        return burn(bands, (outer.height, outer.width), outer.left, outer.top)


def _within(mask: Mask, distance: int) -> Mask:
    if not mask.any():
        return mask
    away = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(away <= distance)
