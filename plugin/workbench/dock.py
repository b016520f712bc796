"""The dock, whose three pages follow the job."""

from __future__ import annotations

from functools import partial

from qgis.core import QgsMapLayer, QgsProject
from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QFrame, QScrollArea, QTabWidget, QWidget

from ..engine_link import installation
from ..layers import layers_in
from ..notices import notices
from ..resources import NAME, tr
from ..widgets import button, column, group, plain_label
from .map_page import MapPage
from .open_survey import OpenSurvey, is_survey
from .review_page import ReviewPage
from .status import Status
from .teach_page import TeachPage

MAP, REVIEW, TEACH = range(3)


class Dock(QgsDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(NAME, iface.mainWindow())
        self.setObjectName("LithoscopeDock")
        self._iface, self._project = iface, QgsProject.instance()
        self.survey: OpenSurvey | None = None
        self.reviewing: ReviewPage | None = None
        self.teaching: TeachPage | None = None
        self.status = Status()
        self.mapping = MapPage(iface, self.status)
        self.set_up = button(tr("Set up…"), partial(notices.extra_wanted.emit, ""), "setup")
        reason = plain_label(tr("Lithoscope needs to download its engine, once."))
        self._welcome = group(tr("Before the first survey"), reason, self.set_up)
        self.tabs = QTabWidget()
        self._sheets = [QScrollArea(widgetResizable=True) for _ in range(3)]
        for sheet, title in zip(
            self._sheets, (tr("1  Map"), tr("2  Review"), tr("3  Teach, hand in"))
        ):
            sheet.setFrameShape(QFrame.Shape.NoFrame)
            sheet.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.tabs.addTab(sheet, title)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._sheets[MAP].setWidget(self.mapping)
        body = QWidget(minimumWidth=self.fontMetrics().horizontalAdvance("n" * 50))
        body.setLayout(column(self._welcome, self.tabs, self.status))
        body.layout().setContentsMargins(2, 2, 2, 2)
        self.setWidget(body)

        self.tabs.currentChanged.connect(self._page_changed)
        self.mapping.survey_chosen.connect(self._find_survey)
        self.mapping.mapped.connect(self._turn_to_review)
        self._project.layersAdded.connect(self._layers_added)
        self._project.layerWillBeRemoved[str].connect(self._layer_leaving)
        notices.setup_finished.connect(self._engine_changed)
        self._engine_changed()
        self._use(None)
        self._layers_added(list(self._project.mapLayers().values()))

    def shut(self) -> None:
        self.status.cancel_job()
        self.mapping.previewer.show(None)
        self._use(None)

    def _engine_changed(self) -> None:
        ready = installation.is_ready()
        self._welcome.setVisible(not ready)
        self.tabs.setEnabled(ready)
        self.mapping.image_changed()

    def _layers_added(self, layers: list[QgsMapLayer]) -> None:
        """The dock turns to a survey that is opened, unless a job is working on another."""
        surveys = [layer for layer in layers if is_survey(layer)]
        if surveys and self.status.job is None:
            survey = OpenSurvey.of(surveys[-1], self._iface.mapCanvas())
            survey.when_described(self, partial(self._take_up, survey))

    def _take_up(self, survey: OpenSurvey) -> None:
        self.mapping.take_up(survey)
        self._use(survey)

    def _find_survey(self) -> None:
        path = self.mapping.survey_path
        if not (self.survey and self.survey.path == path):
            self._use(None)
            for layer in filter(is_survey, layers_in(self._project, path) if path else ()):
                survey = OpenSurvey.of(layer, self._iface.mapCanvas())
                survey.when_described(self, partial(self._use, survey))
                break

    def _layer_leaving(self, layer_id: str) -> None:
        if self.survey and self.survey.layer.id() == layer_id:
            self._use(None)

    def _use(self, survey: OpenSurvey | None) -> None:
        if survey is not None and survey is self.survey:
            return
        if self.reviewing is not None and self.teaching is not None:
            self.reviewing.drawing.put_down()
            self.reviewing.why.hide()
            # Now, since the layer may be gone before a deferred deletion.
            for page in (self.reviewing, self.teaching):
                sip.delete(page)
        self.survey, self.reviewing, self.teaching = survey, None, None
        self.mapping.set_survey(survey)
        if survey is None:
            self.tabs.setCurrentIndex(MAP)
        else:
            self.reviewing = ReviewPage(self._iface, survey, self.status)
            self.teaching = TeachPage(survey, self.mapping, self.status)
            self._sheets[REVIEW].setWidget(self.reviewing)
            self._sheets[TEACH].setWidget(self.teaching)
        for tab in (REVIEW, TEACH):
            self.tabs.setTabEnabled(tab, survey is not None)
        if survey is not None:
            self._turn_to_review()

    def _turn_to_review(self) -> None:
        if self.reviewing is not None:
            self.tabs.setCurrentIndex(REVIEW)
            self._page_changed()

    def _page_changed(self) -> None:
        if self.reviewing is None:
            return
        if self.tabs.currentIndex() == REVIEW and self.isVisible():
            self.reviewing.take_keys()
        else:
            self.reviewing.drawing.put_down()
