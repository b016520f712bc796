"""A user's labelled pictures as something to learn from and to be examined on."""

import statistics
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, pairwise, product

import cv2
import numpy as np

from lithoscope import progress
from lithoscope.datasets.examples import UNKNOWN, YES, Crop, Example, PictureSource, Pixels, Plane
from lithoscope.datasets.pictures import LabelledPicture, LabelledSet
from lithoscope.datasets.sources import example_of
from lithoscope.datasets.splitting import split_pictures
from lithoscope.errors import LithoscopeError
from lithoscope.inference.foundation import WINDOW
from lithoscope.inference.tiling import zoom_for
from lithoscope.packs.manifest import Pack

SHELF_BYTES = 1_000_000_000
# Two of the careful stage's windows across, with their overlap.
EXAM_SIDE = 496


def sides(labelled: LabelledSet, seed: int) -> tuple[list[LabelledPicture], list[LabelledPicture]]:
    """The pictures to learn from, and those to validate on. Test pictures are in neither."""
    pictures = [picture for picture in labelled.pictures if picture.split != "test"]
    if pictures and not labelled.in_split("val"):
        pictures = split_pictures([replace(p, split=None) for p in pictures], seed=seed)
    elif labelled.in_split(None):
        pictures = split_pictures(pictures, val=0, seed=seed)
    learned, held = ([p for p in pictures if p.split == side] for side in ("train", "val"))
    if not learned:
        raise LithoscopeError(
            f"{labelled.path} holds only validation or test pictures, which are never learned "
            "from. Add a train folder."
        )
    return learned, held


def pixel_size_mm(pictures: Sequence[LabelledPicture]) -> float | None:
    sizes = [picture.pixel_size_m for picture in pictures]
    known = [1000 * size for size in sizes if size]
    return statistics.median(known) if len(known) == len(sizes) else None


def example_for(pack: Pack, picture: LabelledPicture) -> Example:
    """The picture in the pack's classes, at the scale at which `segment` would show it."""
    example = example_of(picture, pack.keys)
    zoom = zoom_for(pack, picture.pixel_size_m and 1000 * picture.pixel_size_m)
    if zoom == 1:
        return example
    size = [max(1, round(side * zoom)) for side in example.rgb.shape[1::-1]]
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR

    def resized(image: Pixels) -> Pixels:
        return np.asarray(cv2.resize(image, size, interpolation=method), np.uint8)

    def resized_plane(plane: Plane) -> Plane:
        if not isinstance(plane, np.ndarray):
            return plane
        unknown, marked = (resized((plane == v) * np.uint8(255)) for v in (UNKNOWN, YES))
        # A thin line covers only `zoom` of a reduced pixel, and must survive.
        enough = 120 * min(zoom, 1)
        return np.where(marked > enough, np.uint8(YES), (unknown > 127) * np.uint8(UNKNOWN))

    return Example(example.name, resized(example.rgb), tuple(map(resized_plane, example.planes)))


class Shelf:
    """Pictures held in memory. If they do not all fit, they take turns as crops are drawn."""

    def __init__(self, pack: Pack, pictures: Sequence[LabelledPicture], seed: int) -> None:
        order = np.random.default_rng(seed).permutation(len(pictures))
        self._waiting = (example_for(pack, pictures[index]) for index in cycle(order))
        self._held: deque[Example] = deque()
        self._lock = threading.Lock()
        self._drawn = size = 0
        while len(self._held) < len(pictures) and size < SHELF_BYTES:
            self._held.append(example := next(self._waiting))
            size += example.rgb.nbytes + sum(np.size(plane) for plane in example.planes)
            progress.advance(max(len(self._held) / len(pictures), min(1, size / SHELF_BYTES)))
        self._takes_turns = len(self._held) < len(pictures)

    def examples(self, pixels_drawn: int = 0) -> list[Example]:
        with self._lock:
            self._drawn += pixels_drawn
            # Reading a picture costs about as much as learning from a tenth of it.
            if self._takes_turns and self._drawn > self._held[0].rgb[..., 0].size:
                self._drawn = 0
                self._held.popleft()
                self._held.append(next(self._waiting))
            return list(self._held)


@dataclass(frozen=True)
class ShelfSource:
    shelf: Shelf
    scales: tuple[float, float]
    weight: float = 1.0
    name: str = "pictures"

    def draw(self, rng: np.random.Generator, size: int) -> Crop:
        examples = self.shelf.examples(size * size)
        return PictureSource(self.name, examples, scales=self.scales).draw(rng, size)


def exam_windows(pack: Pack, pictures: Sequence[LabelledPicture], budget: float) -> list[Example]:
    """Parts of the pictures, about `budget` careful windows in area, or all of them if they fit."""
    side = min(pack.fixed_shape, default=EXAM_SIDE)
    left, chosen = budget * WINDOW**2, []
    for done, index in enumerate(np.random.default_rng(0).permutation(len(pictures))):
        if left <= 0:
            break
        allowance = left / (len(pictures) - done)
        for part in _interleaved(list(exam_parts(example_for(pack, pictures[index]), side))):
            chosen.append(part)
            cost = max(part.rgb[..., 0].size, min(side, WINDOW) ** 2)
            left, allowance = left - cost, allowance - cost
            if allowance <= 0:
                break
    return chosen


def exam_parts(example: Example, longest: int = EXAM_SIDE) -> Iterator[Example]:
    spans = (
        pairwise(np.linspace(0, side, 1 + -(-side // longest), dtype=int))
        for side in example.rgb.shape[:2]
    )
    for rows, columns in product(*spans):
        box = slice(*rows), slice(*columns)
        planes = tuple(p[box].copy() if isinstance(p, np.ndarray) else p for p in example.planes)
        if any(np.any(plane != UNKNOWN) for plane in planes):
            yield replace(example, rgb=example.rgb[box].copy(), planes=planes)


def _interleaved(parts: list[Example]) -> list[Example]:
    """Two parts with damage, then one without: a fair sample of a wall could miss all damage."""
    kinds = ([p for p in parts if p.damage_spots], [p for p in parts if not p.damage_spots])
    rng = np.random.default_rng(0)
    ranked = [
        ((turn + 1) * pace, part)
        for kind, pace in zip(kinds, (1, 2.1), strict=True)
        for turn, part in zip(rng.permutation(len(kind)), kind, strict=True)
    ]
    return [part for _, part in sorted(ranked, key=lambda entry: entry[0])]
