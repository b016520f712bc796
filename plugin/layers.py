"""The project's layers that show a file which the engine reads or writes. Main thread only."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject, QgsProviderRegistry, QgsRasterLayer, QgsVectorLayer

from .engine_link.errors import EngineError
from .notices import notices
from .resources import tr

# From the bottom of the map to the top.
SURVEY_LAYERS = ("coverage", "damage", "cracks")


def file_of(layer: QgsMapLayer) -> Path | None:
    if layer.providerType() not in ("ogr", "gdal", "pdal", "copc", "mdal"):
        return None
    path = _source_parts(layer).get("path")
    return Path(path).resolve() if path else None


def table_of(layer: QgsMapLayer) -> str:
    """The layer's name inside its file."""
    if named := _source_parts(layer).get("layerName"):
        return named
    if not isinstance(layer, QgsVectorLayer) or not layer.isValid():
        return ""
    provider = layer.dataProvider()
    wanted = str(_source_parts(layer).get("layerId") or 0)
    entries = (entry.split(provider.sublayerSeparator()) for entry in provider.subLayers())
    return next((entry[1] for entry in entries if entry[0] == wanted), "")


def _source_parts(layer: QgsMapLayer) -> dict[str, str]:
    return QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())


def layers_in(project: QgsProject, place: Path) -> list[QgsMapLayer]:
    """The layers of a file, or of any file in a folder."""
    place = place.resolve()
    return [
        layer
        for layer in project.mapLayers().values()
        if (file := file_of(layer)) and file.is_relative_to(place)
    ]


def survey_source(survey: Path, table: str) -> str:
    return f"{survey}|layername={table}"


def survey_layer(survey: Path, table: str) -> QgsVectorLayer:
    """With the style that is stored in the file."""
    titles = {"damage": tr("Damage"), "cracks": tr("Centre lines"), "coverage": tr("Area seen")}
    layer = QgsVectorLayer(survey_source(survey, table), titles[table], "ogr")
    # Two layers are worth telling apart only by the survey that they belong to.
    layer.setName(f"{titles[table]} ({survey.stem})")
    return layer


def show_survey(project: QgsProject, survey: Path) -> None:
    """Add those of its layers that the project lacks, on top."""
    shown = {table_of(layer) for layer in layers_in(project, survey)}
    for table in SURVEY_LAYERS:
        if table not in shown:
            show_on_top(project, survey_layer(survey, table))


def show_on_top(project: QgsProject, layer: QgsMapLayer) -> None:
    project.addMapLayer(layer, False)
    project.layerTreeRoot().insertLayer(0, layer)


def show_above_images(project: QgsProject, layer: QgsRasterLayer) -> None:
    """And so below the surveys."""
    project.addMapLayer(layer, False)
    root = project.layerTreeRoot()
    for node in root.findLayers():
        if isinstance(node.layer(), QgsRasterLayer):
            node.parent().insertLayer(node.parent().children().index(node), layer)
            return
    root.addLayer(layer)


def save_edits(project: QgsProject, place: Path, stop_editing: bool = False) -> list[str]:
    """The engine sees only what is in the file. Returns the names of the layers that were saved."""
    saved = []
    for layer in layers_in(project, place):
        if not layer.isEditable():
            continue
        if layer.isModified():
            saved.append(layer.name())
        if not layer.commitChanges(stop_editing):
            message = tr("The edits to {layer} could not be saved: {cause}. Save or discard them.")
            cause = "; ".join(error.strip() for error in layer.commitErrors())
            raise EngineError(message.format(layer=layer.name(), cause=cause))
    return saved


def hold(project: QgsProject, place: Path, bar: bool) -> Callable[[], None]:
    """`bar` edits while the engine rewrites a file, since it may replace the very row edited.

    The function returned lifts the bar and shows the file's new content, added fields included.
    """
    shown = layers_in(project, place) if bar else []
    vectors = [one for one in shown if isinstance(one, QgsVectorLayer) and not one.readOnly()]
    for layer in vectors:
        layer.setReadOnly(True)
    barred = {layer.id() for layer in vectors}

    def release() -> None:
        for layer in layers_in(project, place):
            layer.reload()
            if layer.id() in barred:
                layer.updateExtents()
                layer.setReadOnly(False)
            layer.triggerRepaint()
            notices.rewritten.emit(layer.id())

    return release
