"""Click in a patch to outline it, and go on clicking to correct the outline."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from qgis.core import Qgis, QgsGeometry, QgsPointXY
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent
from qgis.PyQt.QtCore import QObject, Qt, QTimer

from ..notices import notices
from ..resources import tr
from ..widgets import reporting
from .map_tools import Tool, visible_box
from .open_survey import OpenSurvey
from .requests import ask, from_hex
from .sketches import Sketch

# The map must rest this long before its view is studied.
REST_MS = 400
Click = tuple[QgsPointXY, bool]


class OutlineTool(Tool):
    def __init__(
        self,
        canvas: QgsMapCanvas,
        owner: QObject,
        survey: OpenSurvey,
        drawn: Callable[[QgsGeometry], None],
    ) -> None:
        super().__init__(canvas, owner, survey.layer)
        self._survey, self._drawn = survey, drawn
        self._clicks: list[Click] = []
        self._view: list[float] = []
        # Answers to earlier clicks may still be on the way, and count only while this is theirs.
        self._asked: object = None
        self._finishing = False
        self.outline = QgsGeometry()
        self._sketch = Sketch(canvas, self, Qgis.GeometryType.Polygon, fill=50)
        self._pins = {
            inside: Sketch(canvas, self, Qgis.GeometryType.Point, colour, fill=255)
            for inside, colour in ((True, "#0072b2"), (False, "#d55e00"))
        }
        self._rest = QTimer(self, singleShot=True, interval=REST_MS, timeout=self._study_view)
        canvas.extentsChanged.connect(self._rest.start)

    def activate(self) -> None:
        super().activate()
        self._study_view()

    def deactivate(self) -> None:
        """Turning to another tool keeps the outline. It can be undone."""
        self._keep()
        super().deactivate()

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        inside = event.button() == Qt.MouseButton.LeftButton and not shifted
        if self._finishing or not (inside or self._clicks):
            return
        place = self.place(event.pixelPoint())
        west, south, east, north = self._view or (0, 0, 0, 0)
        if not self._clicks or not (west < place.x() < east and south < place.y() < north):
            self._view = self._view_of([one for one, _ in self._clicks])
        self._clicks.append((place, inside))
        self._ask()

    def take_back_click(self) -> None:
        if len(self._clicks) > 1:
            self._clicks.pop()
            self._ask()
        else:
            self.abandon()

    def finish(self) -> None:
        if self._asked:
            self._finishing = True
        else:
            self._keep()

    def abandon(self) -> None:
        self._clicks, self._asked, self._finishing = [], None, False
        self.outline = QgsGeometry()
        self._draw()

    def _keep(self) -> None:
        outline = self.outline
        self.abandon()
        if not outline.isEmpty():
            with reporting():
                self._drawn(outline)

    def _view_of(self, places: list[QgsPointXY]) -> list[float]:
        box = visible_box(self.canvas(), self.layer)
        for place in places:
            box.include(place)
        return [box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum()]

    def _about(self, view: list[float]) -> dict[str, Any]:
        assert self._survey.image
        return {"image": self._survey.image.path, "view": view}

    def _study_view(self) -> None:
        if self.isActive() and not self._clicks:
            notices.news.emit(tr("Studying the view…"))
            ask(self, "study_view", self._invite, **self._about(self._view_of([])))

    def _invite(self, _: None) -> None:
        if self.isActive():
            notices.news.emit(
                tr(
                    "Click inside a patch. Click what is missing, and right-click what is too "
                    "much. Enter keeps the outline."
                )
            )

    def _ask(self) -> None:
        asked = self._asked = object()
        clicks = [(place.x(), place.y(), inside) for place, inside in self._clicks]
        answered, failed = partial(self._answered, asked), partial(self._failed, asked)
        ask(self, "outline", answered, failed, clicks=clicks, **self._about(self._view))
        self._draw()

    def _answered(self, asked: object, shape: str) -> None:
        if asked is self._asked:
            self._asked, self.outline = None, from_hex(shape)
            self._draw()
            if self._finishing:
                self._keep()

    def _failed(self, asked: object, message: str) -> None:
        if asked is self._asked:
            self._asked, self._finishing = None, False
            self._clicks.pop()
            self._draw()
            notices.trouble.emit(message)

    def _draw(self) -> None:
        self._sketch.show(self.outline, self.layer)
        for inside, pins in self._pins.items():
            places = [place for place, side in self._clicks if side == inside]
            pins.show(QgsGeometry.fromMultiPointXY(places), self.layer)
