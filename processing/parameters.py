"""The Processing parameter, and so the widget, for each of a tool's parameters."""

from __future__ import annotations

from html import escape
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterPointCloudDestination,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorDestination,
    QgsProcessingParameterVectorLayer,
)
from qgis.core import QgsProcessingParameterDefinition as Definition

from ..plugin.resources import tr
from .descriptions import Field


def _is_path_or_nothing(value: Any) -> bool:
    """The engine judges a file better than QGIS can, and nothing means the folder beside it."""
    return not value or (isinstance(value, str) and Path(value).exists())


class ImageParameter(QgsProcessingParameterRasterLayer):
    def checkValueIsAcceptable(self, value: Any, context: QgsProcessingContext = None) -> bool:
        return _is_path_or_nothing(value) or super().checkValueIsAcceptable(value, context)

    def valueAsJsonObject(self, value: Any, context: QgsProcessingContext) -> Any:
        """For each row of a batch, QGIS would open the image only to write its name in the log."""
        if value and _is_path_or_nothing(value):
            return value
        return super().valueAsJsonObject(value, context)


class SourceParameter(QgsProcessingParameterMapLayer):
    def checkValueIsAcceptable(self, value: Any, context: QgsProcessingContext = None) -> bool:
        return _is_path_or_nothing(value) or super().checkValueIsAcceptable(value, context)


def any_file_filter() -> str:
    """QGIS's own filter refuses a name without a dot, such as a pack's folder or python3."""
    return tr("All files (*)")


def model_filter() -> str:
    return f"{tr('Models (pack.json *.onnx)')};;{any_file_filter()}"


def title(field: Field) -> str:
    return f"{tr(field.label)} ({field.unit})" if field.unit else tr(field.label)


def definitions(field: Field) -> list[Definition]:
    if field.written:
        definition = _destination(field)
    elif field.type == "path":
        definition = _source(field)
    else:
        definition = _setting(field)
    definition.setHelp(escape(tr(field.help), quote=False))
    made = [definition]
    if field.takes_folder:
        label = tr("And a folder") if field.many else tr("Or a folder, used instead")
        folder = QgsProcessingParameterFile.Behavior.Folder
        made.append(QgsProcessingParameterFile(field.folder_key, label, folder, optional=True))
    for one in made if field.advanced else ():
        one.setFlags(one.flags() | Definition.Flag.FlagAdvanced)
    return made


def _destination(field: Field) -> Definition:
    named = (field.key, title(field))
    # A default such as a folder in the working directory means nothing in QGIS.
    needed = field.required or field.default is not None
    given = {"optional": not needed, "createByDefault": needed}
    if field.kind in ("survey", "vector"):
        return QgsProcessingParameterVectorDestination(*named, **given)
    if field.kind == "raster":
        return QgsProcessingParameterRasterDestination(*named, **given)
    if field.kind == "cloud":
        return QgsProcessingParameterPointCloudDestination(*named, **given)
    if field.kind in ("folder", "model"):
        return QgsProcessingParameterFolderDestination(*named, **given)
    kinds = f"{field.suffix[1:].upper()} (*{field.suffix})" if field.suffix else ""
    return QgsProcessingParameterFileDestination(*named, kinds, **given)


def _source(field: Field) -> Definition:
    named, optional = (field.key, title(field)), not field.required
    if field.many:
        files = QgsProcessing.SourceType.TypeFile
        return QgsProcessingParameterMultipleLayers(
            *named, files, optional=optional or field.takes_folder
        )
    layer_kinds = {
        "image": ImageParameter,
        "source": SourceParameter,
        "cloud": SourceParameter,
        "raster": QgsProcessingParameterRasterLayer,
        "survey": QgsProcessingParameterVectorLayer,
        "vector": QgsProcessingParameterFeatureSource,
    }
    if field.kind in layer_kinds:
        return layer_kinds[field.kind](*named, optional=optional)
    if field.kind == "folder":
        folder = QgsProcessingParameterFile.Behavior.Folder
        return QgsProcessingParameterFile(*named, folder, optional=optional)
    kinds = model_filter() if field.kind == "model" else any_file_filter()
    return QgsProcessingParameterFile(*named, optional=optional, fileFilter=kinds)


def _setting(field: Field) -> Definition:
    named = (field.key, title(field))
    given = {
        "defaultValue": field.default,
        "optional": not field.required and field.default is None,
    }
    if field.choices:
        # Scripts and saved models then name a choice by its word, as the command line does.
        return QgsProcessingParameterEnum(
            *named, field.choices, allowMultiple=field.many, usesStaticStrings=True, **given
        )
    if field.many:
        label = tr("{}, separated by commas").format(title(field))
        return QgsProcessingParameterString(field.key, label, optional=not field.required)
    if field.type == "bool":
        return QgsProcessingParameterBoolean(*named, bool(field.default))
    if field.name == "crs":
        return QgsProcessingParameterCrs(*named, **given)
    if field.type == "str":
        return QgsProcessingParameterString(*named, field.default, optional=not field.required)
    kinds = QgsProcessingParameterNumber.Type
    number = QgsProcessingParameterNumber(
        *named, kinds.Integer if field.type == "int" else kinds.Double, **given
    )
    if field.minimum is not None:
        number.setMinimum(field.minimum)
    if field.maximum is not None:
        number.setMaximum(field.maximum)
    return number
