"""Read a labelled folder, in whichever format it is."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from defusedxml import ElementTree

from lithoscope.datasets.formats import masks
from lithoscope.datasets.formats.coco import parse_coco
from lithoscope.datasets.formats.cvat import parse_cvat
from lithoscope.datasets.formats.drawing import Drawing, DrawnContent, classes_drawn
from lithoscope.datasets.formats.labelme import parse_labelme
from lithoscope.datasets.formats.voc import parse_voc
from lithoscope.datasets.formats.yolo import read_yolo
from lithoscope.datasets.layout import (
    LABEL_FILE_SUFFIXES,
    Layout,
    folded,
    listed,
    read_text,
    reading,
    split_named,
)
from lithoscope.datasets.manifest import MANIFEST, Origin, read_origins
from lithoscope.datasets.pictures import Content, LabelledPicture, LabelledSet, Split
from lithoscope.datasets.shapes import IGNORE, LINE_WIDTH_PX
from lithoscope.errors import LithoscopeError
from lithoscope.photos.files import Photo

# Where the same pictures are labelled twice, the format that loses least comes first.
_PREFERENCE = ("masks", "CVAT", "Labelme", "COCO", "Pascal VOC", "YOLO")

_Parser = Callable[[Path, Any], list[Drawing]]


@dataclass
class _Found:
    """What one format labels in a folder."""

    pictures: list[LabelledPicture] = field(default_factory=list)
    orphans: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def paths(self) -> set[Path]:
        return {picture.path for picture in self.pictures}


def read_labelled_folder(
    path: str | PathLike[str], *, line_width: float = LINE_WIDTH_PX
) -> LabelledSet:
    """Read masks, YOLO, COCO, Labelme, Pascal VOC or CVAT labels; pixels are read on demand.

    `path` is the folder, or one label file in it to choose between several.
    """
    source = Path(path).absolute()
    layout = Layout(_root_of(source))
    only = source if source.is_file() and source.suffix.lower() in (".json", ".xml") else None
    manifest = layout.nearest(layout.root, [MANIFEST])
    origins = read_origins(manifest)
    found = {
        name: _pair_drawings(layout, name, drawings, line_width)
        for name, drawings in _read_drawings(layout, only).items()
    }
    if layout.masks and not only:
        found["masks"] = _pair_masks(layout, numbered=bool(origins))
    name, chosen = _choose(source, layout, found)
    notes = chosen.notes
    if chosen.orphans:
        notes.append(f"Left out, because their pictures are missing: {listed(chosen.orphans)}.")
    stems = {folded(labelled.stem) for labelled in chosen.paths}
    if not only and (bare := [p.name for p in layout.pictures if folded(p.stem) not in stems]):
        notes.append(f"Left out, because they have no labels: {listed(bare)}.")
    pictures = _with_listed_splits(layout, sorted(chosen.pictures, key=lambda p: p.name))
    pictures = [_with_origin(p, manifest, origins.get(p.stem)) for p in pictures]
    return LabelledSet(source, name, tuple(pictures), tuple(notes)).spelled_like(())


def _with_origin(
    tile: LabelledPicture, manifest: Path | None, origin: Origin | None
) -> LabelledPicture:
    if origin is None:
        return tile
    names = {own: name for own, name in tile.names.items() if name not in origin.unlabelled}
    group = f"{manifest} {origin.group}"
    return replace(tile, names=names, group=group, pixel_size_m=origin.pixel_size_m)


def _root_of(source: Path) -> Path:
    if source.is_dir():
        return source
    if not source.exists():
        raise LithoscopeError(f"{source} does not exist. Check the path of the labelled folder.")
    if source.suffix.lower() not in LABEL_FILE_SUFFIXES:
        raise LithoscopeError(f"{source} is not a labelled folder. Give the folder that holds it.")
    apart = folded(source.parent.name) in ("labels", "annotations")
    return source.parent.parent if apart else source.parent


def _read_drawings(layout: Layout, only: Path | None) -> dict[str, list[Drawing]]:
    drawings: dict[str, list[Drawing]] = defaultdict(list)
    for file in [only] if only else layout.with_suffix(".json", ".xml"):
        for name, parsed in parse_label_file(file):
            drawings[name] += parsed
    if not only and (yolo := read_yolo(layout)):
        drawings["YOLO"] = yolo
    return drawings


def parse_label_file(file: Path) -> Iterator[tuple[str, list[Drawing]]]:
    """The format and content of a JSON or XML file; nothing if it holds something else."""
    known: dict[str, tuple[str, _Parser]]
    keys: set[str]
    document: Any
    if file.suffix.lower() == ".xml":
        with reading(file, "XML"):
            document = ElementTree.parse(file).getroot()
        keys = {document.tag}
        known = {"annotations": ("CVAT", parse_cvat), "annotation": ("Pascal VOC", parse_voc)}
    else:
        with reading(file, "JSON"):
            document = json.loads(file.read_bytes())
        keys = set(document) if isinstance(document, dict) else set()
        known = {"shapes": ("Labelme", parse_labelme), "annotations": ("COCO", parse_coco)}
    for key in keys & known.keys():
        name, parse = known[key]
        with reading(file, name):
            drawings = parse(file, document)
        yield name, drawings


def _pair_drawings(
    layout: Layout, format_name: str, drawings: list[Drawing], line_width: float
) -> _Found:
    found = _Found()
    paired: dict[Photo, Drawing] = {}
    for drawing in drawings:
        path = layout.picture_for(drawing.file, drawing.picture_name)
        if format_name in ("Labelme", "Pascal VOC"):
            # Renaming a picture with its label file leaves the old name inside.
            path = layout.picture_for(drawing.file) or path
        if path is None and not drawing.has_picture:
            found.orphans.append(drawing.picture_name or drawing.file.name)
            continue
        photo = Photo(path or drawing.file, embedded=path is None)
        if photo in paired:
            raise LithoscopeError(
                f"{photo.path} is labelled twice, in {paired[photo].file} and in {drawing.file}. "
                "Remove one, or give the label file to use as the source."
            )
        paired[photo] = drawing
    if format_name == "YOLO":
        # YOLO marks a picture with nothing on it by giving it no file.
        examples = {photo.path.parent: drawing for photo, drawing in paired.items()}
        empty = [p for p in layout.pictures if p.parent in examples and Photo(p) not in paired]
        paired |= {Photo(path): replace(examples[path.parent], shapes=()) for path in empty}
        if empty:
            names = listed(path.name for path in empty)
            found.notes.append(f"Taken to show no damage, as they have no label file: {names}.")
    drawn = classes_drawn(drawings)
    for photo, drawing in paired.items():
        classes = tuple(name for name in drawing.classes or drawn if name != IGNORE)
        content = DrawnContent(photo, drawing, classes, line_width)
        found.pictures.append(_picture(layout, photo.path, content, classes, drawing.split))
    return found


def _pair_masks(layout: Layout, *, numbered: bool) -> _Found:
    @cache
    def names_file(folder: Path) -> Path | None:
        return layout.nearest(folder, masks.NAME_FILES)

    found = _Found()
    sets: dict[Path | None, dict[Path, Photo]] = defaultdict(dict)
    for mask in layout.masks:
        bare_name = mask.stem.removesuffix("_mask") + mask.suffix
        if path := layout.picture_for(mask) or layout.picture_for(mask, bare_name):
            if (other := sets[names_file(mask.parent)].setdefault(path, Photo(mask))).path != mask:
                raise LithoscopeError(
                    f"{path} has two masks, {other.path} and {mask}. "
                    "Keep one, with a number or colour for each class."
                )
        else:
            found.orphans.append(mask.name)
    for file, pairs in sets.items():
        if numbered and file:
            with reading(file, "as a list of classes"):
                legend = masks.numbered_legend(dict(enumerate(read_text(file).splitlines(), 1)))
        else:
            legend = masks.read_legend(list(pairs.values()), file)
        if file is None and len(legend.classes) > 1:
            found.notes.append(
                f"No classes.txt names the masks' classes, so they are {listed(legend.classes, 8)}."
            )
        for path, photo in pairs.items():
            content = masks.MaskedContent(Photo(path), photo, legend)
            found.pictures.append(_picture(layout, path, content, tuple(legend.classes)))
    return found


def _picture(
    layout: Layout, path: Path, content: Content, classes: Sequence[str], split: Split | None = None
) -> LabelledPicture:
    name = path.relative_to(layout.root).as_posix()
    names = {class_name: class_name for class_name in classes}
    return LabelledPicture(name, path, content, names, str(path), layout.split_of(path) or split)


def _choose(source: Path, layout: Layout, found: dict[str, _Found]) -> tuple[str, _Found]:
    usable = [name for name in _PREFERENCE if name in found and found[name].pictures]
    if not usable:
        if orphans := [name for each in found.values() for name in each.orphans]:
            raise LithoscopeError(
                f"{source} has labels, but not their pictures ({listed(orphans)}). "
                "Put the pictures beside the labels, or in an images folder."
            )
        raise LithoscopeError(
            f"{source} has {'no labels' if layout.pictures else 'no labelled pictures'}. "
            "A labelled folder is images/ beside masks/, or a YOLO, COCO, Labelme, Pascal VOC or "
            "CVAT export."
        )
    everything = set().union(*(found[name].paths for name in usable))
    complete = [name for name in usable if found[name].paths == everything]
    if not complete:
        raise LithoscopeError(
            f"{source} holds several sets of labels ({', '.join(usable)}) for different pictures. "
            "Give each set's own folder as a source."
        )
    name = complete[0]
    if others := [other for other in usable if other != name]:
        found[name].notes.append(f"Read the labels as {name}, and not as {' or '.join(others)}.")
    if not any(picture.classes for picture in found[name].pictures):
        raise LithoscopeError(f"Nothing is marked in {source}. Label at least one example.")
    return name, found[name]


def _with_listed_splits(layout: Layout, pictures: list[LabelledPicture]) -> list[LabelledPicture]:
    """Pascal VOC and Darknet keep their split in train.txt, val.txt and test.txt."""
    sides: dict[str, Split] = {}
    for file in layout.with_suffix(".txt"):
        if (split := split_named(file.stem)) and not layout.picture_for(file):
            with reading(file, "as a list of pictures"):
                lines = [line.strip().replace("\\", "/") for line in read_text(file).splitlines()]
            sides |= {folded(line.rpartition("/")[2]): split for line in lines}
    return [
        replace(p, split=p.split or sides.get(folded(p.path.name), sides.get(folded(p.path.stem))))
        for p in pictures
    ]
