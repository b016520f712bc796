"""A print layout of a survey, as an algorithm. It needs a project, and not the engine."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
)

from ..plugin.engine_link.errors import for_processing
from ..plugin.print_layout import PAPERS, add_layout, export_pdf
from ..plugin.resources import tr
from .listed_algorithm import ListedAlgorithm


class LayoutAlgorithm(ListedAlgorithm):
    key = "layout"
    label = "Lay out a print"
    heading = "Quantities and reports"

    def flags(self) -> Any:
        return super().flags() | QgsProcessingAlgorithm.Flag.FlagNoThreading

    def shortHelpString(self) -> str:
        return tr(
            "Add a print layout to the project, with the damage plan at a true, round scale, a "
            "legend and a scale bar. With units, it is an atlas with a page for each."
        )

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        polygons = [QgsProcessing.SourceType.TypeVectorPolygon]
        for parameter in (
            QgsProcessingParameterVectorLayer("INPUT", tr("Survey"), polygons),
            QgsProcessingParameterRasterLayer("IMAGE", tr("Orthophoto"), optional=True),
            QgsProcessingParameterVectorLayer("UNITS", tr("Units"), polygons, optional=True),
            QgsProcessingParameterString("TITLE", tr("Title"), tr("Damage plan")),
            QgsProcessingParameterEnum(
                "PAPER", tr("Paper"), PAPERS, defaultValue="A3", usesStaticStrings=True
            ),
            QgsProcessingParameterFileDestination(
                "OUTPUT", tr("PDF"), "PDF (*.pdf)", optional=True, createByDefault=False
            ),
        ):
            self.addParameter(parameter)
        self.addOutput(QgsProcessingOutputString("LAYOUT", tr("The layout's name")))
        self.addOutput(QgsProcessingOutputNumber("SCALE", tr("Scale")))

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        def given(kind: str, key: str) -> Any:
            return getattr(self, f"parameterAs{kind}")(parameters, key, context)

        with for_processing():
            layout, scale = add_layout(
                context.project(),
                given("VectorLayer", "INPUT"),
                given("RasterLayer", "IMAGE"),
                given("VectorLayer", "UNITS"),
                given("String", "TITLE"),
                given("EnumString", "PAPER"),
            )
            if pdf := given("FileOutput", "OUTPUT"):
                export_pdf(layout, pdf)
        feedback.pushInfo(tr("Open {} under Project > Layouts.").format(layout.name()))
        return {"LAYOUT": layout.name(), "SCALE": scale, "OUTPUT": pdf or None}
