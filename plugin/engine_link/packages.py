"""Runs pip for the engine, from the internet or from a folder of wheels."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsProcessingFeedback

from ..resources import tr
from . import installation
from .errors import CancelledError, EngineError
from .processes import Lines, kill, start_python

PIP_OPTIONS = ("--no-input", "--prefer-binary", "--progress-bar=off", "--disable-pip-version-check")
# Modules are compiled when they are first imported, and most never are.
INSTALL = ("install", "--no-user", "--no-compile", "--no-warn-script-location")
HEADLESS_OPENCV = "opencv-python-headless"


@dataclass(frozen=True)
class Packages:
    """With a `folder`, nothing is taken from anywhere else."""

    feedback: QgsProcessingFeedback
    folder: Path | None = None

    def python_version(self) -> str:
        """The one that the folder's wheels were built for, such as 3.12, if they are for one."""
        names = " ".join(wheel.name for wheel in self.folder.glob("*.whl")) if self.folder else ""
        versions = set(re.findall(r"-cp3(\d+)-cp3\1-", names))
        return f"3.{versions.pop()}" if len(versions) == 1 else ""

    def make_environment(self, python: Path) -> None:
        self._run(python, ["-m", "venv", str(installation.environment())], 0, 5)

    def install(self, requirements: Sequence[str]) -> None:
        self._pip([*INSTALL, *requirements], 5, 80)
        # Some extras bring the desktop build of OpenCV, which overwrites ours and needs libGL.
        # Its record stays, or pip would bring it again with every later extra.
        if any(installation.environment().glob("[Ll]ib/**/site-packages/opencv_python-*")):
            ours = (one for one in requirements if one.startswith(HEADLESS_OPENCV))
            self._pip([*INSTALL, "--force-reinstall", "--no-deps", *ours], 80, 85)

    def save_wheels(self, requirements: Sequence[str], folder: Path) -> None:
        """What comes as source is built now, since building it takes further downloads."""
        self._pip(["wheel", f"--wheel-dir={folder}", *requirements], 0, 80)

    def _pip(self, arguments: list[str], start: float, end: float) -> None:
        # pip would split a plain path at its spaces.
        source = ("--no-index", f"--find-links={self.folder.as_uri()}") if self.folder else ()
        command = ["-m", "pip", *arguments, *PIP_OPTIONS, *source]
        self._run(installation.own_interpreter(), command, start, end)

    def _run(self, python: Path, arguments: list[str], start: float, end: float) -> None:
        """pip gives no total, so each line that it prints moves the bar part of the way left."""
        process, feedback = start_python(python, arguments), self.feedback
        lines, last = Lines(process.stdout), deque[str](maxlen=4)
        feedback.setProgress(start)
        while (line := lines.poll()) is not None:
            if feedback.isCanceled():
                kill(process)
                raise CancelledError(tr("Cancelled."))
            if line:
                last.append(line)
                feedback.pushConsoleInfo(line)
                start += (end - start) / 70
                feedback.setProgress(start)
        if process.wait():
            raise EngineError("\n".join([self._remedy(), *last]))
        feedback.setProgress(end)

    def _remedy(self) -> str:
        if self.folder:
            return tr(
                "The libraries could not be installed from {}. Check that the disk has room, and "
                "that the folder was saved with these extras, by this version of Lithoscope, on "
                "the same kind of computer."
            ).format(self.folder)
        return tr(
            "The libraries could not be installed. Check that the disk has room, and the internet "
            "connection (a proxy is set under Settings > Options > Network), then try again."
        )
