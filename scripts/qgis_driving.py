"""A user's hands, for scripts and tests that run inside the QGIS window."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from qgis.core import QgsApplication, QgsPointXY
from qgis.PyQt.QtCore import QEvent, QPoint, QPointF, Qt
from qgis.PyQt.QtGui import QKeySequence, QMouseEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QAbstractButton, QApplication
from qgis.utils import iface, plugins

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
Place = tuple[float, float]


def desktop() -> Any:
    return plugins["lithoscope_qgis"].desktop


def wait_until(condition: Callable[[], Any], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Not after {seconds} s: {condition.__code__}")
        QgsApplication.processEvents()
        # QTest.qWait would keep Python's lock from the threads that are being waited for.
        time.sleep(0.005)


def pause(seconds: float) -> None:
    end = time.monotonic() + seconds
    wait_until(lambda: time.monotonic() > end)


def push(button: QAbstractButton) -> None:
    assert button.isVisible() and button.isEnabled(), f"{button.text()} cannot be pressed"
    QTest.mouseClick(button, LEFT)


def press(*keys: str) -> None:
    """The keys go wherever the focus is."""
    for key in keys:
        QTest.keySequence(QApplication.focusWidget() or iface.mainWindow(), QKeySequence(key))


def type_text(text: str) -> None:
    QTest.keyClicks(QApplication.focusWidget(), text)


def on_screen(place: Place) -> QPoint:
    canvas = iface.mapCanvas()
    return canvas.getCoordinateTransform().transform(QgsPointXY(*place)).toQPointF().toPoint()


def click(place: Place, button: Any = LEFT, modifier: Any = PLAIN) -> None:
    """`place` is in the map's coordinates."""
    QTest.mouseClick(iface.mapCanvas().viewport(), button, modifier, on_screen(place))


def drag(*places: Place) -> None:
    viewport = iface.mapCanvas().viewport()
    QTest.mousePress(viewport, LEFT, PLAIN, on_screen(places[0]))
    for place in places[1:]:
        at = QPointF(on_screen(place))
        move = QMouseEvent(QEvent.Type.MouseMove, at, at, Qt.MouseButton.NoButton, LEFT, PLAIN)
        QApplication.sendEvent(viewport, move)
    QTest.mouseRelease(viewport, LEFT, PLAIN, on_screen(places[-1]))
