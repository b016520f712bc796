"""Measures follow a shape as it is edited, by our tools or by QGIS's, within the same undo step."""

from __future__ import annotations

import uuid
from collections import Counter
from typing import TYPE_CHECKING, Any

from qgis.core import QgsFeatureRequest, QgsVectorLayerUndoCommandChangeAttribute
from qgis.PyQt import QtGui, QtWidgets, sip
from qgis.PyQt.QtCore import QObject

from ..engine_link.errors import EngineError
from ..notices import notices
from .ledger import ACCEPTED, BOX, MANUAL, PREDICTED, Row
from .requests import ask_now, from_hex, to_hex

if TYPE_CHECKING:
    from .open_survey import OpenSurvey

# Qt 6 moved it.
QUndoCommand: Any = getattr(QtWidgets, "QUndoCommand", None) or QtGui.QUndoCommand
Changes = dict[int, dict[str, Any]]


class Amendment(QUndoCommand):
    """Further changes, added to a step that is on the undo stack already."""

    def __init__(self, step: Any, changes: list[Any]) -> None:
        super().__init__(step)
        self._changes = changes

    def redo(self) -> None:
        for change in self._changes:
            change.redo()

    def undo(self) -> None:
        for change in reversed(self._changes):
            change.undo()


class LiveMeasures(QObject):
    def __init__(self, survey: OpenSurvey) -> None:
        super().__init__(survey)
        self._survey, self._layer = survey, survey.layer
        self._reshaped: set[int] = set()
        self._reclassed: set[int] = set()
        self._amendments: list[Amendment] = []
        self._layer.geometryChanged.connect(self._note_shape)
        self._layer.featureAdded.connect(self._note_shape)
        self._layer.editCommandEnded.connect(self._follow)
        self._layer.editCommandDestroyed.connect(self._forget)
        survey.ledger.row_changed.connect(self._note_class)

    def _note_shape(self, fid: int) -> None:
        if self._layer.isEditCommandActive():
            self._reshaped.add(fid)

    def _note_class(self, fid: int, before: Row | None, after: Row | None) -> None:
        if not (before and after and self._layer.isEditCommandActive()):
            return
        if (before.key, before.drawn_as) != (after.key, after.drawn_as):
            kind = self._survey.classes.get(after.key or "")
            if not kind or (kind.linear and after.drawn_as != BOX) != (after.length_px is not None):
                self._reclassed.add(fid)

    def _forget(self) -> None:
        self._reshaped, self._reclassed = set(), set()

    def _follow(self) -> None:
        rows = self._survey.ledger.rows
        reshaped, reclassed = self._reshaped, self._reclassed
        self._forget()
        changes: Changes = {
            fid: {"shape_digest": None} for fid in sorted(reshaped | reclassed) if fid in rows
        }
        if not changes:
            return
        # Features that are not saved yet have negative ids.
        uses = Counter(row.id for row in rows.values()) if min(changes) < 0 else Counter()
        for fid, values in changes.items():
            row = rows[fid]
            if not row.id or (fid < 0 and uses[row.id] > 1):
                uses[row.id] -= 1
                values["id"] = str(uuid.uuid4())
            if fid in reshaped and row.status in (None, PREDICTED):
                values["status"] = ACCEPTED if row.status else MANUAL
        try:
            self._measure(changes)
        except EngineError as error:
            # The next save or run measures whatever has no digest.
            notices.trouble.emit(str(error))
        self._apply(changes)

    def _measure(self, changes: Changes) -> None:
        rows = self._survey.ledger.rows
        request = QgsFeatureRequest().setFilterFids(list(changes)).setNoAttributes()
        shapes = {
            one.id(): to_hex(one.geometry())
            for one in self._layer.getFeatures(request)
            if one.hasGeometry()
        }
        asked = [(rows[fid].key or "", rows[fid].drawn_as, shape) for fid, shape in shapes.items()]
        answers = ask_now("measure", survey=str(self._survey.path), defects=asked)
        for fid, answer in zip(shapes, answers):
            changes[fid].update(answer["fields"])
            if answer["lines"]:
                name = changes[fid].get("id") or rows[fid].id or ""
                self._survey.lines.keep(name, answer["fields"], from_hex(answer["lines"]))

    def _apply(self, changes: Changes) -> None:
        layer, stack = self._layer, self._layer.undoStack()
        cells = [
            (fid, column, value)
            for fid, values in changes.items()
            for name, value in values.items()
            if (column := layer.fields().indexOf(name)) >= 0
        ]
        if layer.dataProvider().transaction() or not stack.canUndo():
            # The edits go straight to the file, or into a larger step that is still open.
            for cell in cells:
                layer.changeAttributeValue(*cell)
            return
        request = QgsFeatureRequest().setFilterFids(list(changes))
        earlier = {one.id(): one.attributes() for one in layer.getFeatures(request)}
        edits = layer.editBuffer()
        steps = [
            QgsVectorLayerUndoCommandChangeAttribute(edits, fid, at, value, earlier[fid][at])
            for fid, at, value in cells
        ]
        amendment = Amendment(stack.command(stack.index() - 1), steps)
        # Qt owns it, but calls its Python methods only while Python holds it too.
        self._amendments = [*(one for one in self._amendments if not sip.isdeleted(one)), amendment]
        amendment.redo()
