"""Chooses the device and runtime for a pack, and keeps the last model loaded."""

import functools
import platform
import shutil
import sys

from lithoscope import progress
from lithoscope.errors import LithoscopeError, has_extra
from lithoscope.inference.careful import CarefulSegmenter, OnnxJudge
from lithoscope.inference.runtime import Runtime
from lithoscope.inference.segmenter import NetworkSegmenter, Segmenter
from lithoscope.packs.manifest import Pack

_last_loaded: list[tuple[object, Segmenter]] = []


def gpu_hardware() -> str | None:
    """The kind of GPU that the machine seems to have, told without the seconds torch takes."""
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return "mps"
    return "cuda" if shutil.which("nvidia-smi") else None


@functools.cache
def torch_gpu() -> str | None:
    if not has_extra("train"):
        return None
    from lithoscope.inference.torch_runtime import torch_devices

    return next((device for device in torch_devices() if device != "cpu"), None)


def load_runtime(pack: Pack, device: str) -> Runtime:
    wants_gpu = gpu_hardware() is not None if device == "auto" else device != "cpu"
    if wants_gpu and pack.network and (gpu := torch_gpu()) and device in ("auto", gpu):
        from lithoscope.inference.torch_runtime import TorchRuntime
        from lithoscope.networks.loading import can_load_network, load_network

        if can_load_network(pack):
            return TorchRuntime(load_network(pack), gpu, pack.tile_size)

    from lithoscope.inference.onnx_runtime import OnnxRuntime, onnx_devices

    offered = onnx_devices()
    if device == "auto":
        # Core ML is in every Mac build, but compiles the model again for each size of tile.
        chosen = next((one for one in ("cuda", "directml") if one in offered), "cpu")
        return OnnxRuntime(pack.network_file, chosen)
    if device in offered and (runtime := OnnxRuntime(pack.network_file, device)).device == device:
        return runtime
    needs = "the 'train' extra" if pack.network else "ONNX Runtime's GPU build"
    raise LithoscopeError(
        f"The device {device} is not available: it needs such a GPU, its driver and {needs}. "
        "Choose the device auto or cpu, or run doctor to see what is missing."
    )


def load_judge(pack: Pack, device: str) -> Runtime:
    """The careful stage: in torch if the first stage runs there, else in INT8 on the CPU."""
    if device == "cpu" or not pack.network or device != torch_gpu():
        return OnnxJudge(pack)
    from lithoscope.inference.torch_runtime import TorchRuntime
    from lithoscope.networks.loading import load_careful_network

    return TorchRuntime(load_careful_network(pack), device, pack.tile_size)


def load_segmenter(pack: Pack, device: str = "auto", fast: bool = False) -> Segmenter:
    """Both stages of the pack, or the first alone if `fast`."""
    if pack.task == "detect":
        raise LithoscopeError(
            f"The model {pack.name} is a detector, and this needs a segmenter. Run it with detect "
            "(in QGIS, Detect as boxes), whose option --outlines gives outlines."
        )
    if not pack.network_file.is_file():
        raise LithoscopeError(f"{pack.network_file} is missing. Copy the whole pack again.")
    stamp = pack.network_file.stat()
    key = (pack, device, fast, stamp.st_mtime_ns, stamp.st_size)
    if not _last_loaded or _last_loaded[0][0] != key:
        _last_loaded.clear()
        loaded: Segmenter = NetworkSegmenter(pack, load_runtime(pack, device))
        if pack.foundation and not fast:
            loaded = CarefulSegmenter(loaded, load_judge(pack, loaded.runtime.device))
        _last_loaded.append((key, loaded))
    segmenter = _last_loaded[0][1]
    progress.say(f"Model {pack.name} on {segmenter.runtime.device}")
    return segmenter
