"""A survey's attributes in memory, unsaved edits included, so that no step reads the whole file."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from qgis.core import QgsFeatureRequest, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QVariant, pyqtSignal

PREDICTED, ACCEPTED, REJECTED, MANUAL = "predicted", "accepted", "rejected", "manual"
BOX, OUTLINE = "box", "outline"


class Row(NamedTuple):
    """`shape_digest` is None while the file lacks the measures of the present shape."""

    id: str | None
    key: str | None
    status: str | None
    confidence: float | None
    shape_digest: str | None
    area_px: float | None
    area_m2: float | None
    length_px: float | None
    length_m: float | None
    drawn_as: str | None


FIELDS = ["class" if name == "key" else name for name in Row._fields]


@dataclass
class Total:
    """`count` is of all defects. The area and the length are of outlines alone."""

    count: int = 0
    area_px: float = 0
    area_m2: float = 0
    length_px: float = 0
    length_m: float = 0
    box_count: int = 0
    boxed_px: float = 0
    boxed_m2: float = 0


def plain(value: Any) -> Any:
    """With Qt 5, QGIS gives null as a QVariant."""
    return None if isinstance(value, QVariant) else value


class Ledger(QObject):
    """`rows` are by feature id, and `totals` by class, without the rejected."""

    # The feature's id, and its row before and after: None if it was added, or deleted.
    row_changed = pyqtSignal(object, object, object)
    reloaded = pyqtSignal()

    def __init__(self, layer: QgsVectorLayer, parent: QObject) -> None:
        super().__init__(parent)
        self._layer = layer
        self.rows: dict[int, Row] = {}
        self.totals: defaultdict[str | None, Total] = defaultdict(Total)
        self.statuses: Counter[str | None] = Counter()
        self._names: dict[int, str] = {}
        layer.attributeValueChanged.connect(self._value_changed)
        layer.featureAdded.connect(self._added)
        layer.featureDeleted.connect(self._deleted)
        layer.subsetStringChanged.connect(self.reload)
        layer.attributeDeleted.connect(self.reload)
        self.reload()

    def reload(self) -> None:
        self._names = dict(zip(map(self._layer.fields().indexOf, FIELDS), Row._fields))
        self.rows = self._read(QgsFeatureRequest())
        self.totals.clear()
        self.statuses.clear()
        for row in self.rows.values():
            self._count(row, 1)
        self.reloaded.emit()

    def _read(self, request: QgsFeatureRequest) -> dict[int, Row]:
        request.setFlags(QgsFeatureRequest.Flag.NoGeometry)
        request.setSubsetOfAttributes(FIELDS, self._layer.fields())
        columns = [self._layer.fields().indexOf(name) for name in FIELDS]
        return {
            feature.id(): Row(*(plain(feature[at]) if at >= 0 else None for at in columns))
            for feature in self._layer.getFeatures(request)
        }

    def _value_changed(self, fid: int, column: int, value: Any) -> None:
        if column in self._names and fid in self.rows:
            self._put(fid, self.rows[fid]._replace(**{self._names[column]: plain(value)}))

    def _added(self, fid: int) -> None:
        self._put(fid, self._read(QgsFeatureRequest(fid)).get(fid))

    def _deleted(self, fid: int) -> None:
        self._put(fid, None)

    def _put(self, fid: int, row: Row | None) -> None:
        if earlier := self.rows.pop(fid, None):
            self._count(earlier, -1)
        if row:
            self.rows[fid] = row
            self._count(row, 1)
        self.row_changed.emit(fid, earlier, row)

    def _count(self, row: Row, sign: int) -> None:
        self.statuses[row.status] += sign
        if row.status == REJECTED:
            return
        total = self.totals[row.key]
        total.count += sign
        if row.drawn_as == BOX:
            total.box_count += sign
            total.boxed_px += sign * (row.area_px or 0)
            total.boxed_m2 += sign * (row.area_m2 or 0)
        else:
            total.area_px += sign * (row.area_px or 0)
            total.area_m2 += sign * (row.area_m2 or 0)
            total.length_px += sign * (row.length_px or 0)
            total.length_m += sign * (row.length_m or 0)
