"""`teach`: a short fine-tuning of both stages on a few examples, anchored to what they knew."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from lithoscope import progress
from lithoscope.datasets.examples import Source
from lithoscope.datasets.pictures import LabelledPicture, LabelledSet
from lithoscope.inference.runtime import Runtime
from lithoscope.networks.loading import save_stages
from lithoscope.packs.manifest import MANIFEST, Pack
from lithoscope.storage import staged_folder
from lithoscope.training.augmentation import disguise
from lithoscope.training.cards import class_score, write_card
from lithoscope.training.course import calibrate, training_foundation
from lithoscope.training.drafts import class_for, draft_pack, draft_stages
from lithoscope.training.exams import Examiner
from lithoscope.training.lessons import Lesson
from lithoscope.training.loop import Schedule
from lithoscope.training.material import Shelf, ShelfSource, exam_windows, sides
from lithoscope.training.results import Budget, ClassScore
from lithoscope.training.stage_trainer import StageTrainer
from lithoscope.training.tutor import Tutor, batches, opinion, pooled, smaller

SCALES = (0.75, 1.35)
LIGHT = 0.6
RATES = {"careful": 1e-3, "small": 6e-4}
TIME_SHARES = {"careful": 0.52, "small": 0.33}
# When the held-back examples are examined on, and then join the others.
EXAM_AT = 0.75
EXAM_WINDOWS = 48
POOL = 400
# How firmly a class is held to its earlier logits where no label speaks. A class that is being
# taught must be free to spread to untraced damage, and a new one has nothing to keep.
KEPT_ANCHOR = 0.3
SHOWN_ANCHOR = 0.02


# The share of lessons that are disguised and unlabelled, and only rehearse what the pack knew.
REHEARSALS = 0.25


class Pupil:
    """One stage, and its supply of lessons."""

    def __init__(
        self, trainer: StageTrainer, reductions: set[int], foundation: Runtime | None, seed: int
    ) -> None:
        self.trainer, self._reductions = trainer, sorted(reductions)
        self._untaught = copy.deepcopy(trainer.network).eval()
        self._sources: list[Source] = []
        self._tutor = Tutor(trainer.pack, self._sources, foundation, LIGHT, mosaics=0)
        rng = np.random.default_rng(seed)
        lessons: Iterator[Lesson] = pooled(self._lesson, rng, uses=8, most=POOL)
        self._batches = batches(lessons if self._untaught.takes_features else smaller(lessons, rng))

    def learn(self, shelf: Shelf | None, until: float) -> None:
        """Go on to the share `until` of the schedule, with the pictures of `shelf` as well."""
        for reduction in self._reductions if shelf else ():
            assert shelf
            self._sources.append(ShelfSource(shelf, (SCALES[0] / reduction, SCALES[1] / reduction)))
        self.trainer.run(self._batches, until)

    def _lesson(self, rng: np.random.Generator) -> Lesson:
        lesson = self._tutor.plain(rng)
        if rng.random() < REHEARSALS:
            lesson = Lesson(disguise(lesson.rgb, rng), lesson.truth, np.zeros_like(lesson.known))
        if self._untaught.takes_features:
            lesson = self._tutor.with_features(lesson)
        anchor = opinion(self._untaught, self.trainer.pack, lesson)
        return replace(lesson, anchor=anchor.astype(np.float16))


def teach_pack(
    labelled: LabelledSet, base: Pack, output: Path, budget: Budget, seed: int, device: str
) -> tuple[dict[str, ClassScore], int]:
    """Write the pack. Returns each taught class's scores, and how many pictures were held back."""
    torch.manual_seed(seed)
    with progress.step(0, 0.03):
        learned, held = sides(labelled, seed)
    # Pictures that the user set aside for validation stay aside.
    joining = [] if labelled.in_split("val") else held
    earlier = {one.key: one for one in base.classes}
    shown = {key: class_for(key, base, learned) for key in labelled.classes}
    with staged_folder(output, MANIFEST) as folder:
        classes = earlier | shown
        pack = draft_pack(base, folder, output.absolute().name, list(classes.values()), learned)
        stages = draft_stages(base, pack)
        examiner = Examiner(pack)
        windows = exam_windows(pack, held, EXAM_WINDOWS)
        before = examiner.both_ways(
            replace(pack, classes=tuple((classes | earlier).values())), windows
        )
        with progress.step(0.03, 0.05):
            shelves = [Shelf(pack, some, seed) if some else None for some in (learned, joining)]
        anchors = tuple(
            SHOWN_ANCHOR * (key in earlier) if key in shown else KEPT_ANCHOR for key in classes
        )
        foundation, left = training_foundation(pack, examiner, device), budget.left()
        pupils = []
        for name, stage in stages.by_name.items():
            share = TIME_SHARES[name] if stages.head else sum(TIME_SHARES.values())
            schedule = Schedule(left * share, RATES[name], budget.steps, settled=True)
            reductions = {one.reduction for one in shown.values()} if stage.takes_features else {1}
            trainer = StageTrainer(stage, pack, schedule, device, anchor_weights=anchors)
            pupils.append(Pupil(trainer, reductions, foundation, seed))

        def teach_all(shelf: Shelf | None, until: float, span: tuple[float, float]) -> None:
            ends = np.linspace(*span, len(pupils) + 1).tolist()
            for pupil, start, end in zip(pupils, ends, ends[1:], strict=False):
                with progress.step(start, end):
                    pupil.learn(shelf, until)
            save_stages(stages, pack)

        progress.say(f"Learning {', '.join(shown)} from {len(learned)} pictures")
        teach_all(shelves[0], EXAM_AT if joining else 1, (0.05, 0.72 if joining else 0.95))
        after = examiner.both_ways(pack, windows)
        if joining:
            teach_all(shelves[1], 1, (0.72, 0.95))
        calibrate(pack, stages, examiner, windows + exam_windows(pack, learned, EXAM_WINDOWS))
        scores = {
            one.key: class_score(one.linear, *marks)
            for one, *marks in zip(pack.classes, before, after, strict=True)
            if one.key in shown
        }
        write_card(pack, *_story(labelled, base, held, bool(joining)), scores)
    return scores, len(held)


def _story(
    labelled: LabelledSet, base: Pack, held: Sequence[LabelledPicture], joined: bool
) -> tuple[str, str]:
    origin = f"The pack {base.name}, taught {', '.join(labelled.classes)} on {labelled.path.name}."
    if not held:
        return origin, "There were too few examples to hold any back, so nothing was measured."
    method = f"On {len(held)} held-back pictures, before the thresholds were chosen"
    return origin, method + (" and before the pack learned from these too." if joined else ".")
