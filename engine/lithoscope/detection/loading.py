"""A pack as something that gives boxes."""

from dataclasses import replace

from lithoscope import progress
from lithoscope.detection.detector import Detector
from lithoscope.errors import LithoscopeError, has_extra
from lithoscope.inference.loading import gpu_hardware, load_runtime, load_segmenter, torch_gpu
from lithoscope.inference.runtime import Runtime
from lithoscope.inference.segmenter import Segmenter
from lithoscope.packs.layouts import V8
from lithoscope.packs.manifest import Pack

_last_loaded: list[tuple[object, Detector]] = []


def load_detector(pack: Pack, device: str = "auto", fast: bool = False) -> Detector | Segmenter:
    """A segmenter serves too: its boxes are those around its defects."""
    if pack.task != "detect":
        return load_segmenter(pack, device, fast)
    if not pack.network_file.is_file():
        raise LithoscopeError(f"{pack.network_file} is missing. Copy the whole pack again.")
    stamp = pack.network_file.stat()
    key = (pack, device, stamp.st_mtime_ns, stamp.st_size)
    if not _last_loaded or _last_loaded[0][0] != key:
        _last_loaded[:] = [(key, Detector(pack, _runtime(pack, device)))]
    detector = _last_loaded[0][1]
    progress.say(f"Model {pack.name} on {detector.runtime.device}")
    return detector


def _runtime(pack: Pack, device: str) -> Runtime:
    wants_gpu = gpu_hardware() is not None if device == "auto" else device != "cpu"
    in_torch = wants_gpu and pack.network and pack.layout == V8 and has_extra("yolo")
    if in_torch and (gpu := torch_gpu()) and device in ("auto", gpu):
        from lithoscope.detectors.loading import load_detector_network
        from lithoscope.inference.torch_runtime import TorchRuntime

        return TorchRuntime(load_detector_network(pack), gpu, pack.tile_size)
    return load_runtime(replace(pack, network={}), device)
