"""The last step of set-up: prove that the install works, and fetch what a first run would."""

import importlib

import numpy as np

from lithoscope import progress
from lithoscope.errors import EXTRA_MODULES, LithoscopeError
from lithoscope.inference.loading import gpu_hardware, load_segmenter
from lithoscope.packs.loading import load_pack

# Those with compiled parts, which are what breaks.
BASE_MODULES = (
    *("cv2", "matplotlib.figure", "onnxruntime", "PIL.Image", "pyogrio", "pyproj", "rasterio"),
    *("safetensors", "scipy.ndimage", "shapely", "skimage.morphology", "sqlite3", "ssl"),
)


def prepare(extras: list[str]) -> str | None:
    """Returns the kind of GPU that the machine has. A damaged install raises ImportError."""
    for module in (*BASE_MODULES, *(one for extra in extras for one in EXTRA_MODULES[extra])):
        importlib.import_module(module)
    pack = load_pack()
    load_segmenter(pack, "cpu", fast=True).predict([np.zeros((64, 64, 3), np.uint8)])
    try:
        load_segmenter(pack, "cpu")
    except LithoscopeError as error:
        # The engine itself is whole, and a run asks for the weights again.
        progress.warn(str(error))
    return gpu_hardware()
