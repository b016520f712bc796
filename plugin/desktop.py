"""The plugin's menu, toolbar button, dock and messages in the QGIS window."""

from __future__ import annotations

from collections.abc import Callable
from html import escape

from qgis.core import Qgis, QgsMapLayer, QgsProject
from qgis.gui import QgisInterface, QgsMessageBarItem
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt
from qgis.PyQt.QtWidgets import QAction, QPushButton

from .engine_link import installation
from .notices import notices
from .references_dock import ReferencesDock, is_statues
from .resources import NAME, icon, tr
from .setup_dialog import SetupDialog
from .workbench.dock import Dock
from .workbench.open_survey import OpenSurvey, is_survey
from .workflow_menu import WorkflowMenu


class Desktop(QObject):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(iface.mainWindow())
        self._iface = iface
        self._offer: QgsMessageBarItem | None = None
        self.dock: Dock | None = None
        self.references: ReferencesDock | None = None
        self.setup_dialog = SetupDialog(iface.mainWindow())
        self._actions = [
            self._action("lithoscope", tr("Survey a wall"), self.open_dock),
            self._action("setup", tr("Set up…"), self.open_setup),
        ]
        self.workflows = WorkflowMenu(iface.mainWindow())
        self._actions.append(self.workflows.menuAction())
        iface.addPluginToMenu(NAME, self.workflows.menuAction())
        iface.addToolBarIcon(self._actions[0])
        notices.setup_needed.connect(self._offer_setup)
        notices.setup_finished.connect(self._withdraw_offer)
        notices.extra_wanted.connect(self._accept_offer)
        QgsProject.instance().layersAdded.connect(self._watch)
        self._watch(list(QgsProject.instance().mapLayers().values()))
        if installation.is_outdated():
            self._offer_setup(tr("This version needs newer libraries in its engine."), "")
        elif not installation.is_ready():
            self._offer_setup(tr("Its engine has to be set up before the first survey."), "")

    def remove(self) -> None:
        if self.dock is not None:
            self.dock.shut()
        for dock in (self.dock, self.references):
            if dock is not None:
                self._iface.removeDockWidget(dock)
                sip.delete(dock)
        for layer in QgsProject.instance().mapLayers().values():
            for survey in layer.findChildren(OpenSurvey):
                sip.delete(survey)
        self._withdraw_offer()
        self._iface.removeToolBarIcon(self._actions[0])
        for action in self._actions:
            self._iface.removePluginMenu(NAME, action)
        self.workflows.remove()
        if self.setup_dialog.job:
            self.setup_dialog.job.cancel()
        self.setup_dialog.deleteLater()
        sip.delete(self)

    def open_dock(self) -> None:
        if self.dock is None:
            self.dock = Dock(self._iface)
            self._iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        self.dock.setUserVisible(True)

    def open_setup(self) -> None:
        self.setup_dialog.refresh()
        self.setup_dialog.show()
        self.setup_dialog.raise_()

    def _action(self, picture: str, text: str, triggered: Callable[[], None]) -> QAction:
        action = QAction(icon(picture), text, self)
        action.triggered.connect(lambda: triggered())
        self._iface.addPluginToMenu(NAME, action)
        return action

    def _watch(self, layers: list[QgsMapLayer]) -> None:
        """Measures follow edits to any survey in the project, with or without the dock."""
        for layer in filter(is_survey, layers):
            layer.editingStarted.connect(self._editing_started)
        for layer in filter(is_statues, layers):
            layer.selectionChanged.connect(self._statue_selected)

    def _statue_selected(self) -> None:
        layer = self.sender()
        if layer.selectedFeatureCount() == 1:
            self.references = self.references or ReferencesDock(self._iface)
            self.references.show_selected(layer)

    def _editing_started(self) -> None:
        OpenSurvey.of(self.sender(), self._iface.mapCanvas())

    def _offer_setup(self, message: str, extra: str) -> None:
        """The button starts the download, so its size is stated beside it."""
        self._withdraw_offer()
        # The extra comes after the engine, which the dialog explains.
        extra = extra if installation.is_ready() else ""
        if extra:
            message = tr("This needs {}.").format(installation.describe_extra(extra))
        button = QPushButton(tr("Download and add it") if extra else tr("Set up…"))
        button.clicked.connect(lambda: self._accept_offer(extra))
        self._offer = QgsMessageBarItem(NAME, escape(message), Qgis.MessageLevel.Info, 0)
        self._offer.layout().addWidget(button)
        self._iface.messageBar().pushItem(self._offer)

    def _accept_offer(self, extra: str) -> None:
        self.open_setup()
        if extra:
            self.setup_dialog.start([extra])

    def _withdraw_offer(self) -> None:
        if self._offer is not None and not sip.isdeleted(self._offer):
            self._iface.messageBar().popWidget(self._offer)
        self._offer = None
