"""A survey whose damage layer is in the project."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ..engine_link import installation
from ..engine_link.errors import EngineError
from ..layers import file_of, layers_in, table_of
from ..notices import notices
from ..resources import tr
from .ledger import Ledger
from .live_measures import LiveMeasures
from .requests import ask
from .unsaved_lines import UnsavedLines


@dataclass(frozen=True)
class ImageFacts:
    """See lithoscope.workbench.surveys for this and the next."""

    path: str
    width: int
    height: int
    pixel_units: float
    pixel_size_mm: float | None


@dataclass(frozen=True)
class ClassFacts:
    key: str
    term: str
    colour: str
    linear: bool
    boxed: bool
    seen_px: float


def is_survey(layer: QgsMapLayer) -> bool:
    return (
        isinstance(layer, QgsVectorLayer)
        and layer.fields().indexOf("shape_digest") >= 0
        and file_of(layer) is not None
        and table_of(layer) == "damage"
    )


class OpenSurvey(QObject):
    """Lives as long as its layer. `image` and `classes` are empty until it has been `described`."""

    described = pyqtSignal()

    def __init__(self, layer: QgsVectorLayer, canvas: QgsMapCanvas) -> None:
        super().__init__(layer)
        self.layer = layer
        self.path = file_of(layer) or Path()
        self.image: ImageFacts | None = None
        self.model: str | None = None
        self.classes: dict[str, ClassFacts] = {}
        self.ledger = Ledger(layer, self)
        self.lines = UnsavedLines(self, canvas)
        self._measures = LiveMeasures(self)
        self._reshaped = False
        self._waiting: list[tuple[QObject, Callable[[], None]]] = []
        layer.beforeCommitChanges.connect(self._note_reshaping)
        layer.afterCommitChanges.connect(self._saved)
        notices.rewritten.connect(self._rewritten)
        notices.setup_finished.connect(self.describe)
        self.describe()

    @classmethod
    def of(cls, layer: QgsVectorLayer, canvas: QgsMapCanvas) -> OpenSurvey:
        return layer.findChild(cls) or cls(layer, canvas)

    @property
    def layers(self) -> list[QgsMapLayer]:
        return layers_in(QgsProject.instance(), self.path)

    @property
    def keys_in_use(self) -> list[str]:
        """The classes that were looked for or that some defect has."""
        totals = self.ledger.totals
        listed = [key for key, one in self.classes.items() if one.seen_px or totals[key].count]
        return list(dict.fromkeys([*listed, *(key for key in totals if key and totals[key].count)]))

    def term(self, key: str | None) -> str:
        return tr(self.classes[key].term) if key in self.classes else key or tr("No class")

    def describe(self, *new_classes: str) -> None:
        if installation.is_ready():
            keys = [*self.classes, *self.keys_in_use, *new_classes]
            ask(self, "describe_survey", self._take_facts, survey=str(self.path), classes=keys)

    def when_described(self, asker: QObject, then: Callable[[], None]) -> None:
        if self.image:
            then()
        else:
            self._waiting.append((asker, then))

    @contextmanager
    def editing(self, title: str) -> Iterator[QgsVectorLayer]:
        """One step on QGIS's undo stack."""
        if not self.layer.isEditable() and not self.layer.startEditing():
            raise EngineError(
                tr("The survey is being mapped, or is read-only. It cannot be edited just now.")
            )
        self.layer.beginEditCommand(title)
        try:
            yield self.layer
        except BaseException:
            self.layer.destroyEditCommand()
            raise
        self.layer.endEditCommand()
        self.layer.triggerRepaint()

    def _take_facts(self, facts: dict[str, Any]) -> None:
        self.image = ImageFacts(**facts["image"])
        self.classes = {one["key"]: ClassFacts(**one) for one in facts["classes"]}
        self.model = facts["model"]
        self.described.emit()
        while self._waiting:
            asker, then = self._waiting.pop(0)
            if not sip.isdeleted(asker):
                then()

    def _note_reshaping(self) -> None:
        edits = self.layer.editBuffer()
        columns = set(map(self.layer.fields().indexOf, ("class", "drawn_as")))
        self._reshaped = bool(edits.addedFeatures() or edits.changedGeometries()) or any(
            columns & set(values) for values in edits.changedAttributeValues().values()
        )

    def _saved(self) -> None:
        # QGIS is still inside its commit.
        QTimer.singleShot(0, self._store_measures if self._reshaped else self.lines.reload)

    def _store_measures(self) -> None:
        where: dict[str, Any] = {"survey": str(self.path), "classes": self.keys_in_use}
        ask(self, "store_measures", lambda _: self._reload(), **where)

    def _reload(self) -> None:
        self.layer.reload()
        self.ledger.reload()
        self.lines.reload()

    def _rewritten(self, layer_id: str) -> None:
        if layer_id == self.layer.id():
            self._reload()
            self.describe()
