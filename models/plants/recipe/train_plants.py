"""Train the plant detector from the starter's encoder. An interrupted run goes on."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from lithoscope.detectors.course import Course
from lithoscope.detectors.crops import Crops
from lithoscope.detectors.loading import detector_pack
from lithoscope.detectors.methods import Method
from lithoscope.detectors.objective import Pupil
from lithoscope.detectors.starts import read_start
from lithoscope.packs.loading import shipped_pack
from lithoscope.training.checkpoints import Checkpoint
from lithoscope.training.drafts import training_device
from lithoscope.training.full_training import checkpoint_path

from .plant_scenes import KEY, REDUCTION, Scenes, read_weeds

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
VALIDATION_SCENES = 80
TILE_MARGIN = 128


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--steps", type=int, help="instead of training by the clock")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--crop", type=int, default=256)
    parser.add_argument("--start", type=Path, default=shipped_pack("starter"))
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.manual_seed(0)
    given.output.mkdir(parents=True, exist_ok=True)
    rng, others = np.random.default_rng(0), Scenes.of(given.data, "val")
    held = [others.scene(rng).zoomed(REDUCTION) for _ in range(VALIDATION_SCENES)]
    detector = read_start(given.start).detector([KEY], Method(), REDUCTION)
    course = Course(
        replace(detector_pack(given.output, "plants", [KEY]), tile_margin=TILE_MARGIN),
        Pupil(detector, Method(), [1], None),
        # A scene holds several plants already, and a mosaic costs four scenes.
        Crops(Scenes.of(given.data, "train"), given.crop, mosaic=0.1),
        held + read_weeds(given.data, "val"),
        rounds=4,
        device=training_device(given.device),
    )
    checkpoint = Checkpoint.open(checkpoint_path(given.output), repr(given))
    print(*course.run(60 * given.minutes, given.steps, checkpoint))
    checkpoint.path.unlink()


if __name__ == "__main__":
    main()
