"""The ready-made Processing models in workflows/, as algorithms of our provider."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProcessingModelAlgorithm


def workflow_files() -> list[Path]:
    return sorted(Path(__file__).with_name("workflows").glob("*.model3"))


class Workflow(QgsProcessingModelAlgorithm):
    """Its id comes from its file's name, where a model's would come from its title."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self._file = file
        self.fromFile(str(file))

    def createInstance(self) -> Workflow:
        return Workflow(self._file)

    def name(self) -> str:
        return self._file.stem

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        """QGIS 3.34 lists each output as a layer for no project, and then fails to load it."""
        listed = context.layersToLoadOnCompletion().items()
        context.setLayersToLoadOnCompletion({name: one for name, one in listed if one.project})
        return {}

    def editable_copy(self) -> QgsProcessingModelAlgorithm:
        """It has no file, so it is saved among the user's models, which an upgrade leaves alone."""
        copy = QgsProcessingModelAlgorithm()
        copy.loadVariant(self.toVariant())
        return copy
