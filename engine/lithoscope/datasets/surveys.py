"""A survey as a source of labels."""

from pathlib import Path

import numpy as np

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.layers import Layer, read_layer
from lithoscope.storage import checksum
from lithoscope.survey.geopackage import open_geopackage
from lithoscope.survey.reading import Survey, read_survey
from lithoscope.survey.tables import UNCLASSIFIED


def survey_at(source: Path) -> Survey | None:
    """The survey that a file is, or whose damage layer it names; None for any other layer."""
    file, _, layer = str(source).partition("|layername=")
    path = Path(file)
    if layer not in ("", "damage") or path.suffix.lower() != ".gpkg" or not path.is_file():
        return None
    with open_geopackage(path) as package:
        if not (package.has("runs") and package.has("damage")):
            return None
    return read_survey(path)


def layer_of(survey: Survey) -> Layer:
    """A prediction that somebody reshaped or gave another class has become their own."""
    classes, statuses = [], []
    for one in survey.defects:
        classes.append(None if one.key == UNCLASSIFIED else one.key)
        statuses.append("manual" if one.edited and one.status == "predicted" else one.status)
    shapes = np.array([one.shape for one in survey.defects], object)
    fields = {"class": np.array(classes, object), "status": np.array(statuses, object)}
    return Layer(survey.path, shapes, fields, survey.grid.crs)


def read_drawn_layer(source: Path) -> Layer:
    survey = survey_at(source)
    return layer_of(survey) if survey else read_layer(source, "damage")


def surveyed_image(survey: Survey) -> Path:
    """Labels on another picture than the one that was reviewed would teach nonsense."""
    image = survey.image
    if not image.is_file() or checksum(image) != survey.runs[-1].image_sha256:
        raise LithoscopeError(
            f"{survey.path} was made from {image}, which has since been moved or changed. "
            "Give the orthophoto as the source, and the survey as its labels."
        )
    return image
