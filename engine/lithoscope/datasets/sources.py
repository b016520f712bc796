"""Whatever a user gives to learn from, as labelled pictures and as training examples."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lithoscope import progress
from lithoscope.datasets.examples import NO, UNKNOWN, YES, Example, Plane
from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.datasets.layout import is_labelled_folder
from lithoscope.datasets.orthophoto import read_traced_orthophoto
from lithoscope.datasets.pictures import LabelledPicture, LabelledSet
from lithoscope.datasets.shapes import LINE_WIDTH_PX
from lithoscope.datasets.surveys import layer_of, read_drawn_layer, survey_at, surveyed_image
from lithoscope.errors import LithoscopeError


def read_source(
    source: Path,
    *,
    labels: Path | None = None,
    complete: Path | None = None,
    class_name: str | None = None,
    line_width: float = LINE_WIDTH_PX,
    pixel_size_mm: float | None = None,
) -> LabelledSet:
    """A labelled folder, an orthophoto with its `labels`, or a reviewed survey.

    What was left out or assumed is passed on to the user as warnings.
    """
    if not Path(str(source).partition("|")[0]).exists():
        raise LithoscopeError(f"{source} does not exist. Check the path.")
    if is_labelled_folder(source):
        if labels or complete:
            raise LithoscopeError(
                f"{source} is a labelled folder, and brings its own labels. "
                "Give a layer only with an orthophoto or a survey."
            )
        labelled = read_labelled_folder(source, line_width=line_width)
        if pixel_size_mm:
            labelled = labelled.at_pixel_size(pixel_size_mm / 1000)
    else:
        if labels:
            layer = read_drawn_layer(labels)
        elif survey := survey_at(source):
            source, layer = surveyed_image(survey), layer_of(survey)
            pixel_size_mm = pixel_size_mm or survey.grid.given_pixel_size_mm
        else:
            raise LithoscopeError(
                f"{source} is neither a labelled folder nor a survey. To learn from an orthophoto, "
                "give it as the source, and the layer of examples as its labels."
            )
        labelled = read_traced_orthophoto(
            source,
            layer,
            complete=complete,
            class_name=class_name,
            line_width=line_width,
            pixel_size_mm=pixel_size_mm,
        )
    for note in labelled.notes:
        progress.warn(note)
    return labelled


def example_of(picture: LabelledPicture, classes: Sequence[str]) -> Example:
    """The picture with a plane for each of `classes`; unknown for those it is not labelled for."""
    labels = picture.read_labels()

    def plane(name: str) -> Plane:
        if name not in labels.masks or labels.ignore[name].all():
            return UNKNOWN
        marked, unknown = labels.masks[name], labels.ignore[name]
        if not marked.any() and not unknown.any():
            return NO
        return np.where(unknown, np.uint8(UNKNOWN), marked * np.uint8(YES))

    return Example(picture.name, picture.read_rgb(), tuple(map(plane, classes)))
