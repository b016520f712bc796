"""The mouse on the map: picking, drawing and cutting. Places are in the layer's CRS."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import Qgis, QgsGeometry, QgsMapLayer, QgsPointXY, QgsRectangle, QgsVectorLayer
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool
from qgis.PyQt.QtCore import QObject, QPoint, Qt

from ..widgets import reporting
from .scratch_layers import polygon_layer
from .sketches import Sketch

# A press and a release this near, on the screen, are a click.
CLICK_PX = 4
BRUSH_SIZES = (2, 3, 5, 8, 12, 18, 27, 40, 60)


class Tool(QgsMapTool):
    """Escape calls `abandon`, and Enter `finish`."""

    def __init__(self, canvas: QgsMapCanvas, owner: QObject, layer: QgsMapLayer) -> None:
        super().__init__(canvas)
        self.setParent(owner)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.layer = layer

    def place(self, pixel: QPoint) -> QgsPointXY:
        return self.toLayerCoordinates(self.layer, pixel)

    def span(self, pixels: int) -> float:
        """A distance on the screen, in the layer's units."""
        return self.place(QPoint(0, 0)).distance(self.place(QPoint(pixels, 0)))

    def abandon(self) -> None:
        pass

    def finish(self) -> None:
        pass

    def deactivate(self) -> None:
        self.abandon()
        super().deactivate()


class DragTool(Tool):
    """Hands on the shape that a press, a drag and a release have drawn."""

    kind = Qgis.GeometryType.Polygon

    def __init__(
        self,
        canvas: QgsMapCanvas,
        owner: QObject,
        layer: QgsMapLayer,
        drawn: Callable[[QgsGeometry], None],
    ) -> None:
        super().__init__(canvas, owner, layer)
        self._drawn = drawn
        self._places: list[QgsPointXY] = []
        self._sketch = Sketch(canvas, self, self.kind, fill=60)
        self.with_shift = False

    def shape(self, places: list[QgsPointXY]) -> QgsGeometry:
        raise NotImplementedError

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._places = [self.place(event.pixelPoint())]

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        place = self.place(event.pixelPoint())
        if self._places:
            self._places.append(place)
        self._sketch.show(self.shape(self._places or [place]), self.layer)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        places = self._places
        self.abandon()
        self.with_shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if (
            places
            and not (shape := self.shape([*places, self.place(event.pixelPoint())])).isEmpty()
        ):
            with reporting():
                self._drawn(shape)

    def abandon(self) -> None:
        self._places = []
        self._sketch.hide()

    def is_click(self, places: list[QgsPointXY]) -> bool:
        return places[0].distance(places[-1]) <= self.span(CLICK_PX)


class BrushTool(DragTool):
    size = 3

    def shape(self, places: list[QgsPointXY]) -> QgsGeometry:
        stroke = QgsGeometry.fromPolylineXY([places[0], *places]).simplify(self.span(1) / 2)
        return stroke.buffer(self.span(BRUSH_SIZES[BrushTool.size]), 6)

    def resize(self, by: int) -> None:
        BrushTool.size = min(max(BrushTool.size + by, 0), len(BRUSH_SIZES) - 1)
        self._sketch.show(self.shape([self.place(self.canvas().mouseLastXY())]), self.layer)


class RectangleTool(DragTool):
    def shape(self, places: list[QgsPointXY]) -> QgsGeometry:
        box = QgsRectangle(places[0], places[-1])
        return (
            QgsGeometry() if self.is_click(places) or not box.area() else QgsGeometry.fromRect(box)
        )


class PickTool(DragTool):
    """Draws a box, or a point for a click."""

    def shape(self, places: list[QgsPointXY]) -> QgsGeometry:
        if self.is_click(places):
            return QgsGeometry.fromPointXY(places[0]) if len(places) > 1 else QgsGeometry()
        return QgsGeometry.fromRect(QgsRectangle(places[0], places[-1]))

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._places and not self.is_click([self._places[0], self.place(event.pixelPoint())]):
            super().canvasMoveEvent(event)


class CutTool(DragTool):
    kind = Qgis.GeometryType.Line

    def shape(self, places: list[QgsPointXY]) -> QgsGeometry:
        return QgsGeometry() if self.is_click(places) else QgsGeometry.fromPolylineXY(places)


class TwoClickTool(Tool):
    def __init__(
        self,
        canvas: QgsMapCanvas,
        owner: QObject,
        layer: QgsMapLayer,
        clicked: Callable[[QgsPointXY, QgsPointXY], None],
    ) -> None:
        super().__init__(canvas, owner, layer)
        self._clicked = clicked
        self._first: QgsPointXY | None = None
        self._thread = Sketch(canvas, self, Qgis.GeometryType.Line, width=1)
        self._pin = Sketch(canvas, self, Qgis.GeometryType.Point, fill=255)

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._first is not None:
            ends = [self._first, self.place(event.pixelPoint())]
            self._thread.show(QgsGeometry.fromPolylineXY(ends), self.layer)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        first, place = self._first, self.place(event.pixelPoint())
        self.abandon()
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if first is None:
            self._first = place
            self._pin.show(QgsGeometry.fromPointXY(place), self.layer)
        elif first != place:
            self._clicked(first, place)

    def abandon(self) -> None:
        self._first = None
        self._thread.hide()
        self._pin.hide()


def visible_box(canvas: QgsMapCanvas, layer: QgsMapLayer) -> QgsRectangle:
    return canvas.mapSettings().mapToLayerCoordinates(layer, canvas.extent())


def view_layer(like: QgsMapLayer, box: QgsRectangle) -> QgsVectorLayer:
    return polygon_layer("view", like, (), [(QgsGeometry.fromRect(box), ())])
