"""Set-up as an algorithm, for scripts and `qgis_process`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputFile,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFile,
)

from ..plugin.engine_link.errors import for_processing
from ..plugin.engine_link.installation import EXTRAS, describe_extra
from ..plugin.engine_link.setup import set_up
from ..plugin.notices import notices
from ..plugin.resources import tr
from .listed_algorithm import ListedAlgorithm
from .parameters import any_file_filter


def extras_parameter() -> QgsProcessingParameterEnum:
    named = ("EXTRAS", tr("Extras to add"), EXTRAS)
    return QgsProcessingParameterEnum(
        *named, allowMultiple=True, optional=True, usesStaticStrings=True
    )


def chosen_extras(
    algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
) -> list[str]:
    return list(filter(None, algorithm.parameterAsEnumStrings(parameters, "EXTRAS", context)))


class SetupAlgorithm(ListedAlgorithm):
    key = "setup"
    label = "Set up the engine"
    heading = "Set-up"
    icon_name = "setup"

    def shortHelpString(self) -> str:
        purpose = tr(
            "Download the libraries that Lithoscope needs into an environment of its own, in your "
            "QGIS profile. Nothing is installed into QGIS's Python. Run it again to check the "
            "engine, to repair it or to add an extra."
        )
        return "\n".join([purpose, *(f"<b>{one}</b>: {describe_extra(one)}" for one in EXTRAS)])

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        self.addParameter(extras_parameter())
        self.addParameter(
            QgsProcessingParameterFile(
                "FOLDER",
                tr("Folder of wheels and weights, in place of the internet"),
                QgsProcessingParameterFile.Behavior.Folder,
                optional=True,
            )
        )
        self.addParameter(
            QgsProcessingParameterBoolean("REBUILD", tr("Build it again from nothing"), False)
        )
        self.addParameter(
            QgsProcessingParameterFile(
                "PYTHON",
                tr("Python 3.11 or later to build it from"),
                optional=True,
                fileFilter=any_file_filter(),
            )
        )
        self.addOutput(QgsProcessingOutputFile("INTERPRETER", tr("The engine's Python")))

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        folder = self.parameterAsFile(parameters, "FOLDER", context)
        python = self.parameterAsFile(parameters, "PYTHON", context)
        with for_processing():
            interpreter = set_up(
                chosen_extras(self, parameters, context),
                feedback,
                rebuild=self.parameterAsBoolean(parameters, "REBUILD", context),
                python=Path(python).absolute() if python else None,
                folder=Path(folder).absolute() if folder else None,
            )
        notices.setup_finished.emit()
        return {"INTERPRETER": str(interpreter)}
