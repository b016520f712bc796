"""Sources that compose a wall, its look-alikes and its damage."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from lithoscope.datasets.examples import Crop

from ..fields import field
from ..sources_walls import CLASSES
from . import additions, cracks, films, lookalikes, losses, surfaces
from .brickwork import lay_bricks
from .canvas import Canvas
from .stock import Stock

Painter = Callable[[Canvas, Stock], None]


def real_masonry(canvas: Canvas, stock: Stock) -> None:
    crop = stock.masonry.draw(canvas.rng, canvas.size)
    canvas.rgb, canvas.target = field(crop.rgb[..., :3]), crop.target
    canvas.joints = field(crop.rgb[..., 3]) / 255


def real_render(canvas: Canvas, stock: Stock) -> None:
    canvas.rgb = stock.render(canvas)


def real_other(canvas: Canvas, stock: Stock) -> None:
    crop = stock.other.draw(canvas.rng, canvas.size)
    canvas.rgb, canvas.target = field(crop.rgb), crop.target


CRACKED_WALLS: Mapping[Painter, float] = {
    real_masonry: 0.55,
    lay_bricks: 0.34,
    surfaces.lay_rubble: 0.04,
    real_render: 0.04,
    real_other: 0.03,
}
SOUND_WALLS: Mapping[Painter, float] = {
    real_masonry: 0.15,
    lay_bricks: 0.1,
    surfaces.lay_rubble: 0.2,
    surfaces.lay_planks: 0.17,
    surfaces.lay_tiles: 0.15,
    real_render: 0.11,
    real_other: 0.12,
}
# Every drawn surface decays too, or looking drawn would be a sign of being sound.
DECAYED_WALLS: Mapping[Painter, float] = {
    real_masonry: 0.36,
    lay_bricks: 0.08,
    surfaces.lay_rubble: 0.05,
    surfaces.lay_planks: 0.05,
    surfaces.lay_tiles: 0.04,
    real_render: 0.25,
    real_other: 0.17,
}

# Each with the chance that it appears, in the order in which they lie on a wall.
MASONRY_CRACKS: Mapping[Painter, float] = {
    lookalikes.daylight: 0.4,
    lookalikes.paint: 0.06,
    lookalikes.deep_joints: 0.15,
    lookalikes.raking_sun: 0.65,
    lookalikes.repair: 0.08,
    films.salts: 0.04,
    films.algae: 0.03,
    cracks.crack: 0.6,
    additions.plants: 0.03,
    lookalikes.cable: 0.18,
    lookalikes.cast_shadow: 0.18,
}
SOUND: Mapping[Painter, float] = {
    lookalikes.daylight: 0.2,
    lookalikes.paint: 0.15,
    lookalikes.weathering: 0.6,
    lookalikes.deep_joints: 0.15,
    lookalikes.raking_sun: 0.3,
    lookalikes.repair: 0.1,
    lookalikes.cable: 0.08,
    lookalikes.cast_shadow: 0.12,
}
DECAY: Mapping[Painter, float] = {
    lookalikes.weathering: 0.3,
    lookalikes.paint: 0.1,
    lookalikes.raking_sun: 0.15,
    lookalikes.repair: 0.1,
    losses.cavity: 0.1,
    losses.fallen_render: 0.18,
    losses.flaking_paint: 0.12,
    losses.real_spall: 0.08,
    films.damp: 0.2,
    films.salts: 0.15,
    films.algae: 0.16,
    films.mould: 0.05,
    films.lichen: 0.07,
    cracks.crack: 0.16,
    films.moss: 0.1,
    additions.graffiti: 0.12,
    additions.plants: 0.14,
    lookalikes.cable: 0.08,
    lookalikes.cast_shadow: 0.14,
}


@dataclass(frozen=True)
class SceneSource:
    """`walls` gives the share of each way to start a scene."""

    name: str
    weight: float
    stock: Stock
    walls: Mapping[Painter, float]
    painters: Mapping[Painter, float]

    def draw(self, rng: np.random.Generator, size: int) -> Crop:
        blank = np.zeros((len(CLASSES), size, size), np.uint8)
        canvas = Canvas(rng, np.zeros((size, size, 3), np.float32), blank)
        list(self.walls)[rng.choice(len(self.walls), p=list(self.walls.values()))](
            canvas, self.stock
        )
        for painter, chance in self.painters.items():
            if canvas.chance(chance):
                painter(canvas, self.stock)
        return canvas.crop()
