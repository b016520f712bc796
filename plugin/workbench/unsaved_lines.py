"""Centre lines on the map follow edits that have not reached the file yet."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from qgis.core import Qgis, QgsGeometry, QgsProject
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QObject, QTimer

from ..layers import table_of
from .ledger import REJECTED, Row
from .sketches import Sketch

if TYPE_CHECKING:
    from .open_survey import OpenSurvey

# The style of `cracks` reads it: by layer, and then by defect, whether to draw the stored lines.
VARIABLE = "lithoscope_lines"


def _drawn_as_stored(row: Row | None) -> bool:
    return bool(row and row.shape_digest and row.status != REJECTED)


class UnsavedLines(QObject):
    def __init__(self, survey: OpenSurvey, canvas: QgsMapCanvas) -> None:
        super().__init__(survey)
        self._survey, self._canvas = survey, canvas
        self.stored_shown: dict[str, bool] = {}
        self._reshaped: set[int] = set()
        # By a defect's id, area and length, so that an undo finds the earlier lines again.
        self._lines: dict[tuple[Any, ...], QgsGeometry] = {}
        self.sketch = Sketch(canvas, self, Qgis.GeometryType.Line, "#000000", width=1)
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._draw)
        survey.ledger.row_changed.connect(self._row_changed)
        canvas.layersChanged.connect(self._draw_fresh)

    def keep(self, name: str, measures: dict[str, Any], lines: QgsGeometry) -> None:
        self._lines[name, measures["area_px"], measures["length_px"]] = lines

    def reload(self) -> None:
        """The file has caught up, but for any edits made since the save."""
        rows, edits = self._survey.ledger.rows, self._survey.layer.editBuffer()
        self.stored_shown.clear()
        self._reshaped.clear()
        for fid in (*edits.changedAttributeValues(), *edits.addedFeatures()) if edits else ():
            self._note(fid, rows.get(fid))
        for layer in self._line_layers():
            layer.reload()
        self._draw()

    def _row_changed(self, fid: int, before: Row | None, after: Row | None) -> None:
        if before and before.id and before.length_px and not after:
            self.stored_shown[before.id] = False
        elif _drawn_as_stored(before) and _drawn_as_stored(after):
            return
        self._note(fid, after)
        self._soon.start()

    def _note(self, fid: int, row: Row | None) -> None:
        if row and row.id and (row.length_px or row.id in self.stored_shown):
            self.stored_shown[row.id] = _drawn_as_stored(row)
        if row and not row.shape_digest:
            self._reshaped.add(fid)
        else:
            self._reshaped.discard(fid)

    def _line_layers(self) -> list[Any]:
        return [layer for layer in self._survey.layers if table_of(layer) == "cracks"]

    def _draw(self) -> None:
        scope = self._canvas.expressionContextScope()
        known = scope.variable(VARIABLE) or {}
        shown = {name: known[name] for name in known if QgsProject.instance().mapLayer(name)}
        for layer in self._line_layers():
            shown[layer.id()] = self.stored_shown
            layer.triggerRepaint()
        scope.setVariable(VARIABLE, shown, isStatic=True)
        self._draw_fresh()

    def _draw_fresh(self) -> None:
        visible = any(layer in self._canvas.layers() for layer in self._line_layers())
        rows = [self._survey.ledger.rows[fid] for fid in self._reshaped] if visible else []
        keys = [(row.id, row.area_px, row.length_px) for row in rows if row.status != REJECTED]
        lines = [self._lines[key] for key in keys if key in self._lines]
        self.sketch.show(QgsGeometry.collectGeometry(lines), self._survey.layer)
