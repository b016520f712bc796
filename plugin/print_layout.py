"""A damage plan on paper, at a true scale. Lengths on the page are millimetres."""

from __future__ import annotations

import itertools
import math
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateTransform,
    QgsExpression,
    QgsFillSymbol,
    QgsLayoutExporter,
    QgsLayoutItemLabel,
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsLayoutItemPage,
    QgsLayoutItemShape,
    QgsLegendRenderer,
    QgsLegendStyle,
    QgsMapLayer,
    QgsPrintLayout,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsTextFormat,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRectF

from .engine_link.errors import EngineError
from .layers import file_of, layers_in, show_survey, table_of
from .resources import tr
from .workbench.requests import ask_now

PAPERS = ["A4", "A3", "A2", "A1", "A0"]
MARGIN, SIDEBAR, BAR = 10, 72, 50
NAME_FIELDS = ("unit", "id", "name")


def round_up(value: float) -> float:
    decade = 10.0 ** math.floor(math.log10(value))
    return next(step * decade for step in (1, 1.5, 2, 2.5, 5, 10) if step * decade >= value)


def add_layout(
    project: QgsProject | None,
    survey: QgsVectorLayer,
    image: QgsRasterLayer | None,
    units: QgsVectorLayer | None,
    title: str,
    paper: str,
) -> tuple[QgsPrintLayout, float]:
    """The layout, and the number after the 1 in its scale."""
    project, path = project or QgsProject.instance(), file_of(survey) or Path()
    facts = ask_now("describe_survey", survey=str(path), classes=[])["image"]
    if not facts["pixel_size_mm"]:
        raise EngineError(tr("The survey has no scale. Map it again with its pixel size."))
    # QGIS's own scale is wrong for an image that is only given a pixel size.
    mm_per_unit = facts["pixel_size_mm"] / facts["pixel_units"]
    show_survey(project, path)
    tables = {table_of(layer): layer for layer in layers_in(project, path)}
    image = _in_project(project, image or QgsRasterLayer(facts["path"], Path(facts["path"]).stem))
    units = _in_project(project, units)
    layout = QgsPrintLayout(project)
    layout.initializeDefaults()
    page = layout.pageCollection().page(0)
    page.setPageSize(paper, QgsLayoutItemPage.Orientation.Landscape)
    width, height = page.pageSize().width(), page.pageSize().height()
    frame = QRectF(MARGIN, MARGIN, width - 2 * MARGIN - SIDEBAR, height - 2 * MARGIN)
    whole = tables["coverage"].extent()
    boxes = [whole]
    if units is not None:
        to_survey = QgsCoordinateTransform(units.crs(), survey.crs(), project)
        boxes = [
            to_survey.transformBoundingBox(f.geometry().boundingBox()) for f in units.getFeatures()
        ]
    needed = max(max(box.width() / frame.width(), box.height() / frame.height()) for box in boxes)
    scale = round_up(needed * mm_per_unit)

    plan = _placed(layout, QgsLayoutItemMap(layout), frame)
    plan.setCrs(survey.crs())
    shown = (tables["cracks"], tables["damage"], units, image)
    plan.setLayers([layer for layer in shown if layer is not None])
    plan.setFrameEnabled(True)
    sides = (side * scale / mm_per_unit for side in (frame.width(), frame.height()))
    plan.setExtent(QgsRectangle.fromCenterAndSize(whole.center(), *sides))
    left = frame.right() + 6
    _label(layout, _literal(title), QRectF(left, MARGIN, SIDEBAR - 6, 22), 15)
    if units is not None:
        _make_atlas(layout, plan, units)
        _label(layout, "[% @atlas_pagename %]", QRectF(left, MARGIN + 22, SIDEBAR - 6, 9), 12)
    _legend(layout, plan, tables["damage"], QRectF(left, MARGIN + 34, SIDEBAR - 6, 80))
    _scale_bar(layout, scale, paper, left, frame.bottom())
    names = (title if n == 1 else f"{title} {n}" for n in itertools.count(1))
    layout.setName(next(name for name in names if not project.layoutManager().layoutByName(name)))
    project.layoutManager().addLayout(layout)
    return layout, scale


