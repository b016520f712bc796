"""What in a picture's survey needs attention, and has not been reported already."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.change.alerts import Alert, alerts_for
from lithoscope.change.comparison import compare_surveys, first_sight
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.reducing import reduced
from lithoscope.survey.reading import Survey, image_of
from lithoscope.tables.reading import name_of

Row = dict[str, Any]

# A fixed camera's thumbnails differ by less than this many grey levels, in nine pixels of ten.
THUMBNAIL_PX, ALIKE_LEVELS = 96, 8
# Under another light, they still have this correlation.
AKIN = 0.3


class Landmark(NamedTuple):
    """An earlier picture's survey, with the ids of the defects that someone has been `told` of."""

    survey: Survey
    told: Collection[str]


class Raised(NamedTuple):
    """`rows` are as in `compare`, each with its `alert`. A picture with `told` is a landmark."""

    rows: list[Row]
    told: list[str] | None


def raised(survey: Survey, landmarks: Iterable[Landmark], rules: Sequence[Alert]) -> Raised:
    """Changes are since the first of the `landmarks` that shows the same view.

    A defect is judged as new until it has raised an alert, whenever it was first found.
    """
    views = (
        (rows, _told_in(rows, one.told))
        for age, one in enumerate(landmarks)
        if (rows := _changes(one.survey, survey, not age and bool(survey.counted))) is not None
    )
    changes, told = next(views, (None, set[str]()))
    new = {
        row["ids_after"]: row | {"alert": text}
        for row in first_sight(survey)
        if row["ids_after"] not in told
        and (text := alerts_for(row, rules) or _of_unknown_size(row, rules))
    }
    # A model may miss a defect for a while, or a van may hide it.
    appeared = {row["ids_after"] for row in changes or () if row["change"] == "new"}
    while new.keys() - told and (view := next(views, None)):
        same = {row["ids_after"] for row in view[0] if row["change"] == "unchanged"}
        told |= (new.keys() & view[1]) - (appeared - same)
    new = {name: row for name, row in new.items() if name not in told}
    rows = list(new.values()) + [
        row | {"alert": text}
        for row in changes or ()
        if row["ids_before"] and new.keys().isdisjoint(_ids(row, "after"))
        if (text := alerts_for(row, rules))
    ]
    # What is cleared away is new if it grows again.
    renews = survey.counted if changes is None else any(row["change"] == "gone" for row in changes)
    return Raised(rows, sorted(told | new.keys()) if rows or renews else None)


def _ids(row: Row, side: str) -> list[str]:
    return (row[f"ids_{side}"] or "").split()


def _told_in(rows: Sequence[Row], told: Collection[str]) -> set[str]:
    known = (row for row in rows if any(one in told for one in _ids(row, "before")))
    return {one for row in known for one in _ids(row, "after")}


def _of_unknown_size(row: Row, rules: Sequence[Alert]) -> str | None:
    """A camera seldom has a scale, and rules in metres must not leave it silent."""
    in_metres = [
        not rule.measure.endswith("_px")
        for rule in rules
        if rule.key in ("", name_of(row["class"])) and rule.change in ("", "new")
    ]
    unjudged = row["area_m2"] is None and in_metres and all(in_metres)
    return f"New {row['class']}, of unknown size" if unjudged else None


def _changes(before: Survey, after: Survey, may_have_moved: bool) -> list[Row] | None:
    """None for two views. To find out how a camera has moved takes longer than to detect."""
    old, new = _thumbnail(before), _thumbnail(after)
    alike = akin = False
    if old is not None and new is not None and old.shape == new.shape:
        # Plain render has nothing to register on.
        alike = bool(np.quantile(np.abs(old - new - np.median(old - new)), 0.9) < ALIKE_LEVELS)
        akin = cv2.matchTemplate(old, new, cv2.TM_CCOEFF_NORMED).item() > AKIN
    if alike or akin or may_have_moved:
        # Two views with no ground in common are refused.
        with suppress(LithoscopeError):
            found = compare_surveys(before, after)
            if found.registration.by == "images" or alike:
                return found.rows
    return None


def _thumbnail(survey: Survey) -> NDArray[np.float32] | None:
    with image_of(survey.runs[-1]) as image:
        if not image:
            return None
        return reduced(image, image.box, THUMBNAIL_PX).mean(axis=2, dtype=np.float32)
