"""Turns what Processing was given into the paths and plain values that the engine takes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ..plugin.layers import file_of, table_of
from ..plugin.resources import ROOT, tr
from .descriptions import Field, Tool


@dataclass(frozen=True)
class Given:
    algorithm: QgsProcessingAlgorithm
    values: dict[str, Any]
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback

    def has(self, key: str) -> bool:
        value = self.values.get(key)
        return not (value is None or value in ("", []) or str(value) == "NULL")

    def read(self, kind: str, key: str) -> Any:
        """`kind` ends the name of one of the algorithm's parameterAs methods."""
        return getattr(self.algorithm, f"parameterAs{kind}")(self.values, key, self.context)


def engine_arguments(tool: Tool, given: Given) -> dict[str, Any]:
    """None leaves a parameter at the tool's own default."""
    arguments = {field.name: _argument(field, given) for field in tool.parameters}
    images = [arguments[field.name] for field in tool.parameters if field.kind == "image"]
    if any(isinstance(image, str) and Path(image).is_dir() for image in images):
        # A folder of images gives a folder, where QGIS has insisted on a file's ending.
        for field in tool.parameters:
            if field.written and field.suffix and arguments[field.name]:
                arguments[field.name] = arguments[field.name].removesuffix(field.suffix)
    return arguments


def _argument(field: Field, given: Given) -> Any:
    if field.written:
        return _destination(field, given)
    folders = []
    if field.takes_folder and given.has(field.folder_key):
        folders = [_absolute(given.read("File", field.folder_key))]
    if field.type == "path" and field.many:
        files = given.read("FileList", field.key) if given.has(field.key) else []
        return [*(_listed(file, given) for file in files), *folders] or None
    if folders:
        return folders[0]
    if not given.has(field.key):
        return None
    return _source(field, given) if field.type == "path" else _setting(field, given)


def _absolute(path: str) -> str:
    """The engine runs in another folder than QGIS."""
    return str(Path(path).expanduser().absolute())


def _destination(field: Field, given: Given) -> str | None:
    is_layer = field.kind in ("survey", "vector", "raster", "cloud")
    path = given.read("OutputLayer" if is_layer else "FileOutput", field.key)
    return _absolute(path) if path else None


def _setting(field: Field, given: Given) -> Any:
    if field.choices:
        # parameterAsEnumString would turn a mistyped choice into the default.
        value = given.values[field.key]
        if field.many:
            return given.read("EnumStrings", field.key)
        return value if isinstance(value, str) else given.read("String", field.key)
    if field.name == "crs":
        crs = given.read("Crs", field.key)
        return crs.toWkt() if crs.isValid() else given.read("String", field.key)
    if not field.many:
        kinds = {"bool": "Boolean", "int": "Double", "float": "Double", "str": "String"}
        return given.read(kinds[field.type], field.key)
    words = [word.strip() for word in given.read("String", field.key).split(",") if word.strip()]
    try:
        return words if field.type == "str" else [float(word) for word in words]
    except ValueError as error:
        message = tr("{} must be numbers separated by commas.").format(tr(field.label))
        raise QgsProcessingException(message) from error


def _listed(name: str, given: Given) -> str:
    project = given.context.project()
    layer = project.mapLayer(name) if project else None
    return str(file_of(layer)) if layer else _absolute(name)


def _source(field: Field, given: Given) -> str:
    if field.kind == "vector":
        return _features(field, given)
    if field.kind == "model" and _is_shipped(name := given.read("File", field.key)):
        return str(ROOT / "models" / name)
    if field.kind not in ("image", "raster", "survey", "source", "cloud"):
        return _absolute(given.read("File", field.key))
    value = given.values[field.key]
    if isinstance(value, str) and Path(value).exists():
        return _absolute(value)
    layer = given.read("Layer", field.key)
    if layer is None:
        # An expression, or a model's earlier step, may give a folder.
        return _absolute(given.read("String", field.key))
    file = file_of(layer)
    if file is None or not file.exists():
        message = tr("{} is not a file on this computer. Export it to one first.")
        raise QgsProcessingException(message.format(layer.name()))
    if _has_assigned_crs(layer):
        message = tr(
            "The CRS of {} was changed in this project only. The results use the file's own CRS."
        )
        given.feedback.pushWarning(message.format(layer.name()))
    return str(file)


def _is_shipped(name: str) -> bool:
    return name.isidentifier() and not Path(name).exists() and (ROOT / "models" / name).is_dir()


def _has_assigned_crs(layer: QgsMapLayer) -> bool:
    return layer.crs().isValid() and layer.crs() != layer.dataProvider().crs()


def _features(field: Field, given: Given) -> str:
    """The layer's own file if that holds just what the user sees, and otherwise a copy."""
    layer = given.read("VectorLayer", field.key)
    narrowed = isinstance(given.values[field.key], QgsProcessingFeatureSourceDefinition)
    if not narrowed and layer is not None and _is_as_saved(layer):
        return f"{file_of(layer)}|layername={table_of(layer)}"
    source = given.read("Source", field.key)
    if source is None:
        raise QgsProcessingException(given.algorithm.invalidSourceError(given.values, field.key))
    return _export(source, given.context)


def _is_as_saved(layer: QgsVectorLayer) -> bool:
    file = file_of(layer)
    return (
        file is not None
        and file.suffix.lower() == ".gpkg"
        and not (layer.subsetString() or layer.isModified() or _has_assigned_crs(layer))
        and layer.fields().count() == layer.dataProvider().fields().count()
    )


def _export(source: QgsProcessingFeatureSource, context: QgsProcessingContext) -> str:
    path = QgsProcessingUtils.generateTempFilename("features.gpkg", context)
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    # A column called fid need not be unique in a layer that has unsaved rows.
    options.layerOptions = ["FID=exported_row"]
    writer = QgsVectorFileWriter.create(
        path,
        source.fields(),
        source.wkbType(),
        source.sourceCrs(),
        context.transformContext(),
        options,
    )
    any_shape = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    if not writer.addFeatures(source.getFeatures(QgsFeatureRequest(), any_shape)):
        message = tr("{layer} could not be copied for the engine: {cause}")
        raise QgsProcessingException(
            message.format(layer=source.sourceName(), cause=writer.errorMessage())
        )
    del writer
    return path
