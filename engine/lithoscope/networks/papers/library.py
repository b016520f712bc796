"""mmsegmentation itself, on the build of mmcv that needs no compiler."""

import sys
import types
import warnings
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from torch import nn

from lithoscope.errors import LithoscopeError

# Settings that would have mmsegmentation download weights or read a pickle.
FETCHING = ("pretrained", "init_cfg")


class _AbsentOperators(types.ModuleType):
    """mmsegmentation imports mmcv's compiled operators, which only a few of its heads call."""

    def __getattr__(self, name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)

        def refuse(*_: object, **__: object) -> None:
            raise LithoscopeError(
                f"This network needs mmcv's compiled operator {name}, which mmcv-lite lacks. "
                "Export it to ONNX where it was trained, and pack that file."
            )

        return type(name, (), {"__init__": refuse})


def shipped_config(name: str) -> Path:
    """One of the configs that are installed with mmsegmentation."""
    spec = find_spec("mmseg")
    assert spec and spec.origin
    return Path(spec.origin).parent / ".mim" / "configs" / name


def read_config(path: Path) -> Any:
    """This runs the file, and those that it inherits from."""
    _import_library()
    from mmengine.config import Config

    return Config.fromfile(str(path))


def build_model(settings: Mapping[str, Any], class_count: int | None = None) -> nn.Module:
    """With untrained weights, for one device. `class_count` includes the background."""

    def adapted(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(adapted, value))
        if not isinstance(value, Mapping):
            return "BN" if value == "SyncBN" else value
        kept = {key: adapted(one) for key, one in value.items() if key not in FETCHING}
        counted = {"num_classes": class_count} if class_count and "num_classes" in kept else {}
        return kept | counted

    _import_library()
    from mmengine.config import ConfigDict
    from mmengine.registry import DefaultScope
    from mmseg.registry import MODELS

    with DefaultScope.overwrite_default_scope("mmseg"), warnings.catch_warnings(action="ignore"):
        return MODELS.build(ConfigDict(adapted(settings)))


def _import_library() -> None:
    with warnings.catch_warnings(action="ignore"):
        if not find_spec("mmcv._ext"):
            sys.modules.setdefault("mmcv.ops", _AbsentOperators("mmcv.ops"))
        import mmseg.models  # noqa: F401
