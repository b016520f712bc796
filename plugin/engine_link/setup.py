"""Builds, extends and repairs the engine's environment. QGIS's own Python is never changed."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from qgis.core import QgsProcessingFeedback
from qgis.PyQt.QtCore import QLockFile

from ..resources import tr
from . import installation
from .client import Worker, close_engines, for_algorithms
from .errors import EngineError, SetupNeededError
from .installation import BASE, REQUIREMENTS, Record
from .interpreters import find_interpreter, start_up_code
from .offline import take_weights
from .packages import Packages


def set_up(
    extras: Sequence[str],
    feedback: QgsProcessingFeedback,
    rebuild: bool = False,
    python: Path | None = None,
    folder: Path | None = None,
) -> Path:
    """Make the engine ready, with the extras that it has and these. Returns its interpreter.

    A `folder` of wheels and weights takes the place of the internet.
    """
    if named := installation.named_interpreter():
        feedback.pushInfo(tr("LITHOSCOPE_PYTHON names the engine, so nothing is installed."))
        _prepare(named, extras, feedback)
        return named
    if folder and not any(folder.glob("*.whl")) and not any(folder.glob("*.safetensors")):
        message = tr("{} holds no wheels. Fill it with the algorithm lithoscope:save_setup.")
        raise EngineError(message.format(folder))
    packages = Packages(feedback, folder)
    try:
        with _exclusively():
            if folder:
                take_weights(folder)
            record = installation.read_record()
            parts = installation.parts_of([*extras, *(record.installed if record else ())])
            if rebuild or python or not record or not _update(record, parts, packages):
                _build(find_interpreter(python, packages.python_version()), parts, packages)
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


def _update(record: Record, parts: list[str], packages: Packages) -> bool:
    """Add what the environment lacks. False if it is damaged, and has to be built again."""
    feedback = packages.feedback
    try:
        # What is there is tried first, since pip in a damaged environment fails obscurely.
        if record.current:
            gpu = _prepare(installation.own_interpreter(), list(record.installed), feedback)
            Record(record.installed, gpu).write(installation.environment())
        elif not installation.own_interpreter().exists():
            return False
        if not record.current or set(parts) - set(record.installed):
            _install(parts, packages)
    except SetupNeededError:
        feedback.pushWarning(tr("The engine is damaged, and will be built again."))
        return False
    return True


def _build(python: Path, parts: list[str], packages: Packages) -> None:
    """An environment cannot be moved, so it is built in place, with the earlier one set aside."""
    environment = installation.environment()
    earlier = environment.with_name("earlier-engine")
    shutil.rmtree(earlier, ignore_errors=True)
    if environment.exists():
        environment.rename(earlier)
    try:
        packages.feedback.setProgressText(tr("Making an environment from {}").format(python))
        packages.make_environment(python)
        if code := start_up_code(python):
            (environment / "Lib/site-packages/sitecustomize.py").write_text(code, encoding="ascii")
        _install(parts, packages)
    except BaseException:
        shutil.rmtree(environment, ignore_errors=True)
        if earlier.exists():
            earlier.rename(environment)
        raise
    shutil.rmtree(earlier, ignore_errors=True)


def _install(parts: list[str], packages: Packages) -> None:
    packages.feedback.setProgressText(tr("Installing the libraries"))
    packages.install(installation.requirements_of(parts))
    gpu = _prepare(installation.own_interpreter(), parts, packages.feedback)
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
