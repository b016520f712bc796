"""Opens a ready-made workflow in the Model Designer, from our menu or from the toolbox's."""

from __future__ import annotations

import importlib
from functools import partial
from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QMenu, QWidget

from ..processing.workflow import Workflow, workflow_files
from .resources import tr


def _from_processing(module: str, name: str) -> Any:
    """QGIS's Processing plugin, whose name our own package shares."""
    return getattr(importlib.import_module(f"processing.{module}"), name)


def open_in_designer(name: str, _checked: bool = False) -> None:
    registry = QgsApplication.processingRegistry()
    copy = registry.algorithmById(f"lithoscope:{name}").editable_copy()
    designer = _from_processing("modeler.ModelerDialog", "ModelerDialog").create(copy)
    if users_models := registry.providerById("model"):
        designer.update_model.connect(users_models.refreshAlgorithms)
    designer.show()


class _ToolboxAction:
    """What the toolbox expects of an entry in its context menu."""

    is_separator = False

    def __init__(self) -> None:
        self.name = tr("Edit a Copy in the Model Designer…")
        self._chosen: Any = None

    def setData(self, chosen: Any, _toolbox: Any) -> None:
        self._chosen = chosen

    def icon(self) -> QIcon:
        return QgsApplication.getThemeIcon("/processingModel.svg")

    def isEnabled(self) -> bool:
        return isinstance(self._chosen, Workflow)

    def execute(self) -> None:
        open_in_designer(self._chosen.name())


class WorkflowMenu(QMenu):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(tr("Edit a workflow"), parent)
        for file in workflow_files():
            workflow = QgsApplication.processingRegistry().algorithmById(f"lithoscope:{file.stem}")
            action = self.addAction(workflow.icon(), f"{workflow.displayName()}…")
            action.triggered.connect(partial(open_in_designer, file.stem))
        self._in_toolbox = [_ToolboxAction()]
        self._toolbox = _from_processing("gui.ProviderActions", "ProviderContextMenuActions")
        self._toolbox.registerProviderContextMenuActions(self._in_toolbox)

    def remove(self) -> None:
        self._toolbox.deregisterProviderContextMenuActions(self._in_toolbox)
        self.deleteLater()
