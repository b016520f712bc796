"""Labelled pictures, whatever format they came from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path, PurePosixPath
from typing import Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from lithoscope.datasets.shapes import IGNORE, Mask, Shape, Size, burn, patches_of
from lithoscope.photos.files import Photo

Rgb = NDArray[np.uint8]
Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")


@dataclass(frozen=True)
class Labels:
    """For each class that a picture labels: where it is, and where nobody knows.

    Classes may overlap. A pixel in neither mask is a negative, and none is in both.
    """

    size: Size
    masks: Mapping[str, Mask]
    ignore: Mapping[str, Mask]

    @classmethod
    def of(cls, size: Size, masks: Mapping[str, Mask], unknown: Mask) -> Self:
        """Labels with one unknown region for all classes, which gives way to what is marked."""
        if not unknown.any():
            return cls(size, masks, dict.fromkeys(masks, unknown))
        return cls(size, masks, {name: unknown & ~mask for name, mask in masks.items()})

    @classmethod
    def drawn(cls, size: Size, classes: Iterable[str], shapes: Sequence[Shape]) -> Self:
        def mask(name: str) -> Mask:
            return burn([shape.footprint for shape in shapes if shape.class_name == name], size)

        return cls.of(size, {name: mask(name) for name in classes}, mask(IGNORE))

    @cached_property
    def unknown(self) -> Mask:
        """Where nothing is known of any class."""
        return reduce(np.logical_and, self.ignore.values(), np.ones(self.size, np.bool_))

    def inside(self, index: tuple[slice, slice]) -> "Labels":
        rows, columns = index
        return Labels(
            (rows.stop - rows.start, columns.stop - columns.start),
            {name: mask[index] for name, mask in self.masks.items()},
            {name: mask[index] for name, mask in self.ignore.items()},
        )

    def stack(self, classes: Sequence[str]) -> tuple[Mask, Mask]:
        """`positive` and `known`, each classes x H x W. A class not labelled here is unknown."""
        positive, known = np.zeros((2, len(classes), *self.size), np.bool_)
        for index, name in enumerate(classes):
            if name in self.masks:
                positive[index], known[index] = self.masks[name], ~self.ignore[name]
        return positive, known

    def hiding(self, hidden: Mask | None) -> Self:
        """The same labels, with nothing known where the picture shows nothing."""
        if hidden is None:
            return self
        masks = {name: mask & ~hidden for name, mask in self.masks.items()}
        return replace(self, masks=masks, ignore={n: m | hidden for n, m in self.ignore.items()})

    def traced(self) -> list[Shape]:
        """One shape for each connected patch."""
        return [shape for name, mask in self.masks.items() for shape in patches_of(name, mask)]


class Content(Protocol):
    """Where a picture's pixels and labels come from. All of it is upright and read on demand."""

    @property
    def size(self) -> Size: ...

    @property
    def photo(self) -> Photo | None:
        """The picture's own file; None for a window of an orthophoto."""

    def rgb(self) -> Rgb: ...

    def labels(self) -> Labels: ...

    def shapes(self) -> list[Shape] | None:
        """The objects as they were drawn, or None where only masks exist."""


@dataclass(frozen=True)
class LabelledPicture:
    """A picture and its labels. Nothing is cached, so keep what you read if you need it again.

    Pictures of one `group` show the same ground and belong on one side of a split.
    `names` maps each class in the source to its name here.
    """

    name: str
    path: Path
    content: Content = field(repr=False)
    names: Mapping[str, str]
    group: str
    split: Split | None = None
    pixel_size_m: float | None = None

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that this picture is labelled for. It says nothing about any other."""
        return tuple(dict.fromkeys(self.names.values()))

    @property
    def size(self) -> Size:
        return self.content.size

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def is_its_file(self) -> bool:
        """Whether `path` is this very picture, whole and upright."""
        photo = self.content.photo
        return photo is not None and not photo.embedded and photo.orientation == 1

    def read_rgb(self) -> Rgb:
        return self.content.rgb()

    def read_labels(self) -> Labels:
        """Masks for `classes`; boxes are filled and lines drawn at their width."""
        source = self.content.labels()
        masks: dict[str, Mask] = {}
        ignore: dict[str, Mask] = {}
        for old, new in self.names.items():
            if new in masks:
                masks[new] = masks[new] | source.masks[old]
                ignore[new] = (ignore[new] | source.ignore[old]) & ~masks[new]
            else:
                masks[new], ignore[new] = source.masks[old], source.ignore[old]
        return Labels(source.size, masks, ignore)

    def read_shapes(self) -> list[Shape] | None:
        """The objects as drawn, clipped to the picture; None for masks (see `Labels.traced`)."""
        shapes = self.content.shapes()
        if shapes is None:
            return None
        return [
            replace(shape, class_name=self.names[shape.class_name])
            for shape in shapes
            if shape.class_name in self.names
        ]


@dataclass(frozen=True)
class LabelledSet:
    """The labelled pictures of one source. `notes` tell the user what was left out or assumed."""

    path: Path
    format: str
    pictures: tuple[LabelledPicture, ...]
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for picture in self.pictures for name in picture.classes))

    def in_split(self, split: Split | None) -> tuple[LabelledPicture, ...]:
        """One side of the source's own split; None gives the pictures on no side."""
        return tuple(picture for picture in self.pictures if picture.split == split)

    def at_pixel_size(self, metres: float) -> Self:
        return replace(self, pictures=tuple(replace(p, pixel_size_m=metres) for p in self.pictures))

    def renamed(self, names: Mapping[str, str | None]) -> Self:
        """Rename classes. Those given one name are joined, and None drops a class."""
        pictures = tuple(
            replace(
                picture,
                names={
                    own: new for own, old in picture.names.items() if (new := names.get(old, old))
                },
            )
            for picture in self.pictures
        )
        return replace(self, pictures=pictures)

    def spelled_like(self, classes: Iterable[str]) -> Self:
        """Join classes that differ only in letter case, preferring the spelling in `classes`."""
        spellings = {name.casefold(): name for name in reversed([*classes, *self.classes])}
        return self.renamed({name: spellings[name.casefold()] for name in self.classes})
