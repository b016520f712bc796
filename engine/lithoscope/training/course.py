"""The recipe under `train` and the starter: the careful stage, then the small one as its pupil."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from lithoscope import progress
from lithoscope.datasets.examples import Example, Source
from lithoscope.inference.runtime import Runtime
from lithoscope.inference.torch_runtime import TorchRuntime
from lithoscope.networks.dino import Dino
from lithoscope.networks.loading import Stages, save_stages
from lithoscope.packs.manifest import Pack
from lithoscope.training.checkpoints import Checkpoint
from lithoscope.training.distillation import Teacher
from lithoscope.training.exams import Examiner, best_shifts, mean_score
from lithoscope.training.lessons import Lesson
from lithoscope.training.loop import Schedule
from lithoscope.training.rounds import take_course
from lithoscope.training.stage_trainer import StageTrainer
from lithoscope.training.tutor import SMALL_CROP, Tutor, batches, pooled, smaller

# Lessons kept for reuse. With their features they take a megabyte each.
POOL = 1200
# A heavy teacher's lesson costs as much as some fifty training passes over it.
TEACHER_USES = 24
TEACHER_POOL = 64


@dataclass(frozen=True)
class Course:
    """`pack` is written into its folder as it learns. `windows` are its validation pictures.

    A stage with no entry in `schedules` stays as it is. Each has `rounds` exams and checkpoints.
    """

    pack: Pack
    stages: Stages
    sources: Sequence[Source]
    windows: Sequence[Example]
    schedules: Mapping[str, Schedule]
    examiner: Examiner
    rounds: int
    seed: int = 0
    device: str = "cpu"
    class_weights: tuple[float, ...] = ()
    teacher: Teacher | None = None

    def run(self, checkpoint: Checkpoint) -> None:
        """Leave each stage at its best checkpoint, going on from `checkpoint` if it holds any."""
        names = [name for name in self.stages.by_name if name in self.schedules]
        for place, name in enumerate(names):
            with progress.step(place / len(names), (place + 1) / len(names)):
                self._train(name, checkpoint)
        save_stages(self.stages, self.pack)

    def _train(self, name: str, checkpoint: Checkpoint) -> None:
        stage, schedule = self.stages.by_name[name], self.schedules[name]
        trainer = StageTrainer(
            stage, self.pack, schedule, self.device, class_weights=self.class_weights
        )
        supply, exam = partial(self._batches, name), partial(self._examine, name)
        take_course(name, trainer, supply, exam, checkpoint, self.rounds, self.seed)

    def _examine(self, name: str) -> float | None:
        save_stages(self.stages, self.pack)
        return mean_score(self.examiner.marks(self.pack, self.windows, name))

    def _batches(self, name: str, rng: np.random.Generator) -> Iterator[list[Lesson]]:
        head = self.stages.head
        foundation = training_foundation(self.pack, self.examiner, self.device)
        tutor = Tutor(self.pack, self.sources, foundation)
        if name == "careful":
            return batches(
                pooled(lambda one: tutor.with_features(tutor.plain(one)), rng, uses=4, most=POOL)
            )
        fresh = (tutor.plain(rng, SMALL_CROP) for _ in count())
        if teacher := self.teacher:
            taught = pooled(
                lambda one: teacher.annotated(
                    tutor.plain(one, max(SMALL_CROP, teacher.lesson_size))
                ),
                rng,
                uses=TEACHER_USES,
                most=TEACHER_POOL,
            )
            return batches(fresh, smaller(taught, rng))
        if head is None:
            return batches(fresh)
        head.eval()
        distilled = pooled(
            lambda one: tutor.distilled(tutor.plain(one), head), rng, uses=6, most=POOL
        )
        return batches(fresh, smaller(distilled, rng))


def training_foundation(pack: Pack, examiner: Examiner, device: str) -> Runtime | None:
    """On a CPU, the very INT8 features that `segment` will use."""
    if pack.foundation and device != "cpu":
        return TorchRuntime(Dino(pack.foundation), device, pack.tile_size)
    return examiner.foundation


def calibrate(pack: Pack, stages: Stages, examiner: Examiner, windows: Sequence[Example]) -> None:
    """Give each stage of a saved pack its own best thresholds, by shifting its logits."""
    for name, stage in stages.by_name.items():
        stage.shift_logits(best_shifts(examiner.segmenter(pack, name), windows))
    save_stages(stages, pack)
