"""The ready-made Processing models in workflows/, as algorithms of our provider."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProcessingModelAlgorithm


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

    def editable_copy(self) -> QgsProcessingModelAlgorithm:
        """It has no file, so it is saved among the user's models, which an upgrade leaves alone."""
        copy = QgsProcessingModelAlgorithm()
        copy.loadVariant(self.toVariant())
        return copy
