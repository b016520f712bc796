"""The label formats that a dataset can be written in."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import yaml
from numpy.typing import NDArray
from PIL import Image

from lithoscope.datasets.formats.planes import UNKNOWN_NUMBER, flattened, planes_file, write_planes
from lithoscope.datasets.pictures import SPLITS, Labels
from lithoscope.datasets.shapes import Shape, Size, burn
from lithoscope.errors import LithoscopeError

NAMES_FILE = "classes.txt"
YOLO_FILE = "data.yaml"


class Export(ABC):
    """`add` is called from several threads, with a picture in `folder/SPLIT/images`."""

    holds_unknown = False

    def __init__(self, folder: Path, classes: Sequence[str]) -> None:
        self.folder, self.classes = folder, list(classes)

    @abstractmethod
    def add(self, picture: Path, labels: Labels, shapes: list[Shape] | None) -> None: ...

    def finish(self) -> None:
        text = "".join(f"{name}\n" for name in self.classes)
        (self.folder / NAMES_FILE).write_text(text, encoding="utf-8")

    @staticmethod
    def _beside(picture: Path, folder: str, suffix: str) -> Path:
        path = picture.parent.with_name(folder) / (picture.stem + suffix)
        path.parent.mkdir(exist_ok=True)
        return path


class MaskExport(Export):
    holds_unknown = True

    def __init__(self, folder: Path, classes: Sequence[str]) -> None:
        if len(classes) >= UNKNOWN_NUMBER:
            raise LithoscopeError(
                f"A mask holds {UNKNOWN_NUMBER - 1} classes, and the sources have {len(classes)}. "
                "Join some by renaming them, or choose the format yolo or coco."
            )
        super().__init__(folder, classes)

    def add(self, picture: Path, labels: Labels, shapes: list[Shape] | None) -> None:
        path = self._beside(picture, "masks", ".png")
        numbers = flattened(labels, self.classes)
        Image.fromarray(numbers).save(path, compress_level=3)
        write_planes(planes_file(path), labels, numbers, self.classes)


class YoloExport(Export):
    def __init__(self, folder: Path, classes: Sequence[str], *, only_boxes: bool) -> None:
        """One dataset cannot mix boxes with polygons."""
        super().__init__(folder, classes)
        self._only_boxes = only_boxes

    def add(self, picture: Path, labels: Labels, shapes: list[Shape] | None) -> None:
        lines = []
        for shape in _objects(labels, shapes):
            if self._only_boxes:
                low, high = np.reshape(shape.geometry.bounds, (2, 2))
                points = np.array([(low + high) / 2, high - low])
            else:
                points = one_ring(shape.geometry)
            fractions = " ".join(f"{v:.6f}" for v in (points / labels.size[::-1]).ravel().tolist())
            lines.append(f"{self.classes.index(shape.class_name)} {fractions}\n")
        self._beside(picture, "labels", ".txt").write_text("".join(lines), encoding="utf-8")

    def finish(self) -> None:
        super().finish()
        written = [split for split in SPLITS if (self.folder / split).is_dir()]
        sides: dict[str, str] = {split: f"{split}/images" for split in written}
        document: dict[str, object] = {**sides, "names": dict(enumerate(self.classes))}
        text = yaml.safe_dump(document, allow_unicode=True, sort_keys=False)
        (self.folder / YOLO_FILE).write_text(text, encoding="utf-8")


class CocoExport(Export):
    def __init__(self, folder: Path, classes: Sequence[str]) -> None:
        super().__init__(folder, classes)
        self._added: dict[Path, tuple[Size, list[dict[str, Any]]]] = {}

    def add(self, picture: Path, labels: Labels, shapes: list[Shape] | None) -> None:
        entries = [self._entry(shape, labels.size) for shape in _objects(labels, shapes)]
        self._added[picture] = labels.size, entries

    def _entry(self, shape: Shape, size: Size) -> dict[str, Any]:
        left, top, right, bottom = shape.geometry.bounds
        parts = shapely.get_parts(shape.geometry)
        outline: object = []
        if shapely.get_num_interior_rings(parts).any():  # COCO's polygons cannot have holes.
            by_column = burn([shape.geometry], size).T.ravel()
            edges = np.flatnonzero(np.diff(by_column, prepend=False))
            runs = np.diff(edges, prepend=0, append=by_column.size)
            outline = {"size": list(size), "counts": runs.tolist()}
        elif shape.kind != "box":
            outline = [shapely.get_coordinates(p)[:-1].round(3).ravel().tolist() for p in parts]
        return {
            "category_id": self.classes.index(shape.class_name) + 1,
            "segmentation": outline,
            "bbox": np.round([left, top, right - left, bottom - top], 3).tolist(),
            "area": round(shape.geometry.area, 3),
            "iscrowd": 0,
        }

    def finish(self) -> None:
        super().finish()
        categories = [{"id": number, "name": name} for number, name in enumerate(self.classes, 1)]
        for folder in {path.parent for path in self._added}:
            images: list[dict[str, Any]] = []
            annotations: list[dict[str, Any]] = []
            for number, path in enumerate(sorted(p for p in self._added if p.parent == folder), 1):
                (height, width), entries = self._added[path]
                images.append(
                    {"id": number, "file_name": path.name, "width": width, "height": height}
                )
                for entry in entries:
                    annotations.append({"id": len(annotations) + 1, "image_id": number, **entry})
            document = {"images": images, "annotations": annotations, "categories": categories}
            folder.with_name("annotations.json").write_text(
                json.dumps({"info": {}, **document}), encoding="utf-8"
            )


def _objects(labels: Labels, shapes: list[Shape] | None) -> list[Shape]:
    """As polygons inside the picture, which is all that these formats hold."""
    if shapes is None:
        return labels.traced()
    frame = shapely.box(0, 0, *labels.size[::-1])
    objects = []
    for shape in shapes:
        parts = shapely.get_parts(shape.footprint.intersection(frame))
        if (polygons := parts[shapely.area(parts) > 0]).size:
            inside = shapely.multipolygons(polygons)
            objects.append(Shape(shape.class_name, shape.kind, inside))
    return objects


def one_ring(polygons: shapely.Geometry) -> NDArray[np.float64]:
    """Parts and holes as one outline, joined by bridges of no width, as YOLO needs them."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(polygons)))
    outline, *others = (shapely.get_coordinates(ring) for ring in rings)
    for ring in others:
        nearest = int(np.abs(outline - ring[0]).sum(axis=1).argmin())
        outline = np.concatenate([outline[: nearest + 1], ring, outline[nearest:]])
    return outline[:-1]
