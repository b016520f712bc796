"""The frozen DINOv2 weights under the careful stage, arranged to run in INT8."""

import cv2
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from lithoscope.inference.downloads import fetch_weights
from lithoscope.packs.manifest import Foundation

WAY_ROUND = "Or use --fast (Fast in QGIS), which needs no download but raises more false alarms."
# The side of what the foundation model sees at once, and of each of its tokens, in pixels.
WINDOW = 256
PATCH = 16

Weights = dict[str, NDArray[np.float32]]


def read_weights(foundation: Foundation) -> Weights:
    """The published weights, rearranged for one size of window. Matrices are inputs × outputs."""
    with safe_open(fetch_weights(foundation, "the careful stage", WAY_ROUND), "np") as file:
        read = file.get_tensor
        positions = read("embeddings.position_embeddings")[0]
        side = round((len(positions) - 1) ** 0.5)
        grid = positions[1:].T.reshape(-1, side, side)
        size = (WINDOW // PATCH,) * 2
        grid = np.stack([cv2.resize(one, size, interpolation=cv2.INTER_CUBIC) for one in grid])
        weights = {
            "patches.weight": read("embeddings.patch_embeddings.projection.weight"),
            "patches.bias": read("embeddings.patch_embeddings.projection.bias"),
            "positions": grid.reshape(1, len(grid), -1).transpose(0, 2, 1),
            "summary": read("embeddings.cls_token") + positions[0],
        }
        for block in range(max(foundation.taps)):
            theirs, ours = f"encoder.layer.{block}.", f"blocks.{block}."
            for name, (source, norm, scale) in _LAYERS.items():
                matrix, bias = (read(f"{theirs}{source}.{part}") for part in ("weight", "bias"))
                # Folding the norm's gain into the matrix leaves inputs that quantise evenly.
                if norm:
                    bias = bias + matrix @ read(f"{theirs}{norm}.bias")
                    matrix = matrix * read(f"{theirs}{norm}.weight")
                if scale:
                    gain = read(f"{theirs}{scale}.lambda1")
                    matrix, bias = matrix * gain[:, None], bias * gain
                weights[f"{ours}{name}.matrix"], weights[f"{ours}{name}.bias"] = matrix.T, bias
    return weights


# Our name for each linear layer: its published name, the norm before it and the scale after it.
_LAYERS = {
    "query": ("attention.attention.query", "norm1", ""),
    "key": ("attention.attention.key", "norm1", ""),
    "value": ("attention.attention.value", "norm1", ""),
    "mix": ("attention.output.dense", "", "layer_scale1"),
    "widen": ("mlp.fc1", "norm2", ""),
    "narrow": ("mlp.fc2", "", "layer_scale2"),
}
# With eight bits, sums overflow on x86 processors that lack the VNNI instructions.
LARGEST_LEVEL = 63


def quantised(weights: Weights) -> dict[str, NDArray[np.generic]]:
    """The same weights with each matrix as integers, and one `.scale` for each of its columns."""
    result: dict[str, NDArray[np.generic]] = {}
    for name, values in weights.items():
        if name.endswith(".matrix"):
            scale = np.maximum(np.abs(values).max(axis=0), 1e-20) / np.float32(LARGEST_LEVEL)
            result[f"{name}.scale"] = scale
            result[name] = np.ascontiguousarray(np.rint(values / scale).astype(np.int8))
        else:
            result[name] = np.ascontiguousarray(values)
    return result
