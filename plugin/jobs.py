"""Runs an algorithm as a background task, for the plugin's own windows."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsTask,
)
from qgis.PyQt.QtCore import QObject, pyqtSignal

from .resources import tr


class Transcript(QgsProcessingFeedback):
    """Passes on what an algorithm says, and remembers what went wrong."""

    headline = pyqtSignal(str)
    line = pyqtSignal(str)

    def __init__(self) -> None:
        super().__init__(False)
        # The last thing that a tool says is its summary.
        self.summary = ""
        self.warnings: list[str] = []
        self.errors: list[str] = []

    def setProgressText(self, text: str) -> None:
        self.headline.emit(text)

    def pushConsoleInfo(self, text: str) -> None:
        self.line.emit(text)

    def pushInfo(self, text: str) -> None:
        self.summary = text
        self.line.emit(text)

    def pushWarning(self, text: str) -> None:
        self.warnings.append(text)
        self.line.emit(text)

    def reportError(self, text: str, fatalError: bool = False) -> None:
        self.errors.append(text)
        self.line.emit(text)


class Job(QObject):
    """Connect to it, then start it. It ends with exactly one of its two signals."""

    succeeded = pyqtSignal(object)
    failed = pyqtSignal(str)

    def __init__(self, tool: str, parameters: dict[str, Any], hidden: bool = False) -> None:
        """A `hidden` job stays out of the task bar, and QGIS does not announce its end."""
        super().__init__()
        self._flags = (
            QgsTask.Flag.CanCancel | QgsTask.Flag.Hidden if hidden else QgsTask.Flag.CanCancel
        )
        self.transcript = Transcript()
        self._algorithm = QgsApplication.processingRegistry().algorithmById(f"lithoscope:{tool}")
        self._parameters = parameters
        self._context = QgsProcessingContext()
        self._context.setProject(QgsProject.instance())

    def start(self) -> None:
        _running.add(self)
        task = QgsProcessingAlgRunnerTask(
            self._algorithm, self._parameters, self._context, self.transcript, self._flags
        )
        if task.isCanceled():
            self._finish(False, {})
        else:
            task.executed.connect(self._finish)
            QgsApplication.taskManager().addTask(task)

    def cancel(self) -> None:
        self.transcript.cancel()

    def _finish(self, success: bool, outputs: dict[str, Any]) -> None:
        _running.discard(self)
        if success:
            self.succeeded.emit(outputs)
        elif self.transcript.isCanceled():
            self.failed.emit(tr("Cancelled."))
        else:
            self.failed.emit("\n".join(self.transcript.errors))


# A task does not own its context and feedback, so they must outlive the window that started it.
_running: set[Job] = set()
