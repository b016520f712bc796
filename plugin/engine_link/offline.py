"""A folder of wheels and pretrained weights, which sets up a computer that has no network."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from qgis.core import QgsProcessingFeedback

from ..resources import tr
from . import installation
from .client import for_algorithms
from .errors import EngineError
from .packages import Packages


def save_folder(folder: Path, extras: Sequence[str], feedback: QgsProcessingFeedback) -> None:
    if installation.named_interpreter():
        raise EngineError(tr("This needs the plugin's own engine. Unset LITHOSCOPE_PYTHON."))
    installation.engine_interpreter()
    feedback.setProgressText(tr("Downloading the libraries"))
    Packages(feedback).save_wheels(installation.requirements_of(extras), folder)
    feedback.setProgressText(tr("Fetching the pretrained weights"))
    for_algorithms.call("save_weights", {"folder": str(folder)}, feedback)


def take_weights(folder: Path) -> None:
    """They are copied, since the folder may be on a stick that is taken away."""
    for file in folder.glob("*.safetensors"):
        installation.weights().mkdir(exist_ok=True)
        draft = installation.weights() / "copying.part"
        shutil.copyfile(file, draft)
        draft.replace(draft.with_name(file.name))
