"""A survey as it stands after review, with measures that follow the edited shapes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.grid import Grid
from lithoscope.imagery.orthophoto import Orthophoto, open_orthophoto
from lithoscope.survey.dates import typed_day
from lithoscope.survey.defects import Defect
from lithoscope.survey.geopackage import GeoPackage, open_geopackage
from lithoscope.survey.measuring import remeasured
from lithoscope.survey.runs import Run, has_lines, read_runs
from lithoscope.survey.tables import (
    DAMAGE,
    Stored,
    ensure_layers,
    read_coverage,
    read_damage,
    store_measures,
)


@dataclass(frozen=True)
class Survey:
    """Shapes are in map coordinates. `coverage` is what each run, by its id, still answers for."""

    path: Path
    runs: list[Run]
    defects: list[Defect]
    coverage: list[tuple[str, shapely.MultiPolygon]]

    @property
    def grid(self) -> Grid:
        return self.runs[-1].grid

    @property
    def image(self) -> Path:
        """Where the last run's image was. It may have been moved since."""
        return self.runs[-1].image

    @property
    def building(self) -> str | None:
        return self.runs[-1].building

    @property
    def date(self) -> str | None:
        """The day of the survey as YYYY-MM-DD, however it was typed into the table since."""
        typed = self.runs[-1].survey_date
        return typed_day(str(typed)) if typed else None

    @property
    def counted(self) -> list[Defect]:
        """Rejected defects count nowhere."""
        return [one for one in self.defects if one.status != "rejected"]

    @property
    def has_boxes(self) -> bool:
        """Whether it holds any, or its last run would have given them."""
        return self.runs[-1].gives_boxes or any(one.boxed for one in self.counted)

    @property
    def classes(self) -> list[str]:
        """The classes that some run looked for."""
        return list(dict.fromkeys(key for run in self.runs for key in run.classes))

    @property
    def last_runs(self) -> dict[str, Run]:
        """For each class, the last run that looked for it."""
        return {key: run for run in self.runs for key in run.classes}

    def seen(self, key: str | None = None) -> shapely.Geometry:
        """Where a class was looked for, or anything was."""
        looked = {run.run_id for run in self.runs if key in run.classes}
        return shapely.union_all(
            [shape for run_id, shape in self.coverage if key is None or run_id in looked]
        )


def read_survey(path: Path) -> Survey:
    with open_geopackage(path) as package:
        runs = survey_runs(package, path)
        stored = read_damage(package, runs)
        coverage = [(run_id, shape) for _, run_id, shape in read_coverage(package)]
    defects = [row.defect for row in stored]
    stale = [index for index, row in enumerate(stored) if row.stale]
    if stale:
        with image_of(runs[-1]) as image:
            fresh = refreshed([stored[index] for index in stale], runs, image)
        for index, defect in zip(stale, fresh, strict=True):
            defects[index] = defect
    return Survey(path, runs, defects, coverage)


def added_fields(survey: Survey) -> dict[str, dict[str, Any]]:
    """By a defect's id, the fields that `deviation` or the user added."""
    with open_geopackage(survey.path) as package:
        table = package.read("damage")
    added = {name: values for name, values in table.columns.items() if name not in DAMAGE}
    return {
        defect: {name: values[row] for name, values in added.items()}
        for row, defect in enumerate(table.column("id") if added else ())
    }


def survey_runs(package: GeoPackage, path: Path) -> list[Run]:
    runs = read_runs(package, path)
    if not runs:
        raise LithoscopeError(
            f"{path} is not a survey: it lacks the layer 'damage' or the table 'runs'. "
            "Choose a GeoPackage that Map damage wrote."
        )
    return runs


def refresh_measures(path: Path) -> int:
    """Store the measures, centre lines and ids of edited and drawn defects. Gives their number."""
    with open_geopackage(path, write=True) as package:
        runs = survey_runs(package, path)
        stale = read_damage(package, runs, only_stale=True)
        if stale:
            ensure_layers(package, runs[-1].grid.crs)
            with image_of(runs[-1]) as image:
                store_measures(package, [row.rowid for row in stale], refreshed(stale, runs, image))
    return len(stale)


def refreshed(
    rows: Sequence[Stored], runs: Sequence[Run], image: Orthophoto | None
) -> list[Defect]:
    grid = runs[-1].grid
    return [remeasured(grid, image, row.defect, has_lines(row.defect.key, runs)) for row in rows]


@contextmanager
def image_of(run: Run) -> Iterator[Orthophoto | None]:
    """The run's image, or None if it is no longer there."""
    if not run.image.is_file():
        yield None
        return
    with open_orthophoto(run.image, run.grid.given_pixel_size_mm) as image:
        same = image.transform == run.grid.transform and image.grid.width == run.grid.width
        yield image if same else None
