"""Chooses how a source is scored: by pixels or by boxes, on pictures or against a plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lithoscope import progress
from lithoscope.datasets.layout import split_named
from lithoscope.datasets.pictures import LabelledSet
from lithoscope.datasets.renaming import parse_renames
from lithoscope.datasets.sources import read_source
from lithoscope.packs.loading import load_pack
from lithoscope.scoring import box_pictures, pictures
from lithoscope.scoring.box_plans import score_survey_boxes
from lithoscope.scoring.cross_table import cross_table
from lithoscope.scoring.evaluation import Evaluation
from lithoscope.scoring.plan_reading import Plan
from lithoscope.scoring.plans import score_survey
from lithoscope.scoring.scores import Headline
from lithoscope.scoring.sittings import Trial, labellings_sitting, pack_sitting
from lithoscope.storage import staging_folder
from lithoscope.survey.reading import Survey


@dataclass(frozen=True)
class Examiner:
    """Agreement maps go into `folder`. Boxes are scored if either side has them, or `as_boxes`."""

    folder: Path
    as_boxes: bool
    split: str
    tolerance: int
    rename: Sequence[str] | None
    line_width: float
    pixel_size_mm: float | None

    def survey(self, survey: Survey, plan: Plan) -> Evaluation:
        if self.as_boxes or survey.has_boxes or plan.has_boxes:
            return score_survey_boxes(survey, plan, self.folder)
        return score_survey(survey, plan, self.tolerance, self.folder)

    def labellings(self, subject: Path, reference: Path) -> Evaluation:
        ours, theirs = self._read([subject, reference])
        sitting = labellings_sitting(ours, theirs, self.split)
        shapes = (picture.read_shapes() or () for picture in (*sitting.pictures, *sitting.others))
        if self.as_boxes or any(one.kind == "box" for its in shapes for one in its):
            return box_pictures.score_labelling(sitting)
        return pictures.score_labelling(sitting, self.tolerance, self.folder)

    def packs(
        self,
        models: Sequence[Path | None],
        sources: Sequence[Path],
        running: tuple[bool, str, float],
    ) -> Evaluation:
        """The first model on the first source, with a table of every pair if there are more."""
        sets = self._read(sources)
        trials = [Trial(load_pack(model), *running) for model in models]
        as_boxes = self.as_boxes or any(trial.pack.task == "detect" for trial in trials)

        def score(row: int, column: int, folder: Path) -> Evaluation:
            sitting = pack_sitting(sets[column], self.split, trials[row])
            if as_boxes:
                return box_pictures.score_pack(sitting, trials[row])
            return pictures.score_pack(sitting, trials[row], self.tolerance, folder)

        def headline(row: int, column: int) -> Headline:
            with staging_folder(self.folder) as scratch:
                return score(row, column, scratch).scores.headline()

        with progress.step(0, 1 / len(trials) / len(sets)):
            first = score(0, 0, self.folder)
        if len(trials) == len(sets) == 1:
            return first
        rows, columns = [trial.pack.name for trial in trials], [_title(one.path) for one in sets]
        return replace(first, cross=cross_table(rows, columns, first.scores.headline(), headline))

    def _read(self, sources: Sequence[Path]) -> list[LabelledSet]:
        sets = [
            read_source(source, line_width=self.line_width, pixel_size_mm=self.pixel_size_mm)
            for source in sources
        ]
        classes = list(dict.fromkeys(name for one in sets for name in one.classes))
        return [one.renamed(parse_renames(self.rename, classes)) for one in sets]


def _title(folder: Path) -> str:
    """The sets brick/test and stone/test differ by their parents."""
    return "/".join(folder.parts[-2:]) if split_named(folder.name) else folder.name
