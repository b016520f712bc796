"""The `lithoscope` provider."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..plugin.resources import NAME, icon
from .algorithm import ToolAlgorithm
from .descriptions import read_tools
from .layout_algorithm import LayoutAlgorithm
from .setup_algorithm import SetupAlgorithm


class LithoscopeProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "lithoscope"

    def name(self) -> str:
        return NAME

    def icon(self) -> QIcon:
        return icon()

    def loadAlgorithms(self) -> None:
        self.addAlgorithm(SetupAlgorithm())
        self.addAlgorithm(LayoutAlgorithm())
        for tool in read_tools():
            self.addAlgorithm(ToolAlgorithm(tool))

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg"]

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif"]

    def supportedOutputPointCloudLayerExtensions(self) -> list[str]:
        return ["laz", "las"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False
