"""Saves what set-up would download, for a computer that has no network."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterFolderDestination,
)
from qgis.PyQt.QtGui import QIcon

from ..plugin.engine_link.errors import for_processing
from ..plugin.engine_link.offline import save_folder
from ..plugin.resources import icon, tr
from .setup_algorithm import chosen_extras, extras_parameter


class OfflineAlgorithm(QgsProcessingAlgorithm):
    def createInstance(self) -> OfflineAlgorithm:
        return OfflineAlgorithm()

    def name(self) -> str:
        return "save_setup"

    def displayName(self) -> str:
        return tr("Save set-up for a computer with no network")

    def group(self) -> str:
        return tr("Set-up")

    def groupId(self) -> str:
        return "set-up"

    def icon(self) -> QIcon:
        return icon("setup")

    def shortHelpString(self) -> str:
        return tr(
            "Save the engine's libraries and pretrained weights in a folder. On a computer with "
            "the same system and the same QGIS, name that folder under Plugins > Lithoscope > "
            "Set up."
        )

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        self.addParameter(extras_parameter())
        self.addParameter(QgsProcessingParameterFolderDestination("OUTPUT", tr("Folder")))

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        folder = Path(self.parameterAsFileOutput(parameters, "OUTPUT", context)).absolute()
        with for_processing():
            save_folder(folder, chosen_extras(self, parameters, context), feedback)
        return {"OUTPUT": str(folder)}
