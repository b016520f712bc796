"""Write split pictures as a dataset of tiles."""

import re
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from lithoscope import progress
from lithoscope.datasets.exports import Export
from lithoscope.datasets.layout import folded
from lithoscope.datasets.manifest import Origin, write_manifest
from lithoscope.datasets.pictures import SPLITS, LabelledPicture, Labels, Rgb
from lithoscope.datasets.statistics import ClassStatistics, SplitStatistics
from lithoscope.datasets.tracing import Drawn
from lithoscope.datasets.windows import even_parts
from lithoscope.inference.tiling import Box
from lithoscope.threads import each_in_parallel

_PADDING_GREY = 114  # What YOLO pads pictures with, and so learns to pass over.
_WIDE_ENOUGH_TO_HIDE = np.ones((17, 17), np.uint8)
_LONGEST_STEM = 60


@dataclass(frozen=True)
class WrittenTile:
    """`counts` are each class's marked and known pixels."""

    path: Path
    box: Box
    counts: dict[str, tuple[int, int]]


def unique_stems(names: Iterable[str]) -> list[str]:
    """File stems that are safe on any system, and differ even where letter case does not count."""
    tries = Counter[str]()
    stems = []
    for name in names:
        stem = plain = re.sub(r"[^\w-]+", "_", name)[:_LONGEST_STEM]
        while tries[folded(stem)]:
            tries[folded(plain)] += 1
            stem = f"{plain}-{tries[folded(plain)]}"
        tries[folded(stem)] = 1
        stems.append(stem)
    return stems


def write_dataset(
    pictures: Sequence[LabelledPicture], export: Export, tile_size: int
) -> tuple[dict[str, SplitStatistics], list[WrittenTile]]:
    cuts = [even_parts(Box(0, 0, *picture.size[::-1]), tile_size) for picture in pictures]
    stems = iter(
        unique_stems(
            picture.stem if len(boxes) == 1 else f"{picture.stem[:40]}_{box.left}_{box.top}"
            for picture, boxes in zip(pictures, cuts, strict=True)
            for box in boxes
        )
    )
    named = [{box: next(stems) for box in boxes} for boxes in cuts]
    written = each_in_parallel(
        lambda index: _write_tiles(pictures[index], named[index], export), range(len(pictures))
    )
    statistics: dict[str, SplitStatistics] = {
        split: SplitStatistics(classes={name: ClassStatistics() for name in export.classes})
        for split in SPLITS
        if any(picture.split == split for picture in pictures)
    }
    groups: dict[str, int] = {}
    origins, everything = {}, []
    for picture, tiles in zip(pictures, written, strict=True):
        side = statistics[str(picture.split)]
        side.pictures += 1
        side.tiles += len(tiles)
        everything += tiles
        group = groups.setdefault(picture.group, len(groups))
        unlabelled = [name for name in export.classes if name not in picture.classes]
        for tile in tiles:
            origin = Origin(picture.name, list(tile.box), group, unlabelled, picture.pixel_size_m)
            origins[tile.path.stem] = origin
            for name, counts in tile.counts.items():
                side.classes[name].add(*counts)
    export.finish()
    write_manifest(export.folder, origins, statistics)
    if any(len({known for _, known in t.counts.values()}) > 1 for t in everything) or any(
        origin.unlabelled for origin in origins.values()
    ):
        progress.warn(
            "Some ground is labelled for some classes and unknown for others. Lithoscope keeps "
            "that apart, but other programs will take it as free of the unknown classes."
        )
    return statistics, everything


def _write_tiles(
    picture: LabelledPicture, stems: dict[Box, str], export: Export
) -> list[WrittenTile]:
    rgb, labels = picture.read_rgb(), picture.read_labels()
    shapes = None if export.holds_unknown else picture.read_shapes()
    drawn = None if shapes is None else Drawn(shapes)
    is_jpeg = picture.path.suffix.lower() in (".jpg", ".jpeg")
    folder = export.folder / str(picture.split) / "images"
    folder.mkdir(parents=True, exist_ok=True)
    tiles = []
    for box, stem in stems.items():
        part = labels.inside(box.within())
        if part.unknown.all():
            continue
        path = folder / (stem + (".jpg" if is_jpeg else ".png"))
        pixels = rgb[box.within()]
        if not export.holds_unknown and part.unknown.any():
            _save(_without_unknown(pixels, part), path)
        elif is_jpeg and len(stems) == 1 and picture.is_its_file:
            shutil.copyfile(picture.path, path)
        else:
            _save(pixels, path)
        export.add(path, part, drawn.inside(box) if drawn else None)
        counts = {
            name: (
                int(np.count_nonzero(mask)),
                mask.size - int(np.count_nonzero(part.ignore[name])),
            )
            for name, mask in part.masks.items()
        }
        tiles.append(WrittenTile(path, box, counts))
    return tiles


def _without_unknown(rgb: Rgb, labels: Labels) -> Rgb:
    """Left in the picture, damage that nobody traced would be taught as sound wall."""
    wide = cv2.morphologyEx(labels.unknown.view(np.uint8), cv2.MORPH_OPEN, _WIDE_ENOUGH_TO_HIDE)
    return np.where(wide[..., None], np.uint8(_PADDING_GREY), rgb)


def _save(rgb: Rgb, path: Path) -> None:
    Image.fromarray(rgb).save(path, quality=95, subsampling=0, compress_level=1)
