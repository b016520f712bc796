"""Builds, extends and repairs the engine's environment. QGIS's own Python is never changed."""

from __future__ import annotations

import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from qgis.core import QgsProcessingFeedback
from qgis.PyQt.QtCore import QLockFile

from ..resources import tr
from . import installation
from .client import Worker, close_engines, for_algorithms
from .errors import CancelledError, EngineError, SetupNeededError
from .installation import BASE, REQUIREMENTS, Record
from .interpreters import find_interpreter, start_up_code
from .processes import Lines, kill, start_python

# Modules are compiled when they are first imported, and most never are.
PIP_INSTALL = (
    *("-m", "pip", "install", "--no-input", "--no-user", "--no-compile", "--prefer-binary"),
    *("--progress-bar=off", "--disable-pip-version-check", "--no-warn-script-location"),
)


def set_up(
    extras: Sequence[str],
    feedback: QgsProcessingFeedback,
    rebuild: bool = False,
    python: Path | None = None,
) -> Path:
    """Make the engine ready, with the extras that it has and these. Returns its interpreter."""
    if named := installation.named_interpreter():
        feedback.pushInfo(tr("LITHOSCOPE_PYTHON names the engine, so nothing is installed."))
        _prepare(named, extras, feedback)
        return named
    try:
        with _exclusively():
            record = installation.read_record()
            wanted = {BASE, *extras, *(record.installed if record else ())}
            parts = [part for part in REQUIREMENTS if part in wanted]
            if rebuild or python or not record or not _update(record, parts, feedback):
                _build(find_interpreter(python), parts, feedback)
    except OSError as error:
        message = tr("The engine could not be set up in {folder}: {cause}.")
        raise EngineError(message.format(folder=installation.home(), cause=error)) from error
    feedback.setProgress(100)
    feedback.pushInfo(tr("The engine is ready."))
    return installation.own_interpreter()


@contextmanager
def _exclusively() -> Iterator[None]:
    installation.home().mkdir(parents=True, exist_ok=True)
    lock = QLockFile(str(installation.home() / "setup.lock"))
    lock.setStaleLockTime(0)
    if for_algorithms.busy or not lock.tryLock(0):
        raise EngineError(tr("Lithoscope is busy with another job. Set up when it has finished."))
    try:
        close_engines()
        yield
    finally:
        lock.unlock()


def _update(record: Record, parts: list[str], feedback: QgsProcessingFeedback) -> bool:
    """Add what the environment lacks. False if it is damaged, and has to be built again."""
    try:
        # What is there is tried first, since pip in a damaged environment fails obscurely.
        if record.current:
            gpu = _prepare(installation.own_interpreter(), list(record.installed), feedback)
            Record(record.installed, gpu).write(installation.environment())
        elif not installation.own_interpreter().exists():
            return False
        if not record.current or set(parts) - set(record.installed):
            _install(parts, feedback)
    except SetupNeededError:
        feedback.pushWarning(tr("The engine is damaged, and will be built again."))
        return False
    return True


def _build(python: Path, parts: list[str], feedback: QgsProcessingFeedback) -> None:
    """An environment cannot be moved, so it is built in place, with the earlier one set aside."""
    environment = installation.environment()
    earlier = environment.with_name("earlier-engine")
    shutil.rmtree(earlier, ignore_errors=True)
    if environment.exists():
        environment.rename(earlier)
    try:
        feedback.setProgressText(tr("Making an environment from {}").format(python))
        _run(python, ["-m", "venv", str(environment)], feedback, 0, 5)
        if code := start_up_code(python):
            (environment / "Lib/site-packages/sitecustomize.py").write_text(code, encoding="ascii")
        _install(parts, feedback)
    except BaseException:
        shutil.rmtree(environment, ignore_errors=True)
        if earlier.exists():
            earlier.rename(environment)
        raise
    shutil.rmtree(earlier, ignore_errors=True)


def _install(parts: list[str], feedback: QgsProcessingFeedback) -> None:
    interpreter = installation.own_interpreter()
    requirements = [one for part in parts for one in REQUIREMENTS[part]]
    feedback.setProgressText(tr("Downloading and installing the libraries"))
    _run(interpreter, [*PIP_INSTALL, *requirements], feedback, 5, 85)
    gpu = _prepare(interpreter, parts, feedback)
    Record({part: REQUIREMENTS[part] for part in parts}, gpu).write(installation.environment())


def _prepare(
    interpreter: Path, parts: Sequence[str], feedback: QgsProcessingFeedback
) -> str | None:
    feedback.setProgressText(tr("Checking the engine and fetching the model's weights"))
    worker = Worker(interpreter)
    try:
        extras = [part for part in parts if part != BASE]
        return worker.call("prepare", {"extras": extras}, feedback).result
    finally:
        worker.close()


def _run(
    python: Path, arguments: list[str], feedback: QgsProcessingFeedback, start: float, end: float
) -> None:
    """pip gives no total, so each line that it prints moves the bar part of the way left."""
    process = start_python(python, arguments)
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
        message = tr(
            "The engine could not be set up. Check that the disk has room, and the internet "
            "connection (a proxy is set under Settings > Options > Network), then try again."
        )
        raise EngineError("\n".join([message, *last]))
    feedback.setProgress(end)
