"""`train`: the starter's recipe on a user's labelled pictures."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from lithoscope import progress
from lithoscope.datasets.pictures import LabelledPicture, LabelledSet
from lithoscope.inference.loading import load_segmenter
from lithoscope.packs.manifest import MANIFEST, Pack, Preprocessing
from lithoscope.storage import checksum, staged_folder
from lithoscope.training.cards import CURVES, class_score, draw_curves, write_card
from lithoscope.training.checkpoints import Checkpoint
from lithoscope.training.course import Course, calibrate
from lithoscope.training.distillation import Teacher
from lithoscope.training.drafts import class_for, draft_pack, draft_stages
from lithoscope.training.exams import Examiner
from lithoscope.training.loop import Schedule
from lithoscope.training.material import Shelf, ShelfSource, exam_windows, sides
from lithoscope.training.results import Budget, ClassScore

SCALES = (0.5, 1.7)
RATE = 3e-3
# Trained weights need less of a push than random ones.
RATE_FROM_PACK = 1.5e-3
FROZEN_SHARE = 0.05
# The share of the time that is kept for the thresholds and the last exam.
CLOSING_SHARE = 0.08
EXAM_WINDOWS_A_MINUTE = 40
MOST_EXAM_WINDOWS = 400
VALIDATION_METHOD = (
    "On a sample of {} validation pictures, which also chose the checkpoint and any thresholds. "
    "Use `evaluate` on a test split for an unbiased figure."
)


@dataclass(frozen=True)
class Settings:
    careful: bool
    from_scratch: bool
    seed: int
    device: str
    teacher: Pack | None = None
    preprocessing: Preprocessing | None = None


def checkpoint_path(output: Path) -> Path:
    return output.absolute().with_name(f"{output.absolute().name}.checkpoint.safetensors")


def train_pack(
    labelled: LabelledSet, base: Pack, output: Path, budget: Budget, settings: Settings
) -> tuple[dict[str, ClassScore], dict[str, int]]:
    """Write the pack. Returns each class's scores and each stage's steps."""
    sources_used = [checksum(one.network_file) for one in (base, settings.teacher) if one]
    run = repr((sources_used, replace(settings, device="", teacher=None)))
    learned, held, checkpoint = begin_run(labelled, output, budget, settings.seed, run)
    with staged_folder(output, MANIFEST) as folder:
        classes = [class_for(key, base, learned) for key in labelled.classes]
        pack = draft_pack(base, folder, output.absolute().name, classes, learned)
        pack = pack if settings.careful else replace(pack, foundation=None)
        pack = replace(pack, preprocessing=settings.preprocessing or base.preprocessing)
        teacher = None
        if settings.teacher:
            teacher = Teacher(load_segmenter(settings.teacher, settings.device), pack)
        stages = draft_stages(base, pack, from_scratch=settings.from_scratch)
        examiner = Examiner(pack)
        minutes = budget.seconds / 60
        windows = exam_windows(pack, held, min(MOST_EXAM_WINDOWS, EXAM_WINDOWS_A_MINUTE * minutes))
        with progress.step(0.02, 0.05):
            shelf = Shelf(pack, learned, settings.seed)
        before = examiner.both_ways(pack, windows)
        smallest = SCALES[0] / max(one.reduction for one in classes)
        sources = [ShelfSource(shelf, (smallest, SCALES[1]))]
        schedule = Schedule(
            budget.left() * (1 - CLOSING_SHARE) / len(stages.by_name),
            RATE if settings.from_scratch else RATE_FROM_PACK,
            budget.steps,
        )
        schedules = {"careful": schedule, "small": replace(schedule, frozen=FROZEN_SHARE)}
        rounds = max(4, min(20, round(minutes / 2)))
        course = Course(
            pack, stages, sources, windows, schedules, examiner, rounds, settings.seed,
            settings.device, teacher=teacher,
        )  # fmt: skip
        with progress.step(0.05, 0.95):
            course.run(checkpoint)
        calibrate(pack, stages, examiner, windows)
        after = examiner.both_ways(pack, windows)
        scores = {
            one.key: class_score(one.linear, *marks)
            for one, *marks in zip(classes, before, after, strict=True)
        }
        start = "ImageNet weights" if settings.from_scratch else f"the pack {base.name}"
        start += f" and learning from {settings.teacher.name}" if settings.teacher else ""
        write_card(
            pack,
            f"Trained on {len(learned)} pictures of {labelled.path.name}, starting from {start}, "
            f"with seed {settings.seed}.",
            VALIDATION_METHOD.format(len(held)),
            scores,
        )
        draw_curves(checkpoint.curve, folder / CURVES)
    checkpoint.path.unlink()
    return scores, {point.stage: point.step for point in checkpoint.curve}


def begin_run(
    labelled: LabelledSet, output: Path, budget: Budget, seed: int, settings: str
) -> tuple[list[LabelledPicture], list[LabelledPicture], Checkpoint]:
    """The pictures to learn from, those to validate on, and what an earlier attempt left.

    `settings` and the pictures tell one run from another. The time may change between attempts.
    """
    torch.manual_seed(seed)
    with progress.step(0, 0.02):
        learned, held = sides(labelled, seed)
    if not held:
        progress.warn(
            "No pictures could be kept for validation, so the pack's quality is not measured. "
            "Add pictures of another wall."
        )
    digest = hashlib.sha256(repr((settings, seed, budget.steps, labelled.classes)).encode())
    for picture in labelled.pictures:
        digest.update(repr((picture.name, picture.split, picture.pixel_size_m)).encode())
    checkpoint = Checkpoint.open(checkpoint_path(output), digest.hexdigest())
    if checkpoint.curve:
        progress.say(f"Going on from {checkpoint.path}")
    return learned, held, checkpoint
