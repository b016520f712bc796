"""Saves what set-up would download, for a computer that has no network."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterFolderDestination,
)

from ..plugin.engine_link.errors import for_processing
from ..plugin.engine_link.offline import save_folder
from ..plugin.resources import tr
from .listed_algorithm import ListedAlgorithm
from .setup_algorithm import chosen_extras, extras_parameter


class OfflineAlgorithm(ListedAlgorithm):
    key = "save_setup"
    label = "Save set-up for a computer with no network"
    heading = "Set-up"
    icon_name = "setup"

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
