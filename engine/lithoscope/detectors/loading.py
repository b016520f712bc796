"""A detector in torch from its pack, and back into one."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch
from safetensors.torch import save

from lithoscope.detectors.design import ARCHITECTURE, Design
from lithoscope.detectors.network import Detector
from lithoscope.errors import LithoscopeError
from lithoscope.networks.export import to_onnx
from lithoscope.networks.weights import WEIGHTS, restore_weights
from lithoscope.packs.labels import class_named
from lithoscope.packs.manifest import NETWORK, Pack
from lithoscope.packs.writing import write_pack

TILE_SIZE = 1024
TILE_MARGIN = 64


def detector_pack(folder: Path, name: str, keys: Sequence[str], threshold: float = 0.25) -> Pack:
    classes = tuple(replace(class_named(key), threshold=threshold) for key in keys)
    return Pack(
        folder / NETWORK, name, classes, task="detect", mean=(0.0,) * 3, std=(1.0,) * 3,
        activation="none", tile_size=TILE_SIZE, tile_margin=TILE_MARGIN, layout="yolo-v8",
    )  # fmt: skip


def load_detector_network(pack: Pack) -> Detector:
    """With the same input and output as `model.onnx`."""
    if pack.network.get("architecture") != ARCHITECTURE:
        raise LithoscopeError(
            f"{pack.network_file} is not a detector with weights for torch. Give a pack made by "
            "train, or the ultralytics .pt file that the model came from."
        )
    try:
        network = Detector(Design(**pack.network["design"]), len(pack.classes))
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise LithoscopeError(
            f"The network of {pack.folder} cannot be rebuilt: {error}. Copy the whole pack again."
        ) from error
    restore_weights(network, pack)
    return network


@torch.no_grad()
def save_detector(network: Detector, pack: Pack) -> Pack:
    """Write the pack into its folder. Kernels are kept in half precision, as ultralytics does."""
    # A copy, since training goes on with this network, perhaps on a GPU.
    network = copy.deepcopy(network).cpu().eval()
    state = {
        name: (values.half() if values.ndim > 1 else values).contiguous()
        for name, values in network.state_dict().items()
    }
    (pack.folder / WEIGHTS).write_bytes(save(state))
    network.load_state_dict(state)
    axes = {"image": {0: "batch", 2: "height", 3: "width"}, "output": {0: "batch", 2: "anchors"}}
    graph = to_onnx(network, {"image": torch.zeros(1, 3, 64, 96)}, axes)
    graph.graph.output[0].type.tensor_type.shape.dim[1].dim_value = 4 + len(pack.classes)
    described = {"architecture": ARCHITECTURE, "weights": WEIGHTS, "design": asdict(network.design)}
    write_pack(pack := replace(pack, network=described), graph)
    return pack
