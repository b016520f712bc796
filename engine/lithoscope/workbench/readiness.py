"""The last step of set-up: prove that the install works, and fetch what a first run would."""

import importlib
import shutil
from pathlib import Path

import numpy as np

from lithoscope import progress
from lithoscope.errors import EXTRA_MODULES, LithoscopeError
from lithoscope.health import LIBRARIES
from lithoscope.inference.downloads import fetch_weights
from lithoscope.inference.loading import gpu_hardware, load_segmenter
from lithoscope.inference.outliner import SAM
from lithoscope.packs.loading import load_pack
from lithoscope.storage import staged_file

# Left alone, importing ultralytics goes to the network and writes a settings file.
IMPORTED_THROUGH = {"ultralytics": "lithoscope.detectors.upstream"}


def prepare(extras: list[str]) -> str | None:
    """Returns the kind of GPU that the machine has. A damaged install raises ImportError."""
    for module in LIBRARIES:
        importlib.import_module(module)
    for extra in extras:
        _try_extra(extra)
    pack = load_pack()
    load_segmenter(pack, "cpu", fast=True).predict([np.zeros((64, 64, 3), np.uint8)])
    try:
        load_segmenter(pack, "cpu")
    except LithoscopeError as error:
        # The engine itself is whole, and a run asks for the weights again.
        progress.warn(str(error))
    return gpu_hardware()


def save_weights(folder: str) -> None:
    """Those that mapping and outlining need, for set-up on a computer with no network."""
    for weights in filter(None, (load_pack().foundation, SAM)):
        file = fetch_weights(weights, "set-up with no network", "")
        with staged_file(Path(folder, f"{Path(weights.repository).name}.safetensors")) as draft:
            shutil.copyfile(file, draft)


def _try_extra(extra: str) -> None:
    """Installing again would not bring a library that the system lacks."""
    for module in EXTRA_MODULES[extra]:
        try:
            importlib.import_module(IMPORTED_THROUGH.get(module, module))
        except ImportError as error:
            if "cannot open shared object" not in str(error):
                raise
            progress.warn(f"{module} needs a system library ({error}). Install its package.")
