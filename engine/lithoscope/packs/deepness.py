"""A bare ONNX file with Deepness metadata, as a pack.

The metadata does not say how the network ends, so we run it once and look at its output.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lithoscope import progress
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.segmenter import normalise
from lithoscope.packs.manifest import STRIDE, Pack, PackClass, is_linear

BACKGROUND = re.compile(
    r"(back_?ground|bg|none|other|sound|intact|healthy|undamaged|wall|void|unlabell?ed|no[nt]?_.+)"
)
DEFAULT_TILE = 512
PROBE_SIDE = 256
ROUNDING = 1e-2


def setting(metadata: Mapping[str, str], key: str, default: Any = None) -> Any:
    try:
        return json.loads(metadata[key]) if key in metadata else default
    except json.JSONDecodeError:
        raise ValueError(f"its metadata value {key} is not JSON") from None


def common_settings(
    path: Path, runtime: OnnxRuntime, default_tile: int, most_outputs: int
) -> dict[str, Any]:
    """The fields of a pack that say how pixels go in."""
    metadata = runtime.session.get_modelmeta().custom_metadata_map
    fixed_shape = _fixed_shape(runtime, most_outputs)
    named_tile = int(setting(metadata, "tile_size", default_tile))
    tile = min(fixed_shape, default=0) or -(-named_tile // STRIDE) * STRIDE
    overlap = round(tile * float(setting(metadata, "tiles_overlap", 0)) / 200)
    resolution_cm = setting(metadata, "resolution")
    return {
        "network_file": path,
        "name": path.stem,
        "mean": tuple(map(float, setting(metadata, "standardization_mean", (0, 0, 0)))),
        "std": tuple(map(float, setting(metadata, "standardization_std", (1, 1, 1)))),
        "tile_size": tile,
        # Without some margin the seams would show, whatever the metadata asks for.
        "tile_margin": min(max(overlap, min(STRIDE, tile // 8)), tile // 3),
        "fixed_shape": fixed_shape,
        "pixel_size_mm": float(resolution_cm) * 10 if resolution_cm else None,
    }


def segmenter_pack(path: Path, runtime: OnnxRuntime) -> Pack:
    """A ValueError says what is wrong with it."""
    metadata = runtime.session.get_modelmeta().custom_metadata_map
    if "model_type" not in metadata and "class_names" not in metadata:
        raise ValueError("it has no Deepness metadata (model_type, class_names)")
    if (kind := metadata.get("model_type", "Segmentor").strip('"')).lower() != "segmentor":
        raise ValueError(f"its model_type is {kind}, not Segmentor or Detector")
    settings = common_settings(path, runtime, DEFAULT_TILE, most_outputs=1)
    scores = _probe(runtime, Pack(classes=(PackClass("probe"),), **settings))
    names = _channel_names(setting(metadata, "class_names"), len(scores))
    channels = tuple(index for index, name in enumerate(names) if not is_background(name))
    # Deepness leaves a threshold of 0 to mean "the likeliest class".
    threshold = float(setting(metadata, "seg_thresh") or 0.5)
    return Pack(
        classes=tuple(PackClass(names[i], threshold, linear=is_linear(names[i])) for i in channels),
        channels=channels,
        activation=setting(metadata, "activation")
        or _activation(scores, len(channels) < len(names)),
        **settings,
    )


def _fixed_shape(runtime: OnnxRuntime, most_outputs: int) -> tuple[int, ...]:
    inputs, outputs = runtime.session.get_inputs(), runtime.session.get_outputs()
    if len(inputs) != 1 or len(outputs) > most_outputs:
        raise ValueError(f"it has {len(inputs)} inputs and {len(outputs)} outputs")
    if not all("float" in end.type for end in (*inputs, *outputs)):
        raise ValueError(f"it takes {inputs[0].type} and gives {outputs[0].type}, not floats")
    shape = [side if isinstance(side, int) and side > 0 else None for side in inputs[0].shape]
    if len(shape) != 4 or shape[0] not in (None, 1) or shape[1] not in (None, 3):
        raise ValueError(f"its input has the shape {inputs[0].shape}")
    return (shape[2], shape[3]) if shape[2] and shape[3] else ()


def probe_picture(height: int, width: int) -> NDArray[np.uint8]:
    """Blocks of extreme colours, half of them under noise."""
    random = np.random.default_rng(0)
    blocks = random.choice(np.array([0, 128, 255], np.uint8), (16, 16, 3))
    picture = blocks[np.arange(height) * 16 // height][:, np.arange(width) * 16 // width]
    picture[height // 2 :] ^= random.integers(0, 128, picture[height // 2 :].shape, np.uint8)
    return picture


def _probe(runtime: OnnxRuntime, pack: Pack) -> NDArray[np.float32]:
    height, width = pack.fixed_shape or (PROBE_SIDE, PROBE_SIDE + 2 * STRIDE)
    output = runtime.run(normalise([probe_picture(height, width)], pack, height, width))
    scores = output[:, None] if output.ndim == 3 else output
    if scores.ndim == 4 and len(scores) == 1 and scores.size:
        stride = height // scores.shape[2]
        if stride <= STRIDE and (height, width) == tuple(stride * s for s in scores.shape[2:]):
            return scores[0]
    raise ValueError(f"it gives the shape {list(output.shape)} for a {height} × {width} tile")


def listed_names(listed: Any) -> list[str]:
    if isinstance(listed, list) and len(listed) == 1 and isinstance(listed[0], dict):
        listed = listed[0]
    if isinstance(listed, dict):
        listed = [listed[key] for key in sorted(listed, key=int)]
    return [name.strip() for name in listed or []]


def _channel_names(given: Any, channels: int) -> list[str]:
    listed = listed_names(given)
    names = listed or ["damage"]
    if channels == 1 and len(names) == 2:
        names = [name for name in names if not is_background(name)]
    if len(names) != channels:
        raise ValueError(f"it has {channels} channels, and {len(listed)} class names")
    return names


def is_background(name: str) -> bool:
    return bool(BACKGROUND.fullmatch(re.sub(r"[\s-]", "_", name.lower()).strip("_")))


def _activation(scores: NDArray[np.float32], has_background: bool) -> str:
    if scores.min() < -ROUNDING or scores.max() > 1 + ROUNDING:
        return "softmax" if has_background else "sigmoid"
    if len(scores) > 1 and not has_background and np.allclose(scores.sum(axis=0), 1, atol=1e-4):
        progress.warn("The model names no 'background' class, so every pixel will get a class.")
    return "none"
