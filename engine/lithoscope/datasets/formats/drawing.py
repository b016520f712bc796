"""What the vector formats have in common: shapes drawn on a picture."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from affine import Affine

from lithoscope.datasets.pictures import Labels, Rgb, Split
from lithoscope.datasets.shapes import FARTHEST_PX, IGNORE, Shape, Size, clip
from lithoscope.errors import LithoscopeError
from lithoscope.photos.files import Photo

UNIT_SQUARE = (1, 1)
"""The canvas of coordinates that are fractions of the upright picture."""


@dataclass(frozen=True)
class Drawing:
    """One picture's entry in a label file. `canvas` is the size that the file says it had."""

    file: Path
    picture_name: str | None
    shapes: tuple[Shape, ...]
    canvas: Size | None = None
    classes: tuple[str, ...] | None = None
    """The classes that the file declares; None where the format has no such list."""
    split: Split | None = None
    has_picture: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.picture_name, str | None):
            raise ValueError("a picture's name is not text")


def classes_drawn(drawings: Iterable[Drawing]) -> tuple[str, ...]:
    names = {shape.class_name for drawing in drawings for shape in drawing.shapes}
    return tuple(sorted(names - {IGNORE}))


def canvas_of(height: object, width: object) -> Size | None:
    """Some tools leave the size out, or write zero."""
    size = round(float(str(height or 0))), round(float(str(width or 0)))
    if max(size) > FARTHEST_PX:
        raise ValueError("its picture's size is past any that there is")
    return size if min(size) > 0 else None


def same_proportions(size: Size, other: Size) -> bool:
    return math.isclose(size[0] * other[1], size[1] * other[0], rel_tol=0.01)


@dataclass(frozen=True)
class DrawnContent:
    photo: Photo
    drawing: Drawing
    classes: tuple[str, ...]
    line_width: float

    @property
    def size(self) -> Size:
        return self.photo.size

    def rgb(self) -> Rgb:
        return self.photo.rgb()

    def labels(self) -> Labels:
        labels = Labels.drawn(self.size, self.classes, self.shapes())
        return labels.hiding(self.photo.transparent())

    def shapes(self) -> list[Shape]:
        transform = self._canvas_to_picture()
        shapes = (
            replace(shape, width=self.line_width) if shape.kind == "line" else shape
            for shape in self.drawing.shapes
        )
        return clip((shape.moved(transform) for shape in shapes), self.size)

    def _canvas_to_picture(self) -> Affine:
        """Labelling tools show a picture upright, unless the size they record says otherwise."""
        canvas, stored = self.drawing.canvas or self.size, self.photo.stored_size
        if canvas == UNIT_SQUARE or same_proportions(canvas, self.size):
            return Affine.scale(self.size[1] / canvas[1], self.size[0] / canvas[0])
        if same_proportions(canvas, stored):
            scaling = Affine.scale(stored[1] / canvas[1], stored[0] / canvas[0])
            return self.photo.stored_to_upright @ scaling
        raise LithoscopeError(
            f"{self.drawing.file} was drawn on a picture of {canvas[1]} x {canvas[0]} px, but "
            f"{self.photo.path} is {self.size[1]} x {self.size[0]} px. "
            "Use the picture that was labelled, uncropped and unturned."
        )
