"""Marks on the map that belong to no layer."""

from __future__ import annotations

from functools import partial

from qgis.core import Qgis, QgsGeometry, QgsMapLayer
from qgis.gui import QgsMapCanvas, QgsRubberBand
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject
from qgis.PyQt.QtGui import QColor

BRIGHT = "#00e5ff"


class Sketch:
    """It leaves the map when its owner is deleted. `fill` is an opacity from 0 to 255."""

    def __init__(
        self,
        canvas: QgsMapCanvas,
        owner: QObject,
        kind: Qgis.GeometryType,
        colour: str = BRIGHT,
        width: int = 2,
        fill: int = 0,
    ) -> None:
        self._kind = kind
        self.band = QgsRubberBand(canvas, kind)
        wash = QColor(colour)
        wash.setAlpha(fill)
        self.band.setStrokeColor(QColor(colour))
        self.band.setFillColor(wash)
        self.band.setWidth(width)
        if kind == Qgis.GeometryType.Point:
            self.band.setIcon(QgsRubberBand.IconType.ICON_CIRCLE)
            self.band.setIconSize(9)
            self.band.setStrokeColor(QColor("#ffffff"))
        owner.destroyed.connect(partial(_remove, self.band))

    def show(self, shape: QgsGeometry, layer: QgsMapLayer) -> None:
        """`shape` is in the layer's CRS."""
        if shape.isEmpty():
            self.hide()
        else:
            self.band.setToGeometry(shape, layer.crs())

    def hide(self) -> None:
        self.band.reset(self._kind)


def _remove(band: QgsRubberBand) -> None:
    if not sip.isdeleted(band):
        sip.delete(band)
