"""What a detector finds on one image, as a stream that a survey can be written from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from lithoscope import progress
from lithoscope.detection.boxes import Boxes, centres, damage_keys, families
from lithoscope.detection.pictures import boxes_around
from lithoscope.detection.seams import merged
from lithoscope.detection.tiles import BoxScanner, MaskedBoxScanner, boxes_found, masks_found
from lithoscope.imagery.layers import Geometries
from lithoscope.imagery.reducing import box_of, mask_of
from lithoscope.outlines.runs import ROW, Runs, join, runs_of
from lithoscope.outlines.tracing import outline_of
from lithoscope.packs.layouts import WITH_MASKS
from lithoscope.packs.manifest import Pack, is_linear
from lithoscope.scanning.scan import Scan
from lithoscope.scanning.scanner import Scanner
from lithoscope.segmentation.findings import Masks, whole_defects
from lithoscope.segmentation.job import Method
from lithoscope.segmentation.mask_file import BLOCK, write_mask
from lithoscope.segmentation.tiles import MaskScanner
from lithoscope.survey.defects import Defect, multipolygons
from lithoscope.survey.measuring import measure_shape, measured

BATCH = 10_000
# Of the time, where outlines need a model of their own.
SCANNING_SHARE = 0.2


def detection_method(pack: Pack, outlines: bool) -> Method:
    return Masks() if outlines and pack.task != "detect" else Detection(outlines)


@dataclass(frozen=True)
class Detection:
    """The method that gives boxes, or with `outlines` a detector's objects inside them."""

    outlines: bool = False

    def scanner(self, pack: Pack) -> type[Scanner]:
        if pack.task != "detect":
            return MaskScanner
        return MaskedBoxScanner if self.outlines and _has_masks(pack) else BoxScanner

    def classes(self, pack: Pack) -> dict[str, bool]:
        return {
            key: self.outlines and (one.linear or is_linear(key))
            for key, one in zip(damage_keys(pack), pack.classes, strict=True)
        }

    def defects(self, scan: Scan, mask: Path | None) -> Iterator[list[Defect]]:
        image, pack = scan.scanner.image, scan.scanner.pack
        boxes, outlines = self._objects(scan)
        # An object that could not be outlined is still a finding, and stays a box.
        boxed = ~(shapely.area(outlines) > 0)
        shapes = shapely.multipolygons(shapely.box(*boxes.corners.round(2).T)[:, None])
        shapes[~boxed] = outlines[~boxed]
        linear, keys = self.classes(pack), damage_keys(pack)
        for label, (key, kind) in enumerate(zip(keys, pack.classes, strict=True)):
            alike = np.flatnonzero(boxes.labels == label)
            for start in range(0, len(alike), BATCH):
                chosen = alike[start : start + BATCH]
                scores = boxes.scores[chosen].round(4).tolist()
                defects = measured(image.grid, key, shapes[chosen], scores)
                for index in np.flatnonzero(~boxed[chosen]) if linear[key] else ():
                    lined = measure_shape(image.grid, image, key, defects[index].shape, True)
                    defects[index] = replace(lined, confidence=scores[index])
                yield [
                    replace(one, material=kind.material, grade=kind.grade, boxed=box)
                    for one, box in zip(defects, boxed[chosen].tolist(), strict=True)
                ]
        if mask:
            named = np.array(keys)[boxes.labels]
            layers = {key: _pixels(shapes[named == key]) for key in linear}
            write_mask(mask, image, layers, scan.seen)

    def _objects(self, scan: Scan) -> tuple[Boxes, Geometries]:
        """The boxes, and for each its outline in (column, row), or None."""
        pack = scan.scanner.pack
        if pack.task != "detect":
            boxes = boxes_around(whole_defects(scan))
            return boxes, np.full(len(boxes), None)
        needs_model = self.outlines and not _has_masks(pack)
        with progress.step(0, SCANNING_SHARE if needs_model else 1):
            scanned = list(scan.tiles())
        found = [boxes_found(one) for one in scanned]
        boxes, owner = merged([one.tile for one in scanned], found, families(pack))
        column, row = centres(boxes.corners).astype(np.int64).T
        seen = scan.seen.holding(row * ROW + column) >= 0
        outlines = np.full(len(boxes), None)
        if needs_model:
            from lithoscope.detection.outlining import outlined

            with progress.step(SCANNING_SHARE, 1):
                outlines[seen] = outlined(scan.scanner.image, boxes.corners[seen], scan.workers)
        elif self.outlines:
            outlines[:] = _joined_masks([m for one in scanned for m in masks_found(one)], owner)
        boxes, outlines = boxes[seen], _within(outlines[seen], scan.coverage)
        own = _apart(outlines, families(pack)[boxes.labels])
        hidden = (shapely.area(outlines) > 0) & (shapely.area(own) == 0)
        return boxes[~hidden], own[~hidden]


def _apart(outlines: Geometries, kinds: np.ndarray) -> Geometries:
    """Ground that outlines of one kind share goes to the smallest, so that their areas add up."""
    rank = np.argsort(np.argsort(shapely.area(outlines), kind="stable"))
    one, other = shapely.STRtree(outlines).query(outlines, "intersects")
    yields = (kinds[one] == kinds[other]) & (rank[other] < rank[one])
    larger, starts = np.unique(one[yields], return_index=True)
    own = outlines.copy()
    for index, smaller in zip(larger, np.split(other[yields], starts)[1:], strict=True):
        own[index] = multipolygons([outlines[index] - shapely.union_all(outlines[smaller])])[0]
    return own


def _has_masks(pack: Pack) -> bool:
    return pack.layout.endswith(WITH_MASKS)


def _joined_masks(masks: list[Runs], owner: np.ndarray) -> list[shapely.Geometry | None]:
    parts: list[list[Runs]] = [[] for _ in range(owner.max(initial=-1) + 1)]
    for runs, number in zip(masks, owner.tolist(), strict=True):
        if number >= 0:
            parts[number].append(runs)
    return [outline_of(runs) if len(runs) else None for runs in map(join, parts)]


def _within(outlines: Geometries, coverage: shapely.Geometry) -> Geometries:
    shapely.prepare(coverage)
    beyond = (shapely.area(outlines) > 0) & ~shapely.covers(coverage, outlines)
    for index in np.flatnonzero(beyond):
        near = shapely.clip_by_rect(coverage, *box_of(outlines[index]).grown(1))
        outlines[index] = multipolygons([outlines[index] & multipolygons([near])[0]])[0]
    return outlines


def _pixels(shapes: Geometries) -> Runs:
    return join(
        [
            runs_of(mask_of([shape], window, (window.height, window.width)), window)
            for shape in shapes
            for window in box_of(shape).windows(BLOCK)
        ]
    )
