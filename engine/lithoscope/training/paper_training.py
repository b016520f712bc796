"""`train` for the papers' networks."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from lithoscope import progress
from lithoscope.datasets.examples import Example
from lithoscope.datasets.pictures import LabelledPicture, LabelledSet
from lithoscope.inference.segmenter import NetworkSegmenter, Segmenter
from lithoscope.inference.torch_runtime import LearningRuntime
from lithoscope.networks.papers.network import ARCHITECTURES, PaperNetwork
from lithoscope.networks.papers.saving import described, save_network
from lithoscope.packs.loading import load_pack
from lithoscope.packs.manifest import MANIFEST, NETWORK, STRIDE, Pack
from lithoscope.storage import staged_folder
from lithoscope.training.cards import CURVES, class_score, draw_curves, write_card
from lithoscope.training.drafts import class_for, draft_pack
from lithoscope.training.exams import best_shifts, marks_of, mean_score
from lithoscope.training.full_training import MOST_EXAM_WINDOWS, VALIDATION_METHOD, begin_run
from lithoscope.training.loop import Schedule, Trainer
from lithoscope.training.material import Shelf, ShelfSource, exam_windows
from lithoscope.training.paper_lessons import PaperTutor, class_areas
from lithoscope.training.recipes import Recipe, inverse_area_weights
from lithoscope.training.results import Budget, ClassScore
from lithoscope.training.rounds import take_course

SCALES = (0.6, 1.6)
RATE = 6e-4
ENCODER_PACE = 0.15
WEIGHT_DECAY = 0.01
# Exporting and checking 60 million weights takes this long, whatever the budget.
CLOSING_SECONDS = 15
# A CPU learns from a megapixel in about a minute, so a short run needs small lessons to take
# enough steps. For each side, the minutes from which it is affordable.
CPU_CROPS = {64: 0, 96: 5, 160: 30, 256: 180}
GPU_CROP = 512
CPU_EXAM_WINDOWS_A_MINUTE = 2


def train_paper_network(
    labelled: LabelledSet, recipe: Recipe, output: Path, budget: Budget, seed: int, device: str
) -> tuple[dict[str, ClassScore], dict[str, int]]:
    """Write the pack. Returns each class's scores, and the steps taken."""
    name, minutes = recipe.architecture, budget.seconds / 60
    learned, held, checkpoint = begin_run(labelled, output, budget, seed, repr(recipe))
    crop = recipe.crop or _affordable_crop(learned, minutes, device)
    with staged_folder(output, MANIFEST) as folder:
        pack = _draft(labelled, learned, recipe, folder, crop)
        pack = replace(pack, name=output.absolute().name)
        network = PaperNetwork.named(name, 1 + len(pack.classes), pretrained=True)
        wanted = CPU_EXAM_WINDOWS_A_MINUTE * minutes if device == "cpu" else MOST_EXAM_WINDOWS
        windows = exam_windows(pack, held, min(MOST_EXAM_WINDOWS, max(1, wanted)))
        with progress.step(0.02, 0.05):
            shelf = Shelf(pack, learned, seed)
        areas = class_areas(shelf.examples())
        weights = inverse_area_weights(areas if recipe.weighted else [1] * len(areas))
        named = zip(("background", *pack.keys), weights, strict=True)
        weighting = "Loss weights: " + ", ".join(f"{key} {one:.3f}" for key, one in named) + "."
        progress.say(weighting)
        tutor = PaperTutor(pack, ShelfSource(shelf, SCALES), areas, weights, crop, recipe.batch)
        seconds = max(0.96 * budget.left() - CLOSING_SECONDS, budget.seconds / 2)
        schedule = Schedule(
            seconds, RATE, budget.steps, recipe.frozen, False, ENCODER_PACE, WEIGHT_DECAY
        )
        trainer = Trainer(network, tutor.loss, schedule, device, network.model.backbone)
        live = NetworkSegmenter(pack, LearningRuntime(network, device))
        rounds = max(1, min(20, round(minutes / 2)))
        with progress.step(0.05, 0.9):
            take_course(
                name, trainer, tutor.batches, lambda: mean_score(marks_of(live, windows)),
                checkpoint, rounds, seed,
            )  # fmt: skip
        scores = _settle(network, live, windows, recipe)
        save_network(network, pack)
        origin = (
            f"{ARCHITECTURES[name].label}, built by mmsegmentation and trained from ImageNet "
            f"weights on {len(learned)} pictures of {labelled.path.name}: "
            f"{trainer.position.step} steps of {recipe.batch} crops of {crop} px, with seed "
            f"{seed}. {weighting}"
        )
        write_card(pack, origin, VALIDATION_METHOD.format(len(held)), scores)
        draw_curves(checkpoint.curve, folder / CURVES)
    checkpoint.path.unlink()
    return scores, {name: trainer.position.step}


def _affordable_crop(pictures: Sequence[LabelledPicture], minutes: float, device: str) -> int:
    side = max(side for side, least in CPU_CROPS.items() if minutes >= least)
    typical = int(statistics.median(min(picture.size) for picture in pictures))
    fitting = max(min(CPU_CROPS), typical // STRIDE * STRIDE)
    return min(side if device == "cpu" else GPU_CROP, fitting)


def _draft(
    labelled: LabelledSet,
    learned: Sequence[LabelledPicture],
    recipe: Recipe,
    folder: Path,
    tile: int,
) -> Pack:
    """Its tiles are as large as its lessons: these networks pool over all that they see."""
    starter = load_pack()
    classes = [replace(class_for(key, starter, learned), reduction=1) for key in labelled.classes]
    blank = Pack(
        folder / NETWORK,
        recipe.architecture,
        tuple(classes),
        activation="none",
        tile_size=tile,
        tile_margin=max(8, tile // 16),
        fixed_shape=(tile, tile),
        network=described(recipe.architecture, 1 + len(classes)),
        preprocessing=recipe.preprocessing,
    )
    return draft_pack(blank, folder, blank.name, classes, learned)


def _settle(
    network: PaperNetwork, live: Segmenter, windows: Sequence[Example], recipe: Recipe
) -> dict[str, ClassScore]:
    """Choose the thresholds, and score the network with them."""
    if recipe.calibrated:
        network.shifts[1:] += torch.tensor(best_shifts(live, windows)).to(network.shifts)
    return {
        one.key: class_score(one.linear, None, (mark, mark))
        for one, mark in zip(live.pack.classes, marks_of(live, windows), strict=True)
    }
