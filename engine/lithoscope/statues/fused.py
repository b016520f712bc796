"""The default index: RootSIFT at two scales, on the whole statue and on its best two thirds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope import progress
from lithoscope.statues.pictures import Picture, Pixels, resized
from lithoscope.statues.preparing import Framings
from lithoscope.statues.windows import SIDE, Floats, Layout, Windows, correlations, describe

Indices = NDArray[Any]

FINE = Layout(cell=8, blur=0.9, offsets=(0, -4, 4), unsigned=0.35)
COARSE = Layout(cell=12, blur=1.5, offsets=(0,), unsigned=0)
COARSE_WEIGHT, WHOLE_WEIGHT, BEST_PART_WEIGHT = 0.2, 0.45, 0.35
# All nine windows, then the six that are left without the top, bottom, left or right three.
_ROWS, _COLUMNS = np.divmod(np.arange(9), 3)
PARTS = np.array([_ROWS >= 0, _ROWS > 0, _ROWS < 2, _COLUMNS > 0, _COLUMNS < 2], np.float32)
# Sizes that keep the products in the processor's cache.
BATCH = 32
STRIP = 1024
SKETCH_LENGTH = 256
SKETCH_SAMPLE = 2000


@dataclass(frozen=True)
class Thumbnail:
    """All that is kept of a picture. `visible` is None if no part is damaged."""

    grey: Pixels
    visible: Pixels | None


def thumbnails(framings: Framings) -> tuple[Thumbnail, Thumbnail]:
    framed = _thumbnail(framings.framed)
    return framed, framed if framings.cut is framings.framed else _thumbnail(framings.cut)


def _thumbnail(picture: Picture) -> Thumbnail:
    grey = resized(picture.grey.astype(np.float32), (SIDE, SIDE))
    stretched = ((grey - grey.min()) * (255 / max(np.ptp(grey), 1))).round().astype(np.uint8)
    if picture.damaged is None or not picture.damaged.any():
        return Thumbnail(stretched, None)
    damaged = resized(picture.damaged * np.uint8(255), (SIDE, SIDE)) > 63
    # The edge of a break belongs to the break, and blurring has spread it.
    grown = cv2.dilate(damaged.view(np.uint8), np.ones((5, 5), np.uint8))
    return Thumbnail(stretched, grown == 0)


@dataclass(frozen=True)
class _Description:
    fine: Windows
    coarse: Windows

    def __getitem__(self, pictures: Any) -> "_Description":
        return _Description(self.fine[pictures], self.coarse[pictures])

    def agreement(self, references: "_Description") -> Floats:
        fine = correlations(self.fine, references.fine, PARTS)
        coarse = correlations(self.coarse, references.coarse, PARTS[:1])[0]
        best_part = fine[1:].max(axis=0)
        return COARSE_WEIGHT * coarse + WHOLE_WEIGHT * fine[0] + BEST_PART_WEIGHT * best_part


class _Framing:
    """Every statue in one of its two framings."""

    def __init__(self, pictures: Sequence[Thumbnail]) -> None:
        self._pictures = pictures
        self._damaged = any(picture.visible is not None for picture in pictures)
        self.references = _Description(self._stored(FINE), self._stored(COARSE))

    def queries(self, rows: Indices, mirrored: bool) -> _Description:
        """Nine times the size of a reference, so they are made when needed and never stored."""
        return _Description(*(self._windows(rows, one, True, mirrored) for one in (FINE, COARSE)))

    def _stored(self, layout: Layout) -> Windows:
        count = len(self._pictures)
        stored = self._windows(np.arange(1), layout)[np.zeros(count, int)]
        for start in range(0, count, BATCH):
            rows = np.arange(start, min(start + BATCH, count))
            batch = self._windows(rows, layout)
            stored.values[rows], stored.energy[rows] = batch.values, batch.energy
            if stored.visible is not None:
                stored.visible[rows] = batch.visible
        return stored

    def _windows(
        self, rows: Indices, layout: Layout, shifted: bool = False, mirrored: bool = False
    ) -> Windows:
        pictures, step = [self._pictures[row] for row in rows], -1 if mirrored else 1
        greys = np.stack([picture.grey for picture in pictures])[..., ::step]
        if not self._damaged:
            return describe(greys, None, layout, shifted)
        whole = np.ones((SIDE, SIDE), bool)
        visible = np.stack([whole if one.visible is None else one.visible for one in pictures])
        return describe(greys, visible[..., ::step], layout, shifted)


class FusedIndex:
    """A pair's score depends on those two pictures alone, and not on the rest of the set."""

    def __init__(self, statues: Sequence[tuple[Thumbnail, Thumbnail]], mirror: bool) -> None:
        self._count = len(statues)
        self._mirrorings = (False, True) if mirror else (False,)
        framings = 2 if any(framed is not cut for framed, cut in statues) else 1
        self._framings = [_Framing([one[at] for one in statues]) for at in range(framings)]

    def between(self, rows: Indices, columns: Indices) -> Floats:
        if np.array_equal(rows, columns):
            scores = self._one_way(rows, columns)
            return _percent(scores, scores.T)
        with progress.step(0, 0.5):
            there = self._one_way(rows, columns)
        with progress.step(0.5, 1):
            return _percent(there, self._one_way(columns, rows).T)

    def shortlisted(self, length: int) -> Iterator[tuple[Indices, Floats]]:
        """For each statue, the likeliest others by a quick sketch, with their exact scores."""
        count = self._count
        with progress.step(0, 0.4):
            picked = self._likeliest(min(length, count - 1))
        own = np.arange(count)[:, None]
        pairs = np.union1d(own * count + picked, picked * count + own)
        rows, columns = np.divmod(pairs, count)
        starts = np.searchsorted(rows, np.arange(count + 1))
        spans = [slice(starts[row], starts[row + 1]) for row in range(count)]
        scores = np.zeros(len(pairs), np.float32)
        with progress.step(0.4, 1):
            for start, queries, references in self._queries(np.arange(count)):
                for at, span in enumerate(spans[start : start + BATCH]):
                    found = queries[at : at + 1].agreement(references[columns[span]])[0]
                    np.maximum(scores[span], found, out=scores[span])
        scores = _percent(scores, scores[np.searchsorted(pairs, columns * count + rows)])
        return ((columns[span], scores[span]) for span in spans)

    def _queries(self, rows: Indices) -> Iterator[tuple[int, _Description, _Description]]:
        for start in range(0, len(rows), BATCH):
            for framing in self._framings:
                for mirrored in self._mirrorings:
                    queries = framing.queries(rows[start : start + BATCH], mirrored)
                    yield start, queries, framing.references
            progress.advance(min(1, (start + BATCH) / len(rows)))

    def _one_way(self, rows: Indices, columns: Indices) -> Floats:
        scores = np.zeros((len(rows), len(columns)), np.float32)
        # A slice copies nothing.
        in_order = np.array_equal(columns, np.arange(self._count))
        for start, queries, references in self._queries(rows):
            for left in range(0, len(columns), STRIP):
                strip = slice(left, left + STRIP)
                found = queries.agreement(references[strip if in_order else columns[strip]])
                block = scores[start : start + BATCH, strip]
                np.maximum(block, found, out=block)
        return scores

    def _likeliest(self, length: int) -> Indices:
        sketches = [self._sketches(framing) for framing in self._framings]
        picked = np.empty((self._count, length), np.int64)
        for start in range(0, self._count, 256):
            rows = np.arange(start, min(start + 256, self._count))
            likeness = np.full((len(rows), self._count), -1, np.float32)
            for references, *mirrored in sketches:
                for queries in (references, *mirrored):
                    np.maximum(likeness, queries[rows] @ references.T, out=likeness)
            likeness[np.arange(len(rows)), rows] = -2
            picked[rows] = np.argpartition(likeness, -length, axis=1)[:, -length:]
            progress.advance((rows[-1] + 1) / self._count)
        return picked

    def _sketches(self, framing: _Framing) -> list[Floats]:
        """Descriptions cut down to their principal components, and the same for mirror images."""

        def flat(description: _Description) -> Floats:
            both = (description.fine.values[:, :, 0], description.coarse.values[:, :, 0])
            return np.concatenate(both, axis=2).reshape(len(both[0]), -1)

        sample = flat(framing.references[:: -(-self._count // SKETCH_SAMPLE)])
        axes = sample.T @ np.linalg.eigh(sample @ sample.T)[1][:, -SKETCH_LENGTH:]
        axes /= np.linalg.norm(axes, axis=0) + 1e-3
        batches = np.split(np.arange(self._count), range(BATCH, self._count, BATCH))
        sketches = [np.vstack([flat(framing.references[rows]) @ axes for rows in batches])]
        if True in self._mirrorings:
            mirrored = (framing.queries(rows, mirrored=True) for rows in batches)
            sketches.append(np.vstack([flat(one) @ axes for one in mirrored]))
        return [one / (np.linalg.norm(one, axis=1, keepdims=True) + 1e-9) for one in sketches]


def _percent(there: Floats, back: Floats) -> Floats:
    scores = there + back
    scores *= 50
    return scores.clip(0, 100, out=scores)
