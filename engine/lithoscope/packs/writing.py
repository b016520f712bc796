"""A pack's ONNX file and manifest. The file also describes itself to Deepness."""

import json
from typing import Any

import onnx

from lithoscope.packs.manifest import Pack, write_manifest

DETECTOR_TYPES = {"yolo-v8": "YOLO_Ultralytics", "yolo-v5": "YOLO_v5_or_v7_default"}
OVERLAP_IOU = 0.5


def write_pack(pack: Pack, graph: onnx.ModelProto) -> None:
    """`graph` becomes the pack's `model.onnx`."""
    set_metadata(graph, _deepness_settings(pack, graph))
    pack.network_file.write_bytes(graph.SerializeToString())
    write_manifest(pack, pack.folder)


def set_metadata(graph: onnx.ModelProto, settings: dict[str, Any]) -> None:
    """Deepness reads each value as JSON."""
    earlier = {entry.key: entry.value for entry in graph.metadata_props}
    added = {key: json.dumps(value) for key, value in settings.items()}
    onnx.helper.set_model_props(graph, earlier | added)


def _deepness_settings(pack: Pack, graph: onnx.ModelProto) -> dict[str, Any]:
    named = dict(zip(pack.channels or range(len(pack.keys)), pack.keys, strict=True))
    settings: dict[str, Any] = {
        "tile_size": pack.tile_size,
        "tiles_overlap": round(200 * pack.tile_margin / pack.tile_size),
        "standardization_mean": pack.mean,
        "standardization_std": pack.std,
    }
    if pack.pixel_size_mm:
        settings["resolution"] = pack.pixel_size_mm / 10
    threshold = min(one.threshold for one in pack.classes)
    if pack.task == "detect":
        settings |= {"model_type": "Detector", "det_conf": threshold, "det_iou_thresh": OVERLAP_IOU}
        if pack.layout in DETECTOR_TYPES:
            settings["det_type"] = DETECTOR_TYPES[pack.layout]
        return settings | {"class_names": named}
    shape = graph.graph.output[0].type.tensor_type.shape.dim
    count = max(max(named) + 1, shape[1].dim_value if len(shape) == 4 else 0)
    return settings | {
        "model_type": "Segmentor",
        "activation": pack.activation,
        "class_names": {channel: named.get(channel, "background") for channel in range(count)},
        # Deepness compares this with the output as it comes, and a logit of 0 is one half.
        "seg_thresh": threshold if pack.activation == "none" else 0,
    }
