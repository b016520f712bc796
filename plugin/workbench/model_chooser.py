"""Which model maps the wall, and so which tool runs it."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QWidget

from ...processing.parameters import model_filter
from ..engine_link import installation
from ..resources import ROOT, tr
from ..widgets import choice, column
from .requests import ask, ask_now

PLANTS = ROOT / "models" / "plants"
OWN = "own"
STARTER_FACTS = {"tool": "segment", "two_stages": True}


class ModelChooser(QWidget):
    changed = pyqtSignal()
    described = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        # See lithoscope.workbench.models. None until the engine has read the model.
        self._facts: dict[str, Any] | None = STARTER_FACTS
        shipped = {"": tr("The starter: damage, as outlines")}
        if (PLANTS / "pack.json").is_file():
            shipped[str(PLANTS)] = tr("Plants, as boxes")
        self.kinds = choice(shipped | {OWN: tr("A model of my own…")})
        self.file = QgsFileWidget()
        self.file.setFilter(model_filter())
        self.file.lineEdit().setPlaceholderText(tr("Its pack.json, or an .onnx file"))
        self.setLayout(column(self.kinds, self.file))
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.file.hide()
        self.kinds.currentIndexChanged.connect(self._changed)
        self.file.fileChanged.connect(self._changed)

    @property
    def path(self) -> str | None:
        """None stands for the starter."""
        chosen = self.kinds.currentData()
        return (self.file.filePath().strip() if chosen == OWN else chosen) or None

    @property
    def detects(self) -> bool:
        """As far as is known yet."""
        return self._facts is not None and self._facts["tool"] == "detect"

    @property
    def has_one_stage(self) -> bool:
        return self._facts is not None and not self._facts["two_stages"]

    def tool(self) -> str:
        """Waits for the engine if it has not answered yet, and raises if this is no model."""
        self._facts = self._facts or ask_now("describe_model", model=self.path)
        return self._facts["tool"]

    def choose(self, path: str | None) -> None:
        shipped = self.kinds.findData(str(Path(path).resolve()) if path else "")
        if shipped < 0:
            self.file.setFilePath(path)
        self.kinds.setCurrentIndex(shipped if shipped >= 0 else self.kinds.findData(OWN))

    def _changed(self) -> None:
        self.file.setVisible(self.kinds.currentData() == OWN)
        path = self.path
        self._facts = None if path else STARTER_FACTS
        # A path that is still being typed is no fault. A run says what is wrong with it.
        if path and Path(path).exists() and installation.is_ready():
            ask(self, "describe_model", partial(self._take_facts, path), lambda _: None, model=path)
        self.changed.emit()
        self.described.emit()

    def _take_facts(self, path: str, facts: dict[str, Any]) -> None:
        if path == self.path:
            self._facts = facts
            self.described.emit()
