"""A survey's record of each run: what it looked at, for what, and with which model."""

import json
import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from affine import Affine

from lithoscope.errors import LithoscopeError
from lithoscope.imagery.grid import Grid
from lithoscope.packs.loading import shipped_pack
from lithoscope.packs.manifest import is_linear
from lithoscope.survey.geopackage import GeoPackage
from lithoscope.version import __version__

FORMAT_VERSION = 2
RUN_COLUMNS = {
    "run_id": "TEXT",
    "format_version": "MEDIUMINT",
    "tool": "TEXT",
    "started": "TEXT",
    "building": "TEXT",
    "survey_date": "TEXT",
    "image": "TEXT",
    "image_sha256": "TEXT",
    "grid": "TEXT",
    "pixel_size_mm": "REAL",
    "model": "TEXT",
    "model_sha256": "TEXT",
    "classes": "TEXT",
    "linear_classes": "TEXT",
    "parameters": "TEXT",
    "versions": "TEXT",
}
PLAIN = (
    "run_id",
    "tool",
    "started",
    "building",
    "survey_date",
    "image_sha256",
    "model",
    "model_sha256",
)


@dataclass(frozen=True)
class Run:
    """`classes` are those looked for. `image` is stored relative to the survey."""

    tool: str
    image: Path
    image_sha256: str
    grid: Grid
    classes: tuple[str, ...]
    linear_classes: tuple[str, ...] = ()
    model: str | None = None
    model_sha256: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    building: str | None = None
    survey_date: str | None = None
    versions: dict[str, str] = field(default_factory=lambda: {"lithoscope": __version__})
    run_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))

    @property
    def gives_boxes(self) -> bool:
        return self.parameters.get("shapes") == "boxes"

    def model_in(self, survey: Path) -> Path | None:
        """Where its model was, or None for the starter. It may have been moved since."""
        if named := self.parameters.get("model"):
            return survey.parent / named
        return shipped_pack(self.model) if self.model and self.model != "starter" else None


def has_boxes(key: str, runs: Sequence[Run]) -> bool:
    """Whether the last run that looked for a class, or else the last of all, gave boxes."""
    return ([run for run in runs if key in run.classes] or runs)[-1].gives_boxes


def has_lines(key: str, runs: Sequence[Run]) -> bool:
    """Whether a class's outlines have centre lines: as its model says, or else as its name does."""
    saying = [run for run in runs if key in run.classes and not run.gives_boxes]
    return key in saying[-1].linear_classes if saying else is_linear(key)


def write_run(package: GeoPackage, survey: Path, run: Run) -> None:
    grid = run.grid
    placing = {
        "transform": grid.transform[:6],
        "width": grid.width,
        "height": grid.height,
        "given_pixel_size_mm": grid.given_pixel_size_mm,
    }
    row = {
        **{name: getattr(run, name) for name in PLAIN},
        **{
            name: json.dumps(getattr(run, name), ensure_ascii=False)
            for name in ("classes", "linear_classes", "parameters", "versions")
        },
        "format_version": FORMAT_VERSION,
        "image": relative_to(run.image, survey),
        "grid": json.dumps(placing),
        "pixel_size_mm": grid.pixel_size_mm,
    }
    package.insert("runs", list(row), [list(row.values())])


def relative_to(path: Path, survey: Path) -> str:
    """So that a job's folder can move. Windows has no relative path to another drive."""
    path, folder = path.resolve(), survey.resolve().parent
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def read_runs(package: GeoPackage, survey: Path) -> list[Run]:
    """Oldest first."""
    if not (package.has("runs") and package.has("damage")):
        return []
    table = package.read("runs")
    rows = [
        {name: table.column(name)[index] for name in RUN_COLUMNS}
        for index in range(len(table.rowids))
    ]
    try:
        if any(int(row["format_version"]) > FORMAT_VERSION for row in rows):
            raise LithoscopeError(f"{survey} was made by a newer Lithoscope. Upgrade to open it.")
        return [_run(row, package, survey) for row in rows]
    except (TypeError, ValueError, KeyError) as error:
        raise LithoscopeError(
            f"{survey} has a table 'runs' that is not a survey's, or that was edited ({error}). "
            "Restore it from a copy, or choose another file."
        ) from error


def _run(row: dict[str, Any], package: GeoPackage, survey: Path) -> Run:
    placing = json.loads(row["grid"])
    return Run(
        **{name: row[name] for name in PLAIN},
        image=Path(os.path.normpath(survey.resolve().parent / row["image"])),
        grid=Grid(Affine(*placing.pop("transform")), crs=package.crs("damage"), **placing),
        classes=tuple(json.loads(row["classes"])),
        linear_classes=tuple(json.loads(row["linear_classes"])),
        parameters=json.loads(row["parameters"]),
        versions=json.loads(row["versions"]),
    )
