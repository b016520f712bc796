"""The third page: learn from the review and map again, or go on to the other tools."""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsFillSymbol,
    QgsProcessingUtils,
    QgsProject,
    QgsRendererCategory,
)
from qgis.PyQt.QtWidgets import QWidget

from ...processing.descriptions import read_tools
from ..engine_link import installation
from ..engine_link.errors import EngineError
from ..layers import save_edits
from ..notices import notices
from ..resources import tr
from ..widgets import button, column, group, plain_label
from .ledger import ACCEPTED, MANUAL, REJECTED
from .map_page import MapPage
from .open_survey import OpenSurvey
from .requests import ask, ask_now, from_hex
from .scratch_layers import polygon_layer, show_as
from .status import Status

EXTRA = "train"


class TeachPage(QWidget):
    """For one survey."""

    def __init__(self, survey: OpenSurvey, mapping: MapPage, status: Status) -> None:
        super().__init__()
        self._survey, self._mapping, self._status = survey, mapping, status
        # Further parameters of the algorithm `teach`.
        self.settings: dict[str, Any] = {}
        self.examples = plain_label()
        self.needs = plain_label(tr("It needs {}.").format(installation.describe_extra(EXTRA)))
        self.learn = button("", self._learn, "teach")
        self.learn.setMinimumHeight(34)
        self.outcome = plain_label()
        self.later = {
            name: button(f"{tr(label)}…", partial(self._open, name))
            for name, label in _later_steps().items()
        }
        teaching = group(
            tr("Teach it this site"), self.examples, self.needs, self.learn, self.outcome
        )
        page = column(teaching, group(tr("Hand it in"), *self.later.values()))
        page.addStretch()
        self.setLayout(page)
        status.busy_changed.connect(self.refresh)
        notices.setup_finished.connect(self.refresh)

    def showEvent(self, event: Any) -> None:
        self.refresh()

    def refresh(self) -> None:
        counts, ready = self._survey.ledger.statuses, installation.is_ready(EXTRA)
        text = tr(
            "The model learns from the {} defects that you accepted, the {} that you drew and the "
            "{} that you rejected, and then maps again. Your review is kept. It takes two minutes."
        )
        self.examples.setText(text.format(*(counts[one] for one in (ACCEPTED, MANUAL, REJECTED))))
        if detects := self._mapping.model.detects:
            self.examples.setText(tr("A detector learns in Processing, through Train a model."))
        self.learn.setVisible(not detects)
        self.needs.setVisible(not ready and not detects)
        self.outcome.setVisible(bool(self.outcome.text()))
        self.learn.setText(tr("Learn from my corrections") if ready else tr("Download and add it"))
        self.learn.setEnabled(self._status.job is None)

    def _learn(self) -> None:
        survey = self._survey
        if not installation.is_ready(EXTRA):
            notices.extra_wanted.emit(EXTRA)
            return
        if not any(survey.ledger.statuses[one] for one in (ACCEPTED, MANUAL, REJECTED)):
            raise EngineError(tr("There is nothing to learn from yet. Review some defects first."))
        names = (f"{survey.path.stem}_model_{number}" for number in itertools.count(1))
        pack = next(one for one in map(survey.path.with_name, names) if not one.exists())
        parameters = {
            "INPUT": str(survey.path),
            "MODEL": self._mapping.model.path,
            "OUTPUT": str(pack),
            **self.settings,
        }
        self.outcome.clear()
        title = tr("Learning. You can go on reviewing.")
        self._status.run(self, title, "teach", parameters, self._taught)

    def _taught(self, outputs: dict[str, Any]) -> None:
        survey = self._survey
        # The last line is the pack's path, which the first page shows.
        self.outcome.setText(self._status.summary.rpartition("\n")[0])
        self._mapping.model.choose(outputs["OUTPUT"])
        before = QgsProcessingUtils.generateTempFilename("before.gpkg")
        save_edits(QgsProject.instance(), survey.path)
        ask_now("copy_survey", survey=str(survey.path), copy=before)
        self._mapping.start_mapping(self, partial(self._mapped, before))

    def _mapped(self, before: str, outputs: dict[str, Any]) -> None:
        ask(self, "changes", self._show_changes, before=before, after=outputs["OUTPUT"])

    def _show_changes(self, changes: dict[str, list[tuple[str, str]]]) -> None:
        rows = [(from_hex(shape), (how, key)) for how in changes for key, shape in changes[how]]
        layer = polygon_layer(tr("What changed"), self._survey.layer, ("change", "class"), rows)
        looks = (("new", tr("New"), "#ffe119", "solid"), ("gone", tr("Gone"), "#f032e6", "dot"))
        categories = [
            QgsRendererCategory(how, _outline(colour, pen), label)
            for how, label, colour, pen in looks
        ]
        layer.setRenderer(QgsCategorizedSymbolRenderer("change", categories))
        show_as("changes", layer)
        text = tr("Mapped again: {} new, in yellow, and {} gone, in dotted magenta.")
        self._status.say(text.format(len(changes["new"]), len(changes["gone"])))

    def _open(self, name: str) -> None:
        from qgis import processing

        survey, key = self._survey, "AFTER" if name == "compare" else "INPUT"
        given = {key: survey.layer.id()}
        if name == "units" and survey.image:
            given = {key: survey.image.path}
        dialog = processing.createAlgorithmDialog(f"lithoscope:{name}", given)
        dialog.show()
        dialog.exec()


def _later_steps() -> dict[str, str]:
    """Each algorithm's label, in the order of the job."""
    labels = {tool.name: tool.label for tool in read_tools()} | {"layout": "Lay out a print"}
    names = "units quantify compare report layout export_ifc export_dxf export_archive"
    return {name: labels[name] for name in names.split()}


def _outline(colour: str, pen: str) -> QgsFillSymbol:
    look = {"style": "no", "outline_color": colour, "outline_style": pen, "outline_width": "0.6"}
    return QgsFillSymbol.createSimple(look)
