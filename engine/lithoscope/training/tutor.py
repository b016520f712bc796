"""Makes lessons for either stage from sources of crops, and deals them out in batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from lithoscope.datasets.examples import Source
from lithoscope.inference.foundation import WINDOW
from lithoscope.inference.runtime import Runtime
from lithoscope.inference.segmenter import normalise
from lithoscope.networks.stage import Stage
from lithoscope.packs.manifest import Pack
from lithoscope.training.augmentation import relight
from lithoscope.training.exams import in_parallel
from lithoscope.training.lessons import Lesson, draw_crop, draw_mosaic
from lithoscope.training.stage_trainer import half_size_logits

BATCH = 8
SMALL_CROP = 192
# The careful stage's word on an unlabelled pixel, against a label's.
TEACHER_TRUST = 0.5


@dataclass(frozen=True)
class Tutor:
    """`light` is how much lighting is varied, and `mosaics` the share of lessons that are one."""

    pack: Pack
    sources: Sequence[Source]
    foundation: Runtime | None = None
    light: float = 1.0
    mosaics: float = 0.05

    def plain(self, rng: np.random.Generator, size: int = WINDOW) -> Lesson:
        draw = draw_mosaic if rng.random() < self.mosaics else draw_crop
        lesson = Lesson.of(draw(self.sources, rng, size))
        return replace(lesson, rgb=relight(lesson.rgb, rng, self.light))

    def with_features(self, lesson: Lesson) -> Lesson:
        assert self.foundation
        (features,) = self.foundation.run(normalise([lesson.rgb], self.pack, WINDOW, WINDOW))
        return replace(lesson, features=features.astype(np.float16))

    def distilled(self, lesson: Lesson, teacher: Stage) -> Lesson:
        """The lesson with the teacher's opinion wherever it has no label."""
        logits = opinion(teacher, self.pack, self.with_features(lesson))
        return lesson.completed(1 / (1 + np.exp(-logits.clip(-20, 20))), TEACHER_TRUST)


@torch.no_grad()
def opinion(network: Stage, pack: Pack, lesson: Lesson) -> NDArray[np.float32]:
    return half_size_logits(network, pack, [lesson])[0].cpu().numpy()


def pooled(
    make: Callable[[np.random.Generator], Lesson],
    rng: np.random.Generator,
    *,
    uses: int,
    most: int,
) -> Iterator[Lesson]:
    """Endless lessons from the `most` latest, of which each serves about `uses` times.

    A lesson's features cost as much as several training passes over it.
    """
    pool: list[Lesson] = []
    while True:
        # Until the pool has some size, repeating its lessons would only teach them by heart.
        repeats = min(uses, 1 + len(pool) * 8 // most)
        pool = pool[BATCH - most :] + in_parallel(make, rng.spawn(BATCH))
        yield from pool[-BATCH:]
        yield from (pool[i] for i in rng.integers(len(pool), size=BATCH * (repeats - 1)))


def smaller(lessons: Iterator[Lesson], rng: np.random.Generator) -> Iterator[Lesson]:
    """For the small network: another part of each lesson, in other light, every time."""
    for lesson in lessons:
        part = lesson.part(SMALL_CROP, rng)
        yield replace(part, rgb=relight(part.rgb, rng, 0.4))


def batches(*supplies: Iterator[Lesson]) -> Iterator[list[Lesson]]:
    """Batches to which each supply gives an equal share."""
    while True:
        yield [next(supplies[place % len(supplies)]) for place in range(BATCH)]
