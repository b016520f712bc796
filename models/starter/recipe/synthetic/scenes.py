"""Sources that compose a wall, its look-alikes and its damage."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from lithoscope.datasets.examples import Crop

from ..fields import field
from ..sources_walls import CLASSES
from . import additions, cracks, films, lookalikes, losses
from .brickwork import lay_bricks
from .canvas import Canvas
from .stock import Stock

Painter = Callable[[Canvas, Stock], None]

# Each with the chance that it appears, in the order in which they lie on a wall.
MASONRY_CRACKS: Mapping[Painter, float] = {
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
DECAY: Mapping[Painter, float] = {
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
    """`walls` gives the shares of real masonry, drawn brickwork, render and other surfaces."""

    name: str
    weight: float
    stock: Stock
    walls: tuple[float, float, float, float]
    painters: Mapping[Painter, float]

    def draw(self, rng: np.random.Generator, size: int) -> Crop:
        canvas = self._wall(rng, size)
        for painter, chance in self.painters.items():
            if canvas.chance(chance):
                painter(canvas, self.stock)
        return canvas.crop()

    def _wall(self, rng: np.random.Generator, size: int) -> Canvas:
        kind = rng.choice(("masonry", "brickwork", "render", "other"), p=self.walls)
        if kind == "masonry":
            crop = self.stock.masonry.draw(rng, size)
            return Canvas(rng, field(crop.rgb[..., :3]), crop.target, field(crop.rgb[..., 3]) / 255)
        if kind == "other":
            crop = self.stock.other.draw(rng, size)
            return Canvas(rng, field(crop.rgb), crop.target)
        blank = np.zeros((len(CLASSES), size, size), np.uint8)
        canvas = Canvas(rng, np.zeros((size, size, 3), np.float32), blank)
        if kind == "brickwork":
            lay_bricks(canvas, self.stock)
        else:
            canvas.rgb = self.stock.render(canvas)
        return canvas
