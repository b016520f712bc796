"""Selecting a statue shows it beside its best references."""

from __future__ import annotations

from qgis.core import QgsFeature, QgsMapLayer, QgsVectorLayer
from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt.QtCore import QSize, Qt
from qgis.PyQt.QtGui import QIcon, QPixmap
from qgis.PyQt.QtWidgets import QListView, QListWidget, QListWidgetItem

from .resources import tr

SIDE = 150


def is_statues(layer: QgsMapLayer) -> bool:
    return isinstance(layer, QgsVectorLayer) and {"references", "picture", "name"} <= set(
        layer.fields().names()
    )


class ReferencesDock(QgsDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(tr("Best references"), iface.mainWindow())
        self.setObjectName("LithoscopeReferences")
        self.pictures = QListWidget(iconSize=QSize(SIDE, SIDE), minimumHeight=SIDE + 70)
        self.pictures.setViewMode(QListView.ViewMode.IconMode)
        self.pictures.setMovement(QListView.Movement.Static)
        self.pictures.setWrapping(False)
        self.pictures.setSpacing(6)
        self.setWidget(self.pictures)
        iface.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, self)

    def show_selected(self, layer: QgsVectorLayer) -> None:
        self.pictures.clear()
        statue = layer.getFeature(layer.selectedFeatureIds()[0])
        self._add(statue, tr("selected"))
        for entry in str(statue["references"] or "").split():
            fid, _, score = entry.partition(":")
            if (other := layer.getFeature(int(fid))).isValid():
                self._add(other, tr("similarity {}").format(score))
        self.setUserVisible(True)

    def _add(self, statue: QgsFeature, note: str) -> None:
        picture = QPixmap()
        if statue["picture"]:
            picture.loadFromData(statue["picture"])
            keep, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode
            picture = picture.scaled(SIDE, SIDE, keep, smooth.SmoothTransformation)
        self.pictures.addItem(QListWidgetItem(QIcon(picture), f"{statue['name']}\n{note}"))
