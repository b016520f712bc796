"""Single keys for the review, taken from the map before QGIS's own shortcuts see them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.gui import QgsMapCanvas, QgsMapTool
from qgis.PyQt.QtCore import QEvent, QObject, Qt
from qgis.PyQt.QtGui import QKeySequence
from qgis.PyQt.QtWidgets import QWidget

from ..widgets import reporting

HELD = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)
# A key that is held down must not sign off a hundred defects.
REPEATING = ("Left", "Right", "[", "]")


class Keys(QObject):
    """`actions` are by key name. They work while `page` shows, but not in QGIS's editing tools."""

    def __init__(
        self, page: QWidget, canvas: QgsMapCanvas, actions: dict[str, Callable[[], Any]]
    ) -> None:
        super().__init__(page)
        self._page, self._canvas, self._actions = page, canvas, actions
        canvas.installEventFilter(self)
        page.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() not in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress):
            return False
        tool = self._canvas.mapTool()
        digitizing = tool is not None and tool.flags() & QgsMapTool.Flag.EditTool
        name = QKeySequence(event.key()).toString()
        listening = self._page.isVisible() and self._page.isEnabled() and not digitizing
        if not listening or name not in self._actions or event.modifiers() & HELD:
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress and (name in REPEATING or not event.isAutoRepeat()):
            with reporting():
                self._actions[name]()
        return True
