"""Tries each part of the install, for `doctor` and for set-up."""

import importlib
import importlib.metadata
import sys
from dataclasses import dataclass, field

from lithoscope.errors import LithoscopeError, MissingExtraError, has_extra

# Those with compiled parts, which are what breaks, and the package that brings each.
LIBRARIES = {
    "numpy": "numpy",
    "rasterio": "rasterio",
    "shapely": "shapely",
    "pyogrio": "pyogrio",
    "pyproj": "pyproj",
    "cv2": "opencv-python-headless",
    "onnxruntime": "onnxruntime",
    "safetensors": "safetensors",
    "PIL.Image": "pillow",
    "skimage.morphology": "scikit-image",
    "matplotlib.figure": "matplotlib",
}
REPAIR = "In QGIS, repair it under Plugins > Lithoscope > Set up; otherwise install it again."


@dataclass
class Health:
    libraries: dict[str, str | None] = field(default_factory=dict)
    devices: list[str] = field(default_factory=list)
    model: str | None = None
    advice: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)


def examine() -> Health:
    health = Health()
    for module, package in LIBRARIES.items():
        try:
            importlib.import_module(module)
            health.libraries[package] = _version(module.partition(".")[0])
        except Exception as error:  # A broken binary raises whatever it likes.
            health.libraries[package] = None
            health.faults[package] = f"It does not load ({error}). {_remedy(package)}"
    if not health.faults:
        _examine_devices(health)
        _examine_model(health)
    return health


def _remedy(package: str) -> str:
    desktop_build = package.removesuffix("-headless")
    if desktop_build == package or not any(importlib.metadata.distributions(name=desktop_build)):
        return REPAIR
    return (
        f"{desktop_build}, which the mmseg extra brings, has overwritten it. Run: "
        f'"{sys.executable}" -m pip install --force-reinstall --no-deps {package}'
    )


def _version(module: str) -> str:
    return str(importlib.import_module(module).__version__)


def _examine_devices(health: Health) -> None:
    from lithoscope.inference.loading import gpu_hardware, torch_gpu
    from lithoscope.inference.onnx_runtime import onnx_devices

    health.devices = onnx_devices()
    if not (hardware := gpu_hardware()):
        return
    if not has_extra("train"):
        health.advice.append(str(MissingExtraError("train", f"Using the {hardware} GPU")))
    elif gpu := torch_gpu():
        health.devices = list(dict.fromkeys([*health.devices, gpu]))
    else:
        health.advice.append(
            f"torch {importlib.metadata.version('torch')} cannot use the {hardware} GPU. "
            "Update the GPU's driver, or install a build of torch for it."
        )


def _examine_model(health: Health) -> None:
    import numpy as np

    from lithoscope.inference.downloads import weights_at_hand
    from lithoscope.inference.loading import load_segmenter
    from lithoscope.packs.loading import load_pack

    try:
        pack = load_pack()
        ready = pack.foundation is None or weights_at_hand(pack.foundation)
        load_segmenter(pack, "cpu", fast=not ready).predict([np.zeros((64, 64, 3), np.uint8)])
    except LithoscopeError as error:
        health.faults["model"] = str(error)
        return
    health.model = f"{pack.name} ({', '.join(pack.keys)})"
    if pack.foundation and not ready:
        health.advice.append(
            f"The first run without --fast downloads {pack.foundation.repository} "
            f"({pack.foundation.megabytes} MB) from Hugging Face."
        )
