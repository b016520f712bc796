"""From labelled sources to a dataset folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lithoscope import progress
from lithoscope.datasets.contact_sheet import write_contact_sheet
from lithoscope.datasets.exports import YOLO_FILE, CocoExport, Export, MaskExport, YoloExport
from lithoscope.datasets.layout import listed
from lithoscope.datasets.manifest import MANIFEST, read_origins
from lithoscope.datasets.pictures import SPLITS, LabelledPicture, LabelledSet
from lithoscope.datasets.renaming import parse_renames
from lithoscope.datasets.splitting import split_pictures
from lithoscope.datasets.statistics import SplitStatistics
from lithoscope.datasets.writing import write_dataset
from lithoscope.errors import LithoscopeError
from lithoscope.storage import staged_folder


@dataclass(frozen=True)
class Recipe:
    """`val` and `test` are shares from 0 to 1."""

    format: str
    tile_size: int
    val: float
    test: float
    seed: int
    renames: Sequence[str] | None


def build_dataset(
    sources: Sequence[LabelledSet], output: Path, recipe: Recipe
) -> dict[str, SplitStatistics]:
    everything = LabelledSet(output, "", tuple(p for source in sources for p in source.pictures))
    everything = everything.renamed(parse_renames(recipe.renames, everything.classes))
    everything = everything.spelled_like(())
    if not (labelled := [picture for picture in everything.pictures if picture.classes]):
        raise LithoscopeError("Every class was dropped by renaming. Keep at least one.")
    _check_output(output, sources)
    with progress.step(0, 0.4):
        pictures = split_pictures(labelled, val=recipe.val, test=recipe.test, seed=recipe.seed)
    # An earlier run's test tiles, left in place, might now be training tiles too.
    with staged_folder(output, MANIFEST, outdates=[*SPLITS, YOLO_FILE]) as draft:
        export = _export(recipe.format, draft, everything.classes, pictures)
        with progress.step(0.4, 0.95):
            statistics, tiles = write_dataset(pictures, export, recipe.tile_size)
        if not tiles:
            raise LithoscopeError("All the ground in the sources is unknown. Label some of it.")
        write_contact_sheet(draft, statistics, tiles)
    _warn_of_gaps(statistics)
    progress.advance(1)
    return statistics


def _check_output(output: Path, sources: Sequence[LabelledSet]) -> None:
    target = output.resolve()
    if (output / MANIFEST).exists() and not read_origins(output / MANIFEST):
        raise LithoscopeError(f"{output} holds another program's {MANIFEST}. Name a new folder.")
    for source in sources:
        replaced = any(
            path.resolve().is_relative_to(target / split)
            for path in {source.path, *(picture.path.parent for picture in source.pictures)}
            for split in SPLITS
        )
        if replaced or target.is_relative_to(source.path.resolve()):
            raise LithoscopeError(
                f"{output} overlaps the source {source.path}. Name a folder outside it."
            )


def _export(
    name: str, folder: Path, classes: Sequence[str], pictures: Sequence[LabelledPicture]
) -> Export:
    if name != "yolo":
        return (CocoExport if name == "coco" else MaskExport)(folder, classes)
    only_boxes = all(
        (shapes := picture.read_shapes()) is not None and all(s.kind == "box" for s in shapes)
        for picture in pictures
    )
    return YoloExport(folder, classes, only_boxes=only_boxes)


def _warn_of_gaps(statistics: dict[str, SplitStatistics]) -> None:
    if "val" not in statistics:
        progress.warn("The dataset has no val split: its sources have none, or too few pictures.")
    for split, side in statistics.items():
        if absent := [name for name, one in side.classes.items() if not one.pixels]:
            progress.warn(f"The {split} split has no example of {listed(absent, 8)}.")
