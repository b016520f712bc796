"""A tool's result as Processing outputs, and as layers to add to the project."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsPointCloudLayer,
    QgsProcessingContext,
    QgsProcessingOutputBoolean,
    QgsProcessingOutputDefinition,
    QgsProcessingOutputFile,
    QgsProcessingOutputFolder,
    QgsProcessingOutputHtml,
    QgsProcessingOutputNumber,
    QgsProcessingOutputRasterLayer,
    QgsProcessingOutputString,
    QgsProcessingOutputVectorLayer,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ..plugin import main_thread
from ..plugin.layers import SURVEY_LAYERS, layers_in, survey_layer, survey_source, table_of
from ..plugin.resources import tr
from .descriptions import Field, Tool
from .parameters import title

LAYER_KINDS = ("image", "raster", "cloud", "vector", "survey")
# A folder of more surveys than this would bury the project in layers.
MOST_SURVEYS_LOADED = 12


def _products(tool: Tool) -> list[Field]:
    written = [field for field in tool.parameters if field.written]
    taken = {field.key for field in written}
    return [*written, *(field for field in tool.outputs if field.key not in taken)]


def _survey(tool: Tool) -> Field | None:
    return next((field for field in _products(tool) if field.kind == "survey"), None)


def output_definitions(tool: Tool) -> list[QgsProcessingOutputDefinition]:
    """Besides the destinations, which QGIS makes outputs by itself."""
    outputs = [_output(field) for field in _products(tool) if field not in tool.parameters]
    if _survey(tool):
        outputs += [
            QgsProcessingOutputVectorLayer("DAMAGE", tr("Damage")),
            QgsProcessingOutputVectorLayer("CRACKS", tr("Centre lines")),
            QgsProcessingOutputVectorLayer("COVERAGE", tr("Coverage")),
        ]
    return outputs


def _output(field: Field) -> QgsProcessingOutputDefinition:
    kinds = {
        "int": QgsProcessingOutputNumber,
        "float": QgsProcessingOutputNumber,
        "bool": QgsProcessingOutputBoolean,
        "image": QgsProcessingOutputRasterLayer,
        "raster": QgsProcessingOutputRasterLayer,
        "survey": QgsProcessingOutputVectorLayer,
        "vector": QgsProcessingOutputVectorLayer,
        "folder": QgsProcessingOutputFolder,
        "model": QgsProcessingOutputFolder,
        "path": QgsProcessingOutputHtml if field.suffix == ".html" else QgsProcessingOutputFile,
    }
    kind = kinds.get(field.kind or "") or kinds.get(field.type, QgsProcessingOutputString)
    return kind(field.key, title(field))


def output_values(tool: Tool, arguments: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {
        field.key: result.get(field.name, arguments.get(field.name)) for field in _products(tool)
    }
    survey = _survey(tool)
    if survey and (path := Path(values[survey.key])).is_file():
        values.update({table.upper(): survey_source(path, table) for table in SURVEY_LAYERS})
    return values


def load_on_completion(
    tool: Tool, values: dict[str, Any], to_load: dict[str, Any], context: QgsProcessingContext
) -> None:
    """Replace each layer that QGIS means to load by the styled layers of that file.

    QGIS would load only a file's first layer, and without the style stored in it.
    """
    pending = context.layersToLoadOnCompletion()
    ours = {field.key: field for field in _products(tool) if field.kind in LAYER_KINDS}
    asked = {
        details.outputName: details.project
        for source, details in to_load.items()
        if _is_output(source, values.get(details.outputName))
    }
    context.setLayersToLoadOnCompletion(
        {
            source: details
            for source, details in pending.items()
            if not _is_output(source, values.get(details.outputName))
        }
    )
    order = 0
    for key, field in sorted(ours.items(), key=lambda entry: LAYER_KINDS.index(entry[1].kind)):
        project = asked.get(key) if field in tool.parameters else context.project()
        if project is None or not values[key]:
            continue
        for layer in _new_layers(field, Path(values[key]), project):
            context.temporaryLayerStore().addMapLayer(layer)
            details = QgsProcessingContext.LayerDetails(layer.name(), project, key)
            details.forceName = True
            details.layerSortKey = order = order + 1
            context.addLayerToLoadOnCompletion(layer.id(), details)


def _is_output(source: str, value: Any) -> bool:
    """A folder's name is what QGIS was given, less the ending."""
    named = Path(source).absolute()
    return isinstance(value, str) and Path(value) in (named, named.with_suffix(""))


def _new_layers(field: Field, place: Path, project: QgsProject) -> list[QgsMapLayer]:
    """Those that the project does not show already."""
    files = sorted(place.glob(f"*{field.suffix}")) if place.is_dir() else [place]
    layers: list[QgsMapLayer] = []
    for file in files if len(files) <= MOST_SURVEYS_LOADED else ():
        shown = _tables_shown(project, file)
        # QGIS names a temporary file after its parameter.
        name = tr(field.label) if file.stem == field.key else file.stem
        if field.kind == "survey":
            layers += [survey_layer(file, table) for table in SURVEY_LAYERS if table not in shown]
        elif field.kind == "cloud" and not shown:
            layers.append(QgsPointCloudLayer(str(file), name, "pdal"))
        elif not shown:
            kind = QgsVectorLayer if field.kind == "vector" else QgsRasterLayer
            layers.append(kind(str(file), name))
    return [layer for layer in layers if layer.isValid()]


def _tables_shown(project: QgsProject, file: Path) -> set[str]:
    return main_thread.call(lambda: {table_of(layer) for layer in layers_in(project, file)})
