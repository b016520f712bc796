"""Shows where the model looked when it found the defect in hand."""

from __future__ import annotations

from functools import partial
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProject,
    QgsRasterLayer,
)
from qgis.PyQt.QtCore import QObject

from ..engine_link import installation
from ..engine_link.errors import EngineError
from ..layers import show_above_images
from ..notices import notices
from ..resources import tr
from .review import Review
from .scratch_layers import take_role, withdraw
from .status import Status

EXTRA = "train"
ROLE = "heat"
HOW_TO_READ = "The brighter a place, the more it made the model say so. W hides the colours."


class Why(QObject):
    """The heat map stays until the review moves on, or it is asked for again."""

    def __init__(self, parent: QObject, review: Review, status: Status) -> None:
        super().__init__(parent)
        self._review, self._status = review, status
        self._shown = False
        review.moved.connect(self.hide)

    def toggle(self) -> None:
        if self._shown:
            self.hide()
        elif not installation.is_ready(EXTRA):
            notices.setup_needed.emit("", EXTRA)
            raise EngineError(tr("Why? needs PyTorch. The bar above the map offers to add it."))
        else:
            self._explain()

    def hide(self) -> None:
        if self._shown:
            self._shown = False
            withdraw(ROLE)
            if self._status.message.text() == tr(HOW_TO_READ):
                self._status.say("")

    def _explain(self) -> None:
        survey, feature = self._review.survey, self._review.feature
        if feature is None or survey.image is None:
            raise EngineError(tr("Go to a defect first, with Next or Pick."))
        if not feature["run_id"]:
            raise EngineError(tr("This one was drawn by hand, so the model has no reason to give."))
        parameters = {
            "INPUT": survey.image.path,
            "MODEL": survey.model,
            "SURVEY": str(survey.path),
            "DEFECT": feature["id"],
            "OUTPUT": QgsProcessing.TEMPORARY_OUTPUT,
        }
        title = tr("Asking the model. You can go on using QGIS.")
        self._status.run(self, title, "explain", parameters, partial(self._show, feature["id"]))

    def _show(self, defect: str, outputs: dict[str, Any]) -> None:
        feature = self._review.feature
        if feature is None or feature["id"] != defect:
            return
        options = QgsRasterLayer.LayerOptions()
        options.skipCrsValidation = True
        layer = QgsRasterLayer(outputs["OUTPUT"], tr("Why"), "gdal", options)
        take_role(ROLE, layer)
        show_above_images(QgsProject.instance(), layer)
        self._shown = True
        if not self._status.message.text():
            self._status.say(tr(HOW_TO_READ))
