"""The `lithoscope` provider."""

from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..plugin.resources import NAME, icon
from .algorithm import ToolAlgorithm
from .descriptions import read_tools
from .layout_algorithm import LayoutAlgorithm
from .offline_algorithm import OfflineAlgorithm
from .reference_algorithm import ReferenceAlgorithm
from .setup_algorithm import SetupAlgorithm
from .workflow import Workflow, workflow_files


class LithoscopeProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "lithoscope"

    def name(self) -> str:
        return NAME

    def icon(self) -> QIcon:
        return icon()

    def register(self) -> None:
        QgsApplication.processingRegistry().addProvider(self)
        self.refreshAlgorithms()

    def loadAlgorithms(self) -> None:
        # A workflow looks its steps up in the registry, which loads a provider before listing it.
        if QgsApplication.processingRegistry().providerById(self.id()) is None:
            return
        for kind in (SetupAlgorithm, OfflineAlgorithm, LayoutAlgorithm, ReferenceAlgorithm):
            self.addAlgorithm(kind())
        for tool in read_tools():
            self.addAlgorithm(ToolAlgorithm(tool))
        for file in workflow_files():
            self.addAlgorithm(Workflow(file))

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg"]

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif"]

    def supportedOutputPointCloudLayerExtensions(self) -> list[str]:
        return ["laz", "las"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False
