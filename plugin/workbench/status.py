"""The foot of the dock: the job under way, and the last thing worth saying."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtWidgets import QProgressBar, QWidget

from ..engine_link.errors import EngineError
from ..jobs import Job
from ..notices import notices
from ..resources import tr
from ..widgets import button, column, plain_label, reporting, row

WARNING_STYLE = "background: #fff3cd; color: #4d3800; padding: 4px; border-radius: 3px"


class Status(QWidget):
    busy_changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.job: Job | None = None
        self.summary = ""
        self.message = plain_label()
        self.progress = QProgressBar()
        self.cancel = button(tr("Cancel"), self.cancel_job)
        self.setLayout(column(row(self.progress, self.cancel), self.message))
        self.layout().setContentsMargins(4, 0, 4, 4)
        notices.news.connect(self.say)
        notices.trouble.connect(self.warn)
        self._set_job(None)

    def say(self, text: str) -> None:
        self.message.setStyleSheet("")
        self.message.setText(text)

    def warn(self, text: str) -> None:
        self.message.setStyleSheet(WARNING_STYLE if text else "")
        self.message.setText(text)

    def run(
        self,
        asker: QObject,
        title: str,
        tool: str,
        parameters: dict[str, Any],
        then: Callable[[Any], None],
    ) -> None:
        """Start an algorithm in the background. `then` gets its outputs, if `asker` is there."""
        if self.job:
            raise EngineError(tr("Wait for the job that is under way, or cancel it."))

        def succeeded(outputs: dict[str, Any]) -> None:
            if not sip.isdeleted(self):
                self._set_job(None)
                self.warn("\n".join(job.transcript.warnings))
                self.summary = job.transcript.summary
            if not sip.isdeleted(asker):
                with reporting():
                    then(outputs)

        job = Job(tool, parameters)
        job.transcript.progressChanged.connect(self._advance)
        job.succeeded.connect(succeeded)
        job.failed.connect(self._failed)
        self._set_job(job)
        self.say(title)
        job.start()

    def cancel_job(self) -> None:
        if self.job:
            self.job.cancel()

    def _advance(self, percent: float) -> None:
        self.progress.setValue(round(percent))

    def _failed(self, message: str) -> None:
        self._set_job(None)
        self.warn(message)

    def _set_job(self, job: Job | None) -> None:
        self.job = job
        self.progress.setValue(0)
        self.progress.setVisible(job is not None)
        self.cancel.setVisible(job is not None)
        self.busy_changed.emit()
