"""What `detect` adds for a video, a PDF or a watched folder: its options, checks and result."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.tools.declaration import About
from lithoscope.tools.mapping import MappingResult, result_of

if TYPE_CHECKING:
    from lithoscope.segmentation.job import Job

VIDEO_SUFFIXES = {
    ".3gp",
    ".avi",
    ".m4v",
    ".mkv",
    ".mov",
    ".mp4",
    ".mpeg",
    ".mpg",
    ".mts",
    ".webm",
    ".wmv",
}

Every = Annotated[
    float,
    About(
        "Time between frames",
        "For a video. 0 takes every frame.",
        unit="seconds",
        minimum=0,
        maximum=86_400,
        advanced=True,
    ),
]
Watch = Annotated[
    bool,
    About(
        "Watch the folder",
        "Go on with each picture that a camera adds, until you stop it.",
        advanced=True,
    ),
]
StopAfter = Annotated[
    float | None,
    About(
        "Stop watching after",
        "The time without a new picture.",
        unit="seconds",
        minimum=0,
        advanced=True,
    ),
]
AlertRules = Annotated[
    Path | None,
    About(
        "Alert rules",
        "For a video, a PDF or a watched folder, in place of ours. As in Compare two surveys.",
        kind="file",
        advanced=True,
    ),
]


@dataclass(frozen=True)
class DetectResult(MappingResult):
    alerts: dict[str, int] = field(default_factory=dict)
    alert_count: Annotated[int, About("Defects with an alert")] = 0
    alert_table: Annotated[Path | None, About("Alerts", kind="file")] = None
    done_before: int = 0

    def summary(self) -> str:
        lines = [super().summary() if self.surveys else f"No new survey in {self.output}"]
        if self.alert_table and len(self.surveys) > 1:
            lines.append("These totals count an object once for each picture that shows it.")
        if self.failed and not self.surveys:
            lines.append(f"Failed: {', '.join(self.failed)}")
        if self.done_before:
            lines.append(f"Done before: {self.done_before:,} pictures")
        lines += [f"Alert: {text} ({count})" for text, count in self.alerts.items()]
        return "\n".join(lines + [f"Alerts: {self.alert_table}"] * bool(self.alert_table))


@dataclass(frozen=True)
class Feeding:
    """Checked when it is made, before the seconds that a model takes to load."""

    source: Path
    every: float
    watch: bool
    stop_after: float | None
    alerts: Path | None

    def __post_init__(self) -> None:
        if self.watch and not self.source.is_dir():
            raise LithoscopeError(f"{self.source} is not a folder, so it cannot be watched.")
        if self.stop_after is not None and not self.watch:
            raise LithoscopeError("A time to stop after is for a watched folder. Add --watch.")
        if self.alerts and not self.is_feed:
            raise LithoscopeError(
                "Alert rules are for a video, a PDF or a watched folder. For other pictures, "
                "give them to Compare two surveys."
            )

    @property
    def is_feed(self) -> bool:
        moving = self.source.suffix.lower() in (*VIDEO_SUFFIXES, ".pdf")
        return self.watch or (moving and self.source.is_file())

    def follow(self, output: Path, job: "Job", mask: Path | None) -> DetectResult:
        from lithoscope.change.alerts import load_alerts
        from lithoscope.feeds.feed import ALERTS_FILE, Feed
        from lithoscope.feeds.stills import frames_of, pages_of
        from lithoscope.feeds.watching import arrivals

        source, rules = self.source, load_alerts(self.alerts)
        output, masks = _folder(output), mask and _folder(mask)
        written = list(filter(None, (output, masks)))
        pictures: Iterator[Path | None]
        if self.watch:
            if any(source.resolve().is_relative_to(one.resolve()) for one in written):
                raise LithoscopeError(
                    f"The results would be watched too. Keep them out of {source}."
                )
            pictures = arrivals(source, written, self.stop_after)
            progress.say(f"Watching {source}")
        elif source.suffix.lower() == ".pdf":
            pictures = pages_of(source, output)
        else:
            pictures = frames_of(source, output, self.every)
        feed = Feed(source, output, job, rules, masks)
        feed.follow(pictures, endless=self.watch)
        progress.advance(1)
        return DetectResult(
            **vars(result_of(feed.mapped, output, job, masks)),
            alerts=dict(feed.alerts),
            alert_count=feed.alerts.total(),
            alert_table=output / ALERTS_FILE,
            done_before=feed.done_before,
        )


def _folder(path: Path) -> Path:
    """Many pictures give a folder, also where QGIS has insisted on a file's ending."""
    folder = path.with_suffix("") if path.suffix.lower() in (".gpkg", ".tif", ".tiff") else path
    if folder.is_file():
        raise LithoscopeError(f"{folder} is a file. Name a folder for the results.")
    return folder
