"""Passing layers: the area to map, the preview, a heat map, and what teaching changed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

from qgis.core import QgsFeature, QgsGeometry, QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer

from ..layers import show_on_top

ROLE = "lithoscope/role"


def polygon_layer(
    name: str,
    like: QgsMapLayer,
    fields: Sequence[str],
    rows: Iterable[tuple[QgsGeometry, Sequence[str]]],
) -> QgsVectorLayer:
    """In the CRS of `like`, with fields of text."""
    listed = "".join(f"&field={field}:string" for field in fields)
    options = QgsVectorLayer.LayerOptions()
    options.skipCrsValidation = True
    layer = QgsVectorLayer(f"MultiPolygon?index=yes{listed}", name, "memory", options)
    layer.setCrs(like.crs())
    # QGIS would warn on closing that the layer is not saved.
    layer.setCustomProperty("skipMemoryLayersCheck", 1)
    features = []
    for shape, values in rows:
        features.append(QgsFeature(layer.fields()))
        features[-1].setGeometry(shape)
        features[-1].setAttributes(list(values))
    layer.dataProvider().addFeatures(features)
    return layer


def take_role(role: str, layer: QgsMapLayer) -> None:
    """The layer that had it before leaves the project."""
    QgsProject.instance().removeMapLayers(_holders(role))
    layer.setCustomProperty(ROLE, role)


def show_as(role: str, layer: QgsVectorLayer) -> None:
    take_role(role, layer)
    show_on_top(QgsProject.instance(), layer)


def withdraw(role: str) -> None:
    """In a moment: QGIS crashes if a layer is removed while it is removing that layer itself."""
    QTimer.singleShot(0, partial(QgsProject.instance().removeMapLayers, _holders(role)))


def _holders(role: str) -> list[str]:
    layers = QgsProject.instance().mapLayers()
    return [name for name, layer in layers.items() if layer.customProperty(ROLE) == role]
