"""A bare ONNX detector, from ultralytics or with Deepness metadata, as a pack.

The metadata seldom says how the output is arranged, so we run the network once and look.
"""

import ast
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.segmenter import normalise
from lithoscope.packs.deepness import common_settings, listed_names, probe_picture, setting
from lithoscope.packs.labels import class_named
from lithoscope.packs.layouts import END_TO_END, V5, V6, V8, WITH_MASKS, candidates, classes_in
from lithoscope.packs.manifest import Pack, PackClass

DEEPNESS_TYPES = {
    "yolo_v5_or_v7_default": V5,
    "yolo_v6": V6,
    "yolo_v9": V8,
    "yolo_ultralytics": V8,
    "yolo_ultralytics_segmentation": V8,
}
DEFAULT_TILE = 640
# Tiles overlap by a fifth, so that most objects are whole in one of them.
LEAST_MARGIN_SHARE = 0.1
DEFAULT_THRESHOLD = 0.25
MOST_CLASSES = 10_000
# An end-to-end network lists no more boxes than this.
MOST_CHOSEN = 1000
# Boxes that reach no further than this are given as shares of the picture.
NORMALISED = 2

Metadata = Mapping[str, str]


def is_detector(metadata: Metadata) -> bool:
    if "model_type" in metadata:
        return metadata["model_type"].strip('"').lower() == "detector"
    return "names" in metadata or "det_type" in metadata


def detector_pack(path: Path, runtime: OnnxRuntime) -> Pack:
    """A ValueError says what is wrong with it."""
    metadata = runtime.session.get_modelmeta().custom_metadata_map
    if (task := metadata.get("task", "detect")) not in ("detect", "segment"):
        raise ValueError(f"its task is {task}")
    if "detr" in (metadata.get("head", "") + metadata.get("description", "")).lower():
        raise ValueError("it is an RT-DETR")
    trained_at = np.max(_literal(metadata, "imgsz") or DEFAULT_TILE)
    settings = common_settings(path, runtime, int(trained_at), most_outputs=2)
    least_margin = math.ceil(LEAST_MARGIN_SHARE * settings["tile_size"])
    settings |= {"task": "detect", "tile_margin": max(settings["tile_margin"], least_margin)}
    height, width = settings["fixed_shape"] or (settings["tile_size"],) * 2
    probe = Pack(classes=(PackClass("probe"),), **settings)
    outputs = runtime.run_all(normalise([probe_picture(height, width)], probe, height, width))

    names = listed_names(setting(metadata, "class_names") or _literal(metadata, "names"))
    layout, count = _layout(outputs, metadata, len(names))
    names = names or [f"class_{n + 1}" if count > 1 else "damage" for n in range(count)]
    threshold = min(float(setting(metadata, "det_conf") or DEFAULT_THRESHOLD), 0.999)
    return Pack(
        # Some datasets list a name twice.
        classes=tuple(
            PackClass(f"{name} {n}", threshold, damage=name)
            if name in names[:n]
            else replace(class_named(name), threshold=threshold)
            for n, name in enumerate(names)
        ),
        layout=layout,
        overlap_iou=float(setting(metadata, "det_iou_thresh") or Pack.overlap_iou),
        **settings,
    )


def _literal(metadata: Metadata, key: str) -> Any:
    """ultralytics writes its values as Python would print them."""
    try:
        return ast.literal_eval(metadata[key]) if key in metadata else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"its metadata value {key} cannot be read") from None


def _layout(outputs: list[NDArray[Any]], metadata: Metadata, named: int) -> tuple[str, int]:
    """The layout, and the number of classes."""
    shapes = " and ".join(str(list(output.shape)) for output in outputs)
    unknown = ValueError(f"its output of shape {shapes} for {named} classes is no known layout")
    first, *masks = outputs
    if first.ndim != 3 or len(first) != 1 or any(one.ndim != 4 for one in masks):
        raise unknown
    output, prototypes = first[0], masks[0].shape[1] if masks else 0
    for layout in _possible_layouts(output, metadata):
        count = named or classes_in(layout, output.shape, prototypes)
        with suppress(ValueError):
            corners = candidates(layout, output, count, prototypes, -1)[0]
            if 0 < np.abs(corners).max(initial=0) <= NORMALISED:
                continue
            if 0 < count <= MOST_CLASSES:
                return layout + WITH_MASKS * len(masks), count
    raise unknown


def _possible_layouts(output: NDArray[Any], metadata: Metadata) -> list[str]:
    arguments = _literal(metadata, "args") or {}
    if metadata.get("end2end", "").lower() == "true" or arguments.get("nms"):
        return [END_TO_END]
    if kind := metadata.get("det_type", "").strip('"'):
        if kind.lower() not in DEEPNESS_TYPES:
            raise ValueError(f"its det_type is {kind}")
        layout = DEEPNESS_TYPES[kind.lower()]
        # Deepness files YOLOv10 under the other ultralytics models.
        return [layout, END_TO_END] if layout == V8 else [layout]
    if "names" not in metadata and "class_names" not in metadata:
        return [V5]  # As in Deepness.
    # Six values are also those of a YOLOv5 with one class, whose last is never 0.
    numbered = len(output) <= MOST_CHOSEN and not (output[:, 5:6] > 0).all()
    return [V8, END_TO_END, V5] if numbered or "task" in metadata else [V8, V5, END_TO_END]
