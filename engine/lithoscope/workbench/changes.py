"""What mapping again did to a survey's predictions."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import shapely

from lithoscope.survey.defects import Defect
from lithoscope.survey.reading import read_survey


def copy_survey(survey: str, copy: str) -> None:
    """Through SQLite, since recent edits may lie in the log beside the file."""
    with closing(sqlite3.connect(survey)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)


def changes(before: str, after: str) -> dict[str, list[tuple[str, str]]]:
    """The class and shape of each prediction that is `new`, and of each that is `gone`."""
    earlier, later = (read_survey(Path(path)).defects for path in (before, after))
    return {"new": _unmatched(later, earlier), "gone": _unmatched(earlier, later)}


def _unmatched(defects: Sequence[Defect], others: Sequence[Defect]) -> list[tuple[str, str]]:
    tree = shapely.STRtree([one.shape for one in others])
    return [
        (one.key, one.shape.wkb_hex)
        for one in defects
        if one.status == "predicted"
        and not any(others[index].key == one.key for index in tree.query(one.shape, "intersects"))
    ]