def export_pdf(layout: QgsPrintLayout, path: str) -> None:
    draft, settings = Path(f"{path}.part.pdf"), QgsLayoutExporter.PdfExportSettings()
    if layout.atlas().enabled():
        outcome = QgsLayoutExporter.exportToPdf(layout.atlas(), str(draft), settings)[0]
    else:
        outcome = QgsLayoutExporter(layout).exportToPdf(str(draft), settings)
    if outcome != QgsLayoutExporter.ExportResult.Success:
        draft.unlink(missing_ok=True)
        raise EngineError(tr("{} could not be written.").format(path))
    draft.replace(path)


def _in_project(project: QgsProject, layer: QgsMapLayer | None) -> QgsMapLayer | None:
    """A layout shows only the project's layers."""
    if layer is None or not layer.isValid():
        return None
    same = (one for one in project.mapLayers().values() if one.source() == layer.source())
    return next(same, None) or project.addMapLayer(layer.clone(), False)


def _literal(text: str) -> str:
    """A label would run whatever stands between [% and %]."""
    return text.replace("[%", "[\u200b%")


def _placed(layout: QgsPrintLayout, item: Any, place: QRectF) -> Any:
    layout.addLayoutItem(item)
    item.attemptSetSceneRect(place)
    return item


def _label(layout: QgsPrintLayout, text: str, place: QRectF, points: float = 9) -> None:
    label, look = QgsLayoutItemLabel(layout), QgsTextFormat()
    look.setSize(points)
    label.setTextFormat(look)
    label.setText(text)
    _placed(layout, label, place)


def _legend(
    layout: QgsPrintLayout, plan: QgsLayoutItemMap, damage: QgsVectorLayer, place: QRectF
) -> None:
    legend = _placed(layout, QgsLayoutItemLegend(layout), place)
    legend.setLinkedMap(plan)
    legend.setAutoUpdateModel(False)
    legend.setLegendFilterByMapEnabled(True)
    legend.model().rootGroup().clear()
    node = legend.model().rootGroup().addLayer(damage)
    QgsLegendRenderer.setNodeLegendStyle(node, QgsLegendStyle.Style.Hidden)
    look = QgsTextFormat()
    look.setSize(9)
    legend.rstyle(QgsLegendStyle.Style.SymbolLabel).setTextFormat(look)


def _scale_bar(layout: QgsPrintLayout, scale: float, paper: str, left: float, foot: float) -> None:
    bar = _placed(layout, QgsLayoutItemShape(layout), QRectF(left, foot - 9, BAR, 1.5))
    bar.setSymbol(QgsFillSymbol.createSimple({"color": "black", "outline_style": "no"}))
    _label(layout, f"{BAR * scale / 1000:g} m", QRectF(left + BAR + 2, foot - 10.5, 16, 5))
    ratio = f"1:{scale:g}" if scale >= 1 else f"{1 / scale:g}:1"
    _label(layout, tr("{} on {}").format(ratio, paper), QRectF(left, foot - 5, SIDEBAR - 6, 5))


def _make_atlas(layout: QgsPrintLayout, plan: QgsLayoutItemMap, units: QgsVectorLayer) -> None:
    atlas = layout.atlas()
    atlas.setCoverageLayer(units)
    named = [name for name in NAME_FIELDS if units.fields().lookupField(name) >= 0]
    atlas.setPageNameExpression(QgsExpression.quotedColumnRef(named[0]) if named else "$id")
    atlas.setEnabled(True)
    plan.setAtlasDriven(True)
    plan.setAtlasScalingMode(QgsLayoutItemMap.AtlasScalingMode.Fixed)
