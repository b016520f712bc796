"""One resumable run on one stage of the starter. README.md lists the runs behind the pack."""

import argparse
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from lithoscope.datasets.examples import Example
from lithoscope.inference.careful import FOUNDATION_GRAPH
from lithoscope.networks.dino import Dino
from lithoscope.networks.export import export_foundation
from lithoscope.networks.loading import (
    NETWORK_DESCRIPTION,
    Stages,
    after_background,
    load_stages,
    save_stages,
)
from lithoscope.packs.loading import load_pack
from lithoscope.packs.manifest import NETWORK, Foundation, Pack, PackClass
from lithoscope.training.checkpoints import Checkpoint
from lithoscope.training.course import Course
from lithoscope.training.exams import Examiner
from lithoscope.training.full_training import FROZEN_SHARE, RATE, RATE_FROM_PACK, checkpoint_path
from lithoscope.training.loop import Schedule
from lithoscope.training.material import exam_parts

from . import sources

DATA = Path(__file__).parents[4] / "shared" / "data"
DINO = Foundation(
    "facebook/dinov2-small",
    "model.safetensors",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    megabytes=88,
    taps=(6, 11),
)
CLASSES = tuple(
    PackClass(key, min_area_px=30, linear=True)
    if key == "crack"
    else PackClass(key, min_area_px=200, reduction=2)
    for key in sources.CLASSES
)
# Cracks matter most, and have the only labels that are exact.
CLASS_WEIGHTS = tuple(2.5 if key == "crack" else 1.0 for key in sources.CLASSES)
EXAM_PARTS = {
    "crack-seg": 12,
    "dais-masonry": 22,
    "concrete-spalling": 8,
    "graffiti": 8,
    "sound-walls": 8,
    "decayed-walls": 20,
}


def untrained_pack(folder: Path) -> Pack:
    return Pack(
        folder / NETWORK, "starter", CLASSES, tile_size=960, network=NETWORK_DESCRIPTION,
        foundation=DINO, channels=after_background(len(CLASSES)),
    )  # fmt: skip


def exam_windows(held_out: Mapping[str, list[Example]]) -> list[Example]:
    rng, windows = np.random.default_rng(0), []
    for name, count in EXAM_PARTS.items():
        parts = [part for example in held_out.get(name, []) for part in exam_parts(example)]
        parts = [part for part in parts if part.damage_spots] or parts
        windows += [parts[index] for index in rng.permutation(len(parts))[:count]]
    return windows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=("careful", "small"))
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--small", type=Path, help="the pack whose small stage to start from")
    parser.add_argument("--careful", type=Path, help="the pack whose careful stage to start from")
    parser.add_argument("--without", nargs="*", default=[], help="sets to leave out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, default=DATA)
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.manual_seed(given.seed)
    given.output.mkdir(parents=True, exist_ok=True)
    pack = untrained_pack(given.output)
    fresh = Stages.untrained(pack, pretrained=True)
    small = load_stages(load_pack(given.small)).small if given.small else fresh.small
    head = load_stages(load_pack(given.careful)).head if given.careful else fresh.head
    if given.stage == "small" and not given.careful:
        pack, head = replace(pack, foundation=None), None
    else:
        export_foundation(Dino(DINO), given.output / FOUNDATION_GRAPH)
    goes_on = getattr(given, given.stage) is not None
    schedule = Schedule(
        60 * given.minutes,
        RATE_FROM_PACK if goes_on else RATE,
        frozen=FROZEN_SHARE if given.stage == "small" and not goes_on else 0,
    )
    held_out = sources.validation(given.data)
    course = Course(
        pack,
        Stages(small, head),
        sources.load(given.data, without=given.without),
        exam_windows({name: one for name, one in held_out.items() if name not in given.without}),
        {given.stage: schedule},
        Examiner(pack),
        rounds=max(3, round(given.minutes / 8)),
        seed=given.seed,
        class_weights=CLASS_WEIGHTS,
    )
    course.run(checkpoint := Checkpoint.open(checkpoint_path(given.output), repr(given)))
    # The walls' labels are too rough to choose a checkpoint by, and cracks are best at the end.
    course.stages.by_name[given.stage].load_state_dict(checkpoint.latest(given.stage))
    save_stages(course.stages, pack)


if __name__ == "__main__":
    main()
