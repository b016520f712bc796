"""An ultralytics .pt file, read as weights only.

Such a file is a pickle of the whole model. Every class and function that it names is replaced by
an empty shell, and the network is built anew from the plan and the tensors in those shells.
"""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from torch import Tensor

from lithoscope import progress
from lithoscope.detectors.design import Design, plain_plan
from lithoscope.detectors.loading import detector_pack, save_detector
from lithoscope.detectors.network import Detector
from lithoscope.errors import LithoscopeError
from lithoscope.networks.pickles import read_pickled
from lithoscope.packs.manifest import Pack

_FAULTS = (AttributeError, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError)


def read_checkpoint(path: Path) -> tuple[Detector, list[str]]:
    """The network and its class names."""
    try:
        stored = read_pickled(path)
        model = stored.get("ema") or stored["model"]
        names = model.names
        keys = [str(names[index]).strip() for index in range(len(names))]
        network = Detector(_design(model.yaml, path), len(keys))
        if network.load_state_dict(dict(_tensors(model)), strict=False).missing_keys:
            raise ValueError("it lacks weights for some layers, as a fused model does")
    except (pickle.UnpicklingError, *_FAULTS) as error:
        cause = f" ({error})" if isinstance(error, ValueError) else ""
        raise LithoscopeError(
            f"{path} is not an ultralytics detector that Lithoscope can read{cause}. Give the "
            "best.pt of a YOLOv5u, v8, 11, 12 or 26 model. To run any other, export it to ONNX."
        ) from error
    return network, keys


def import_checkpoint(path: Path, folder: Path) -> Pack:
    """Write the file's detector as a pack into `folder`."""
    network, keys = read_checkpoint(path)
    if len({key for key in keys if key}) < len(keys):
        raise LithoscopeError(f"{path} has classes with the same name, or with none. Rename them.")
    folder.mkdir(parents=True, exist_ok=True)
    return save_detector(network, detector_pack(folder, path.stem, keys))


def _design(plan: dict[str, Any], path: Path) -> Design:
    if plan.get("activation") or plan.get("channels", plan.get("ch", 3)) != 3:
        raise ValueError("it has an activation of its own, or does not take RGB")
    *neck, (sources, repeats, name, _) = plan["head"]
    if name in ("Segment", "Segment26"):
        progress.warn(f"Only the boxes of {path} are kept. To keep its masks, export it to ONNX.")
        name = "Detect"
    return Design(plain_plan(plan) | {"head": [*neck, [sources, repeats, name, ["nc"]]]})


def _tensors(module: Any, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    for name, values in (module._parameters | module._buffers).items():
        if values is not None:
            yield prefix + name, values
    for name, child in module._modules.items():
        if child is not None:
            yield from _tensors(child, f"{prefix}{name}.")
