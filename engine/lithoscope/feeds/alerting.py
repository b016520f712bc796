"""What in a picture's survey needs attention, and has not been reported already."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import cv2
import numpy as np

from lithoscope.change.alerts import Alert, alerts_for
from lithoscope.change.comparison import compare_surveys, first_sight
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.reducing import reduced
from lithoscope.survey.reading import Survey, image_of
from lithoscope.tables.reading import name_of

Row = dict[str, Any]

# A fixed camera's thumbnails differ by less than this many grey levels, in nine pixels of ten.
THUMBNAIL_PX, ALIKE_LEVELS = 96, 8


def raised(survey: Survey, reported: Survey | None, rules: Sequence[Alert]) -> list[Row]:
    """Rows as in `compare`, each with its `alert`.

    Changes are since the `reported` survey if that shows the same view. Otherwise all is new.
    """
    rows = _changes(reported, survey) if reported else None
    rows = first_sight(survey) if rows is None else rows
    for row in rows:
        # Whether or not the wall has changed there, nobody has been told of it.
        if not row["ids_before"]:
            row["change"] = "new"
        row["alert"] = alerts_for(row, rules) or _of_unknown_size(row, rules)
    return [row for row in rows if row["alert"]]


def _of_unknown_size(row: Row, rules: Sequence[Alert]) -> str | None:
    """A camera seldom has a scale, and rules in metres must not leave it silent."""
    in_metres = [
        not rule.measure.endswith("_px")
        for rule in rules
        if rule.key in ("", name_of(row["class"])) and rule.change in ("", "new")
    ]
    unjudged = row["change"] == "new" and row["area_m2"] is None and in_metres and all(in_metres)
    return f"New {row['class']}, of unknown size" if unjudged else None


def _changes(before: Survey, after: Survey) -> list[Row] | None:
    # Two views with no ground in common are refused.
    with suppress(LithoscopeError):
        found = compare_surveys(before, after)
        if found.registration.by == "images" or _look_alike(before, after):
            return found.rows
    return None


def _look_alike(*surveys: Survey) -> bool:
    """Plain render has nothing to register on."""
    greys = []
    for survey in surveys:
        with image_of(survey.runs[-1]) as image:
            if not image:
                return False
            greys.append(cv2.cvtColor(reduced(image, image.box, THUMBNAIL_PX), cv2.COLOR_RGB2GRAY))
    if greys[0].shape != greys[1].shape:
        return False
    gaps = greys[0].astype(float) - greys[1]
    return bool(np.quantile(np.abs(gaps - np.median(gaps)), 0.9) < ALIKE_LEVELS)
