"""Where the engine's environment is, and what has been installed in it.

The environment holds only libraries. The engine's code runs from the plugin's folder, so that it
is upgraded with the plugin.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from qgis.core import QgsApplication

from ..resources import ROOT, tr
from .errors import SetupNeededError

OVERRIDE = "LITHOSCOPE_PYTHON"
BASE = "base"
RECORD = "lithoscope.json"
# Generated from pyproject.toml: the requirements of the base install and of each extra.
REQUIREMENTS: dict[str, list[str]] = json.loads((ROOT / "plugin/requirements.json").read_bytes())
EXTRAS = [part for part in REQUIREMENTS if part != BASE]


@dataclass(frozen=True)
class Record:
    """Written when set-up has succeeded. `gpu` is the kind that it saw, if any."""

    installed: dict[str, list[str]]
    gpu: str | None

    @property
    def current(self) -> bool:
        return all(REQUIREMENTS.get(part, have) == have for part, have in self.installed.items())

    def write(self, environment: Path) -> None:
        (environment / RECORD).write_text(json.dumps(asdict(self)), encoding="utf-8")


def requirements_of(extras: Sequence[str]) -> list[str]:
    """Those of the base install too."""
    wanted = (one for part in (BASE, *extras) for one in REQUIREMENTS.get(part, ()))
    return list(dict.fromkeys(wanted))


def parts_of(extras: Sequence[str]) -> list[str]:
    """The base, these extras, and any other extra that they include."""
    wanted = set(requirements_of(extras))
    return [part for part, requirements in REQUIREMENTS.items() if wanted >= set(requirements)]


def home() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath()).resolve() / "lithoscope"


def environment() -> Path:
    return home() / "engine"


def weights() -> Path:
    """Exists if set-up was given pretrained weights in a folder."""
    return home() / "weights"


def own_interpreter() -> Path:
    return environment() / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def named_interpreter() -> Path | None:
    named = os.environ.get(OVERRIDE, "").strip().strip('"')
    return Path(named).expanduser().absolute() if named else None


def read_record() -> Record | None:
    try:
        return Record(**json.loads((environment() / RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def describe_extra(extra: str) -> str:
    """What an extra is for and what it costs, to be read before the download starts."""
    # On Linux, PyTorch comes with NVIDIA's libraries.
    size = tr("about 3 GB") if sys.platform == "linux" else tr("about 300 MB")
    texts = {
        "train": tr("PyTorch, for teaching, explaining and the GPU ({} to download)"),
        "mmseg": tr("MMSegmentation, to train PSPNet, K-Net and Swin (about 20 MB to download{})"),
        "yolo": tr("Ultralytics (AGPL), to train detectors (about 70 MB to download{})"),
        "cluster": tr("Dask, for mapping on several machines (about 10 MB to download)"),
        "clouds": tr("Open3D and its readers, for point clouds (about 250 MB to download)"),
        "export": tr("the writers of IFC and DXF (about 70 MB to download)"),
    }
    if extra != "train":
        size = "" if is_ready("train") else tr(", and {} for PyTorch").format(size)
    return texts[extra].format(size)


def engine_interpreter(extra: str = "") -> Path:
    """The Python to run the engine with, or an error that says what set-up has to do first."""
    if named := named_interpreter():
        return named
    record = read_record()
    if record is None:
        fault = tr("Lithoscope's engine is not set up yet.")
    elif not own_interpreter().exists():
        fault = tr("Lithoscope's engine has lost the Python that it was made from.")
    elif not record.current:
        fault = tr("This version of Lithoscope needs newer libraries.")
    elif extra and extra not in record.installed:
        raise missing_extra(extra)
    else:
        return own_interpreter()
    remedy = tr("Choose Plugins > Lithoscope > Set up, or run the algorithm lithoscope:setup.")
    raise SetupNeededError(f"{fault} {remedy}", extra)


def missing_extra(extra: str) -> SetupNeededError:
    message = tr(
        "This needs {what}. Add it under Plugins > Lithoscope > Set up, or run the algorithm "
        "lithoscope:setup with EXTRAS={extra}."
    )
    return SetupNeededError(message.format(what=describe_extra(extra), extra=extra), extra)


def is_ready(extra: str = "") -> bool:
    try:
        engine_interpreter(extra)
    except SetupNeededError:
        return False
    return True


def is_outdated() -> bool:
    """Whether the plugin was upgraded to a version that needs other libraries."""
    record = read_record()
    return not named_interpreter() and record is not None and not record.current
