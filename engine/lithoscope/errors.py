"""The errors that a user can act on. Each message names the file, the cause and the remedy."""

import sys
from importlib.util import find_spec

TRAIN_MODULES = ("torch", "timm", "pytorch_grad_cam")
EXTRA_MODULES = {
    "clouds": ("laspy", "lazrs", "numba", "open3d", "pye57"),
    "cluster": ("distributed",),
    "export": ("ifcopenshell", "ezdxf"),
    "mmseg": (*TRAIN_MODULES, "mmseg", "mmengine", "mmcv", "ftfy", "regex"),
    "train": TRAIN_MODULES,
    "yolo": (*TRAIN_MODULES, "ultralytics"),
}


class LithoscopeError(Exception):
    """Bad input, or a fault of the machine that the user can mend."""


class MissingExtraError(LithoscopeError):
    """An optional part of the install is needed. QGIS reads `extra` to offer its button."""

    def __init__(self, extra: str, purpose: str) -> None:
        self.extra = extra
        super().__init__(
            f"{purpose} needs the '{extra}' extra. In QGIS, add it under Plugins > Lithoscope > "
            f'Set up. In a Lithoscope folder, run: "{sys.executable}" -m pip install ".[{extra}]"'
        )


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in EXTRA_MODULES[extra])


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise MissingExtraError(extra, purpose)
