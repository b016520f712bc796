"""The walk through a survey's defects, and the verdicts on them."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from typing import Any

from qgis.core import Qgis, QgsFeature, QgsGeometry, QgsProject, QgsRectangle
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ..engine_link.errors import EngineError
from ..notices import notices
from ..resources import tr
from . import edits
from .ledger import ACCEPTED, MANUAL, PREDICTED, REJECTED, Row, plain
from .open_survey import OpenSurvey
from .sketches import Sketch

ORDERS: dict[str, Callable[[Row], float]] = {
    "doubt": lambda row: 2 if row.confidence is None else row.confidence,
    "size": lambda row: -(row.area_px or 0),
}
GRADES = [None, "I", "II", "III"]
# A defect is shown with this much wall around it, and never closer than this many pixels.
CONTEXT = 1.5
CLOSEST_PX = 320


class Review(QObject):
    """A verdict goes to the selected defects, or else to the `current` one."""

    changed = pyqtSignal()
    moved = pyqtSignal()

    def __init__(self, parent: QObject, survey: OpenSurvey, canvas: QgsMapCanvas) -> None:
        super().__init__(parent)
        self.survey, self._canvas = survey, canvas
        self._layer, self._ledger = survey.layer, survey.ledger
        self.current: int | None = None
        self._current_name: str | None = None
        self._order, self._only = "doubt", ""
        self._queue: list[int] = []
        self._place: dict[int, int] = {}
        self._undone: list[int] = []
        self._frame = Sketch(canvas, self, Qgis.GeometryType.Polygon)
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._settle)
        self._ledger.row_changed.connect(self._row_changed)
        self._ledger.reloaded.connect(self._sort)
        self._layer.selectionChanged.connect(self.changed)
        survey.described.connect(self.changed)
        self._sort()

    @property
    def feature(self) -> QgsFeature | None:
        return None if self.current is None else self._layer.getFeature(self.current)

    def arrange(self, order: str, only_class: str) -> None:
        self._order, self._only = order, only_class
        self._sort()

    def step(self, direction: int) -> None:
        if self.current not in self._place and self._next_predicted() is not None:
            self.advance()
        elif self._queue:
            at = self._place.get(self.current or 0, -1 if direction > 0 else 0) + direction
            self.go_to(self._queue[at % len(self._queue)])

    def advance(self) -> None:
        """To the next defect that has no verdict yet."""
        following = self._next_predicted()
        self.go_to(following)
        if following is None:
            notices.news.emit(tr("Nothing is left to review here. Save, then teach or go on."))

    def go_to(self, fid: int | None, zoom: bool = True) -> None:
        self.current = fid
        self._current_name = None if fid is None else self._ledger.rows[fid].id
        self._layer.removeSelection()
        if (box := self._draw_frame()) is not None and zoom:
            image = self.survey.image
            closest = CLOSEST_PX * image.pixel_units if image else 0
            box.scale(CONTEXT)
            box.grow(max(0, closest - max(box.width(), box.height())) / 2)
            self._canvas.setExtent(
                self._canvas.mapSettings().layerToMapCoordinates(self._layer, box)
            )
            self._canvas.refresh()
        self.moved.emit()
        self.changed.emit()

    def judge(self, status: str) -> None:
        walking = not self._layer.selectedFeatureCount()
        self._set_status(self._targets(), status)
        if walking:
            self.advance()
        else:
            self._layer.removeSelection()

    def predictions(self, status: str, confidence: float) -> list[int]:
        """Those to accept at or above a confidence, or to reject below it."""
        rows = self._ledger.rows
        return [
            fid
            for fid in self._queue
            if rows[fid].status == PREDICTED
            and ((rows[fid].confidence or 0) >= confidence) == (status == ACCEPTED)
        ]

    def judge_by_confidence(self, status: str, confidence: float) -> None:
        chosen = self.predictions(status, confidence)
        self._set_status(chosen, status)
        done = tr("Accepted {}.") if status == ACCEPTED else tr("Rejected {}.")
        notices.news.emit(done.format(len(chosen)))

    def set_class(self, key: str) -> None:
        edits.set_field(self.survey, self._targets(), "class", key, tr("Change class"))

    def cycle_grade(self) -> None:
        grade = self.first_value("grade")
        following = GRADES[(GRADES.index(grade) + 1) % len(GRADES)] if grade in GRADES else None
        edits.set_field(self.survey, self._targets(), "grade", following, tr("Change grade"))

    def set_note(self, note: str) -> None:
        edits.set_field(self.survey, self._targets(), "note", note or None, tr("Write a note"))

    def first_value(self, name: str) -> Any:
        return plain(self._layer.getFeature(self._targets()[0])[name])

    def merge(self) -> None:
        self.go_to(edits.merge(self.survey, self._layer.selectedFeatureIds()), zoom=False)

    def toggle_overlay(self) -> None:
        tree = QgsProject.instance().layerTreeRoot()
        shown = tree.findLayer(self._layer).itemVisibilityChecked()
        for node in filter(None, map(tree.findLayer, self.survey.layers)):
            node.setItemVisibilityChecked(not shown)

    def _targets(self) -> list[int]:
        targets = self._layer.selectedFeatureIds() or [self.current] * (self.current is not None)
        if not targets:
            raise EngineError(tr("Go to a defect first, with Next or Pick."))
        return targets

    def _set_status(self, fids: list[int], status: str) -> None:
        """What was drawn by hand needs no accepting."""
        as_it_is = (status, MANUAL) if status == ACCEPTED else (status,)
        if fids := [fid for fid in fids if self._ledger.rows[fid].status not in as_it_is]:
            title = tr("Reject") if status == REJECTED else tr("Accept")
            edits.set_field(self.survey, fids, "status", status, title)

    def _next_predicted(self) -> int | None:
        start, rows = self._place.get(self.current or 0, -1) + 1, self._ledger.rows
        waiting = chain(self._queue[start:], self._queue[:start])
        return next((fid for fid in waiting if rows[fid].status == PREDICTED), None)

    def _sort(self) -> None:
        rows, rank = self._ledger.rows, ORDERS[self._order]
        wanted = [fid for fid, row in rows.items() if self._only in ("", row.key)]
        self._queue = sorted(wanted, key=lambda fid: (rank(rows[fid]), fid))
        self._place = {fid: at for at, fid in enumerate(self._queue)}
        if self.current not in rows:
            self.current = None
        self._soon.start()

    def _row_changed(self, fid: int, before: Row | None, after: Row | None) -> None:
        if after is None:
            if fid in self._place:
                del self._queue[self._place[fid]]
                self._place = {one: at for at, one in enumerate(self._queue)}
            if fid == self.current:
                self.current = None
        elif before is None:
            self._place[fid] = len(self._queue)
            self._queue.append(fid)
            # Saving gives a new defect another feature id.
            if self._current_name and after.id == self._current_name and self.current is None:
                self.current = fid
        elif after.status == PREDICTED != before.status:
            self._undone.append(fid)
        self._soon.start()

    def _settle(self) -> None:
        """Undoing one verdict leads back to its defect."""
        undone, self._undone = self._undone, []
        if len(undone) == 1 and undone[0] != self.current and undone[0] in self._ledger.rows:
            self.go_to(undone[0])
        else:
            self._draw_frame()
            self.changed.emit()

    def _draw_frame(self) -> QgsRectangle | None:
        feature = self.feature
        if feature is None or not feature.hasGeometry():
            self._frame.hide()
            return None
        box = feature.geometry().boundingBox()
        margin = 8 * self.survey.image.pixel_units if self.survey.image else 0
        self._frame.show(QgsGeometry.fromRect(box.buffered(margin)), self._layer)
        return box
