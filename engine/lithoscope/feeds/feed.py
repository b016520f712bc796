"""Maps a feed's pictures as they come, each into a survey of its own, and raises alerts."""

import hashlib
import shutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path

from lithoscope import progress
from lithoscope.change.alerts import Alert
from lithoscope.change.comparison import MEASURES
from lithoscope.errors import LithoscopeError
from lithoscope.feeds.alerting import Landmark, raised
from lithoscope.feeds.ledger import Entry, Ledger, ledger_in
from lithoscope.feeds.watching import check_filled, stamp_of, until_stopped
from lithoscope.segmentation.job import Job, Mapped, map_image
from lithoscope.storage import checksum, staged_file
from lithoscope.survey.reading import read_survey
from lithoscope.survey.writing import earlier_runs
from lithoscope.tables.writing import Sheet, write_table

ALERTS_FILE = "alerts.csv"
COLUMNS = ("raised", "picture", "survey", "alert", "class", "change", "drawn_as", *MEASURES, "ids")
# How many earlier pictures are asked whether a defect has been reported.
MOST_LANDMARKS = 3


@dataclass
class Feed:
    """`source` is a video, a PDF or a watched folder. The fields after `masks` fill as it runs."""

    source: Path
    output: Path
    job: Job
    rules: Sequence[Alert]
    masks: Path | None = None
    mapped: Mapped = field(default_factory=lambda: Mapped({}, {}, Counter()))
    alerts: Counter[str] = field(default_factory=Counter)
    done_before: int = 0
    _unwritten: bool = True
    _next_writing: float = 0

    def follow(self, pictures: Iterator[Path | None], endless: bool) -> None:
        """None is a pause. A picture that fails is passed over, until it changes."""
        if not endless:
            # A file that cannot be read is refused before anything is written.
            pictures = chain([next(pictures)], pictures)
        with ledger_in(self.output) as ledger, until_stopped() if endless else nullcontext():
            try:
                for picture in pictures:
                    if picture:
                        self._try(picture, ledger, endless)
                    if not picture or time.monotonic() >= self._next_writing:
                        self._write_alerts(ledger)
            finally:
                self._write_alerts(ledger)

    def _try(self, picture: Path, ledger: Ledger, watched: bool) -> None:
        name = picture.relative_to(self.source if watched else self.output).as_posix()
        try:
            with progress.step(0, 0 if watched else 1):
                self._take(picture, name, ledger, watched)
            self.mapped.failed.pop(name, None)
        except (LithoscopeError, OSError) as error:
            progress.warn(str(error))
            self.mapped.failed[name] = str(error)

    def _take(self, picture: Path, name: str, ledger: Ledger, watched: bool) -> None:
        stamp, settings, versions = str(stamp_of(picture)), self._settings, ledger.versions(name)
        same = next((one for one in versions if one.stamp == stamp), None)
        sha256 = same.sha256 if same else checksum(picture)
        same = next((one for one in versions if one.sha256 == sha256), None)
        if same and same.settings == settings and (self.output / same.survey).is_file():
            self.done_before += 1
            return
        check_filled(picture)
        survey = self.output / (same.survey if same else self._free_name(name, sha256))
        if versions and not same:
            picture = _kept(picture, survey.with_suffix(picture.suffix))
        within = survey.relative_to(self.output)
        mask = self.masks and self.masks / within.with_suffix(".tif")
        totals, left_out = map_image(picture, survey, self.job, mask)
        self.job = replace(self.job, warns_of_scale=False)
        # A PDF's pages are unrelated, however alike their layout.
        paged = self.source.suffix.lower() == ".pdf"
        source = str(Path(name).parent) if watched else name if paged else self.source.name
        rows, told = raised(read_survey(survey), self._landmarks(ledger, source), self.rules)
        place = {
            "raised": datetime.now().astimezone().isoformat(timespec="seconds"),
            "picture": name,
            "survey": within.as_posix(),
        }
        rows = [row | place | {"ids": row["ids_after"] or row["ids_before"]} for row in rows]
        ledger.add(Entry(name, source, stamp, sha256, settings, within.as_posix()), rows, told)
        self.mapped.surveys[survey] = totals
        self.mapped.left_out_px.update(left_out)
        progress.say(f"{name}: {sum(one.count for one in totals.classes.values())} found")
        for text, count in Counter(row["alert"] for row in rows).items():
            self.alerts[text] += count
            progress.warn(f"Alert in {name}: {text} ({count})")
        self._unwritten |= bool(rows or same)

    @cached_property
    def _settings(self) -> str:
        """With another model or other settings, a picture is not done."""
        job, pack = self.job, self.job.model.pack
        model = (checksum(pack.network_file), [one.threshold for one in pack.classes])
        given = (job.sensitivity, job.pixel_size_mm, job.building, job.date, job.parameters)
        facts = (model, given, job.aoi and job.aoi.name, self.rules)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def _free_name(self, name: str, sha256: str) -> str:
        """The picture's own, unless that is the survey of another picture."""
        plain = f"{Path(name).with_suffix('')}.gpkg"
        runs = earlier_runs(self.output / plain)
        taken = runs and runs[-1].image_sha256 != sha256
        return f"{Path(name).with_suffix('')}_{sha256[:8]}.gpkg" if taken else plain

    def _landmarks(self, ledger: Ledger, source: str) -> Iterator[Landmark]:
        """Against the last picture alone, what grows slowly would never be seen to grow."""
        for survey, told in ledger.landmarks(source, self._settings, MOST_LANDMARKS):
            with suppress(LithoscopeError):
                yield Landmark(read_survey(self.output / survey), told)

    def _write_alerts(self, ledger: Ledger) -> None:
        if not self._unwritten:
            return
        self._unwritten, started = False, time.monotonic()
        rows = [[alert[name] for name in COLUMNS] for alert in ledger.alerts()]
        try:
            write_table(self.output / ALERTS_FILE, Sheet("", COLUMNS, rows))
        except LithoscopeError as error:
            # A spreadsheet may hold the file. The next alert writes all of it again.
            progress.warn(str(error))
        # However long the table grows, it takes a twentieth of the time at most.
        self._next_writing = started + 20 * (time.monotonic() - started)


def _kept(picture: Path, copy: Path) -> Path:
    """A camera that has overwritten a picture will overwrite this one too."""
    with staged_file(copy) as draft:
        shutil.copyfile(picture, draft)
    return copy
