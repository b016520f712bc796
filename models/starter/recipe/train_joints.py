"""Train the pack `joints`, which `units` finds mortar with, on this recipe's synthetic walls."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from lithoscope.datasets.examples import UNKNOWN, YES, Crop
from lithoscope.networks.export import to_onnx
from lithoscope.networks.small import SmallNetwork
from lithoscope.packs.manifest import NETWORK, Pack, PackClass, write_manifest
from lithoscope.training.augmentation import relight
from lithoscope.training.lessons import Lesson
from lithoscope.training.loop import Schedule
from lithoscope.training.stage_trainer import StageTrainer
from lithoscope.training.tutor import BATCH

from . import sources
from .fields import blur, field, grow
from .synthetic import films, lookalikes, scenes, surfaces
from .synthetic.brickwork import lay_bricks
from .synthetic.canvas import Canvas
from .synthetic.scenes import SceneSource
from .synthetic.stock import Stock
from .train import DATA

CROP = 192
BLEMISHES = {
    lookalikes.daylight: 0.3,
    lookalikes.weathering: 0.5,
    lookalikes.paint: 0.1,
    lookalikes.deep_joints: 0.3,
    lookalikes.raking_sun: 0.4,
    films.damp: 0.1,
    films.salts: 0.15,
    films.algae: 0.1,
    films.lichen: 0.1,
    lookalikes.cast_shadow: 0.1,
}


def draw(rng: np.random.Generator, stock: Stock) -> Crop:
    blank = np.zeros((len(sources.CLASSES), CROP, CROP), np.uint8)
    canvas = Canvas(rng, np.zeros((CROP, CROP, 3), np.float32), blank)
    walls = (lay_bricks, surfaces.lay_rubble, scenes.real_render, lay_ashlar)
    walls[rng.choice(4, p=(0.42, 0.28, 0.08, 0.22))](canvas, stock)
    joints = np.zeros((CROP, CROP), bool) if canvas.joints is None else canvas.joints > 0.35
    for painter, chance in BLEMISHES.items():
        if canvas.chance(chance):
            painter(canvas, stock)
    # The network draws at half size, where a fine joint must still be a line.
    joints = grow(joints, 1)
    target = np.where(joints, YES, grow(joints, 1) * UNKNOWN).astype(np.uint8)
    return Crop(relight(canvas.crop().rgb, rng), target[None])


def lay_ashlar(canvas: Canvas, stock: Stock) -> None:
    """Blocks of real stone in uneven courses, with joints that may be only a dark or pale line."""
    rng, course = canvas.rng, canvas.between(16, 70)
    blocks, top = np.zeros((CROP, CROP), np.float32), -rng.uniform(0, course)
    while top < CROP:
        ends = np.cumsum(course * rng.uniform(0.8, 3, 40)) - 3 * course
        blocks[max(0, int(top)) :] = np.searchsorted(ends, np.arange(CROP)) + blocks.max() + 1
        top += course * rng.uniform(0.7, 1.3)
    rows, columns = np.mgrid[:CROP, :CROP].astype(np.float32)
    wobble = canvas.noise(course, 0.6) * course * canvas.between(0.005, 0.05)
    blocks = field(
        cv2.remap(blocks, columns + wobble, rows + wobble.T, 0, None, cv2.BORDER_REPLICATE)
    )
    kind = stock.stone if canvas.chance(0.6) else stock.smooth
    faces = np.stack([field(kind.draw(rng, CROP).rgb[..., :3]) for _ in range(3)])
    faces += faces[0].mean(axis=(0, 1)) - faces.mean(axis=(1, 2), keepdims=True)
    index = blocks.astype(int)
    tones = field(rng.normal(1, canvas.between(0.02, 0.18), index.max() + 1))[index, None]
    chosen = rng.integers(3, size=index.max() + 1)[index]
    canvas.rgb = field(np.take_along_axis(faces, chosen[None, ..., None], 0)[0] * tones)
    brush = np.ones((int(rng.integers(2, 5)),) * 2, np.uint8)
    canvas.joints = blur(cv2.morphologyEx(blocks, cv2.MORPH_GRADIENT, brush) > 0, 0.6)
    shade = rng.uniform(0.15, 0.75) if canvas.chance(0.7) else rng.uniform(1.15, 1.5)
    canvas.darken(np.clip(canvas.joints * (0.9 + 0.3 * canvas.noise(course / 2)), 0, 1), shade)


def batches(data: Path) -> Iterator[list[Lesson]]:
    stock = next(one.stock for one in sources.load(data) if isinstance(one, SceneSource))
    stock, rng = replace(stock, course_heights=(14, 64)), np.random.default_rng(0)
    while True:
        yield [Lesson.of(draw(rng, stock)) for _ in range(BATCH)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--steps", type=int, default=1500)
    given = parser.parse_args()
    folder = Path(__file__).parents[2] / "joints"
    folder.mkdir(exist_ok=True)
    pack = Pack(folder / NETWORK, "joints", (PackClass("joint"),))
    torch.manual_seed(0)
    network = SmallNetwork(1, pretrained=True)
    network.shift_logits([2.5])  # Joints are not rare.
    StageTrainer(network, pack, Schedule(0, 2e-3, given.steps, frozen=0.08)).run(
        batches(given.data)
    )
    graph = to_onnx(network, {"image": torch.zeros(1, 3, CROP, CROP)}, any_size=True)
    pack.network_file.write_bytes(graph.SerializeToString())
    write_manifest(pack, folder)


if __name__ == "__main__":
    main()
