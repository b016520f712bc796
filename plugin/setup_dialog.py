"""The window that sets up the engine, repairs it and adds extras."""

from __future__ import annotations

from functools import partial

from qgis.gui import QgsFileWidget
from qgis.PyQt.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from .engine_link import installation
from .jobs import Job
from .resources import icon, tr
from .widgets import plain_label, row


class SetupDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Set up Lithoscope"))
        self.setWindowIcon(icon())
        self.setMinimumWidth(560)
        self.job: Job | None = None
        self.status = plain_label()
        self.outcome = plain_label()
        self.progress = QProgressBar()
        self.log = QPlainTextEdit(readOnly=True)
        self.set_up = QPushButton(clicked=lambda: self.start([]))
        self.close_button = QPushButton(clicked=self._close_or_cancel)
        self.folder = QgsFileWidget()
        self.folder.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
        self.folder.lineEdit().setPlaceholderText(
            tr("With no network: a folder of wheels and weights")
        )
        self.extras = {extra: self._offer(extra) for extra in installation.EXTRAS}
        buttons = QHBoxLayout()
        buttons.addStretch()
        buttons.addWidget(self.set_up)
        buttons.addWidget(self.close_button)
        column = QVBoxLayout(self)
        column.setSpacing(10)
        choices = (*self.extras.values(), self.folder)
        for widget in (self.status, *choices, self.outcome, self.progress, self.log):
            column.addWidget(widget)
        column.addLayout(buttons)
        self.outcome.hide()
        self.log.hide()
        self.refresh()

    def refresh(self) -> None:
        idle, ready = self.job is None, installation.is_ready()
        self.status.setText(self._describe())
        self.progress.setVisible(not idle)
        self.set_up.setText(tr("Check and repair") if ready else tr("Set up"))
        self.set_up.setEnabled(idle)
        self.folder.setEnabled(idle)
        self.close_button.setText(tr("Close") if idle else tr("Cancel"))
        (self.close_button if ready else self.set_up).setDefault(True)
        for extra, offer in self.extras.items():
            offer.setVisible(ready and not installation.is_ready(extra))
            offer.setEnabled(idle)
            text = installation.describe_extra(extra)
            offer.findChild(QLabel).setText(text[0].upper() + text[1:])
        # Qt does not make room for labels that wrap.
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))

    def start(self, extras: list[str]) -> None:
        if self.job:
            return
        job = self.job = Job("setup", {"EXTRAS": extras, "FOLDER": self.folder.filePath() or None})
        job.transcript.progressChanged.connect(self._advance)
        job.transcript.headline.connect(self.outcome.setText)
        job.transcript.line.connect(self.log.appendPlainText)
        job.succeeded.connect(lambda _: self._finish("\n".join(job.transcript.warnings)))
        job.failed.connect(self._finish)
        self.progress.setValue(0)
        self.log.clear()
        self.log.show()
        self.outcome.clear()
        self.outcome.show()
        self.refresh()
        job.start()

    def _offer(self, extra: str) -> QWidget:
        add = QPushButton(tr("Add"), autoDefault=False, clicked=partial(self._add, extra))
        offer, line = QWidget(), row(plain_label(), add)
        line.setStretch(0, 1)
        line.setContentsMargins(0, 0, 0, 0)
        offer.setLayout(line)
        return offer

    def _add(self, extra: str, _checked: bool = False) -> None:
        self.start([extra])

    def _advance(self, percent: float) -> None:
        self.progress.setValue(round(percent))

    def _finish(self, message: str) -> None:
        self.job = None
        self.outcome.setText(message)
        self.outcome.setVisible(bool(message))
        self.refresh()

    def _close_or_cancel(self) -> None:
        if self.job:
            self.job.cancel()
        else:
            self.accept()

    def _describe(self) -> str:
        if named := installation.named_interpreter():
            return tr("The engine runs in {}, which LITHOSCOPE_PYTHON names.").format(named)
        if installation.is_outdated():
            return tr("This version needs newer libraries. Setting up adds only what has changed.")
        record = installation.read_record()
        if not record or not installation.is_ready():
            return tr(
                "Lithoscope does its work in an engine of its own. Setting it up downloads about "
                "300 MB, once, and takes a few minutes.\n\nNothing is installed into QGIS's "
                "Python, and your images never leave this computer."
            )
        ready = tr("The engine is ready.")
        if record.gpu and not installation.is_ready("train"):
            return ready + " " + tr("This computer has a GPU, which PyTorch can use to map faster.")
        return ready
