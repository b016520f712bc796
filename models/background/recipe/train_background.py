"""Train the background model."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from lithoscope.networks.export import to_onnx
from lithoscope.networks.small import SmallNetwork
from lithoscope.packs.manifest import NETWORK, Pack, PackClass, write_manifest
from lithoscope.training.augmentation import relight
from lithoscope.training.lessons import Lesson, draw_crop
from lithoscope.training.loop import Schedule
from lithoscope.training.stage_trainer import StageTrainer
from lithoscope.training.tutor import BATCH

from .street_scenes import CLASSES, SIDE, training_sources

CROP = 192
# Wall that is left out is never surveyed, so leaving out needs more than even odds.
THRESHOLDS = {"sky": 0.7, "window": 0.7, "street": 0.7, "vegetation": 0.5}


def batches(data: Path) -> Iterator[list[Lesson]]:
    sources, rng = training_sources(data), np.random.default_rng(0)
    while True:
        crops = [draw_crop(sources, rng, CROP) for _ in range(BATCH)]
        yield [Lesson.of(replace(crop, rgb=relight(crop.rgb, rng))) for crop in crops]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[1])
    arguments = parser.parse_args()
    classes = tuple(PackClass(key, THRESHOLDS[key]) for key in CLASSES)
    pack = Pack(arguments.output / NETWORK, "background", classes, tile_size=SIDE)
    torch.manual_seed(0)
    network = SmallNetwork(len(CLASSES), pretrained=True)
    network.shift_logits([2.0] * len(CLASSES))  # These classes are not rare.
    trainer = StageTrainer(network, pack, Schedule(0, 2e-3, arguments.steps, frozen=0.08))
    supply = batches(arguments.data)
    for tenth in range(1, 11):
        trainer.run(supply, until=tenth / 10)
        print(f"step {trainer.position.step}: loss {trainer.position.loss:.3f}", flush=True)
    graph = to_onnx(network, {"image": torch.zeros(1, 3, SIDE, SIDE)}, any_size=True)
    pack.network_file.write_bytes(graph.SerializeToString())
    write_manifest(pack, pack.folder)


if __name__ == "__main__":
    main()
