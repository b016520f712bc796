"""A bare ONNX file with Deepness metadata, as a pack.

The metadata does not say how the network ends, so we run it once and look at its output.
"""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.segmenter import normalise
from lithoscope.packs.manifest import STRIDE, Pack, PackClass, is_linear

BACKGROUND = re.compile(
    r"(back_?ground|bg|none|other|sound|intact|healthy|undamaged|wall|void|unlabell?ed|no[nt]?_.+)"
)
DEFAULT_TILE = 512
PROBE_SIDE = 256
ROUNDING = 1e-2


def read_deepness_model(path: Path) -> Pack:
    runtime = OnnxRuntime(path)
    try:
        return _as_pack(path, runtime)
    except (ValueError, TypeError, AttributeError) as error:
        raise LithoscopeError(
            f"{path} is not a segmentation model that Lithoscope understands: {error}. It must "
            "carry Deepness metadata, take batch × 3 × height × width and give "
            "batch × classes × height × width."
        ) from error


def _as_pack(path: Path, runtime: OnnxRuntime) -> Pack:
    metadata = runtime.session.get_modelmeta().custom_metadata_map

    def setting(key: str, default: Any = None) -> Any:
        try:
            return json.loads(metadata[key]) if key in metadata else default
        except json.JSONDecodeError:
            raise ValueError(f"its metadata value {key} is not JSON") from None

    if "model_type" not in metadata and "class_names" not in metadata:
        raise ValueError("it has no Deepness metadata (model_type, class_names)")
    if (kind := metadata.get("model_type", "Segmentor").strip('"')).lower() != "segmentor":
        raise ValueError(f"its model_type is {kind}, not Segmentor")
    fixed_shape = _fixed_shape(runtime)
    tile = min(fixed_shape, default=0) or -(-int(setting("tile_size", DEFAULT_TILE)) // 32) * 32
    overlap = round(tile * float(setting("tiles_overlap", 0)) / 200)
    resolution_cm = setting("resolution")
    settings: dict[str, Any] = {
        "network_file": path,
        "name": path.stem,
        "mean": tuple(map(float, setting("standardization_mean", (0, 0, 0)))),
        "std": tuple(map(float, setting("standardization_std", (1, 1, 1)))),
        "tile_size": tile,
        # Without some margin the seams would show, whatever the metadata asks for.
        "tile_margin": min(max(overlap, min(STRIDE, tile // 8)), tile // 3),
        "fixed_shape": fixed_shape,
        "pixel_size_mm": float(resolution_cm) * 10 if resolution_cm else None,
    }
    scores = _probe(runtime, Pack(classes=(PackClass("probe"),), **settings))
    names = _channel_names(setting("class_names"), len(scores))
    channels = tuple(index for index, name in enumerate(names) if not _is_background(name))
    # Deepness leaves a threshold of 0 to mean "the likeliest class".
    threshold = float(setting("seg_thresh") or 0.5)
    return Pack(
        classes=tuple(PackClass(names[i], threshold, linear=is_linear(names[i])) for i in channels),
        channels=channels,
        activation=setting("activation") or _activation(scores, len(channels) < len(names)),
        **settings,
    )


def _fixed_shape(runtime: OnnxRuntime) -> tuple[int, ...]:
    inputs, outputs = runtime.session.get_inputs(), runtime.session.get_outputs()
    if len(inputs) != 1 or len(outputs) != 1:
        raise ValueError(f"it has {len(inputs)} inputs and {len(outputs)} outputs, not one of each")
    if not all("float" in end.type for end in (*inputs, *outputs)):
        raise ValueError(f"it takes {inputs[0].type} and gives {outputs[0].type}, not floats")
    shape = [side if isinstance(side, int) and side > 0 else None for side in inputs[0].shape]
    if len(shape) != 4 or shape[0] not in (None, 1) or shape[1] not in (None, 3):
        raise ValueError(f"its input has the shape {inputs[0].shape}")
    return (shape[2], shape[3]) if shape[2] and shape[3] else ()


def _probe(runtime: OnnxRuntime, pack: Pack) -> NDArray[np.float32]:
    """The network's output for blocks of extreme colours, half of them under noise."""
    height, width = pack.fixed_shape or (PROBE_SIDE, PROBE_SIDE + 2 * STRIDE)
    random = np.random.default_rng(0)
    blocks = random.choice(np.array([0, 128, 255], np.uint8), (16, 16, 3))
    picture = blocks[np.arange(height) * 16 // height][:, np.arange(width) * 16 // width]
    picture[height // 2 :] ^= random.integers(0, 128, picture[height // 2 :].shape, np.uint8)
    output = runtime.run(normalise([picture], pack, height, width))
    scores = output[:, None] if output.ndim == 3 else output
    if scores.ndim == 4 and len(scores) == 1 and scores.size:
        stride = height // scores.shape[2]
        if stride <= STRIDE and (height, width) == tuple(stride * s for s in scores.shape[2:]):
            return scores[0]
    raise ValueError(f"it gives the shape {list(output.shape)} for a {height} × {width} tile")


def _channel_names(listed: Any, channels: int) -> list[str]:
    if isinstance(listed, list) and len(listed) == 1 and isinstance(listed[0], dict):
        listed = listed[0]
    if isinstance(listed, dict):
        listed = [listed[key] for key in sorted(listed, key=int)]
    names = [name.strip() for name in listed or ["damage"]]
    if channels == 1 and len(names) == 2:
        names = [name for name in names if not _is_background(name)]
    if len(names) != channels:
        raise ValueError(f"it gives {channels} channels, but class_names lists {len(listed or [])}")
    return names


def _is_background(name: str) -> bool:
    return bool(BACKGROUND.fullmatch(re.sub(r"[\s-]", "_", name.lower()).strip("_")))


def _activation(scores: NDArray[np.float32], has_background: bool) -> str:
    if scores.min() < -ROUNDING or scores.max() > 1 + ROUNDING:
        return "softmax" if has_background else "sigmoid"
    if len(scores) > 1 and not has_background and np.allclose(scores.sum(axis=0), 1, atol=1e-4):
        progress.warn("The model names no 'background' class, so every pixel will get a class.")
    return "none"
