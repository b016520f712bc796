"""A crop being painted on, with its labels kept in step."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from lithoscope.datasets.examples import NO, UNKNOWN, YES, Crop, Pixels, log_uniform

from ..fields import Field, Mask, blur, field, noise, ramp, shift
from ..sources_walls import CLASSES


@dataclass
class Canvas:
    """`joints` is 0 on the face of the wall and 1 deep in a joint; None on a smooth wall."""

    rng: np.random.Generator
    rgb: Field
    target: Pixels
    joints: Field | None = None

    def __post_init__(self) -> None:
        angle = self.rng.normal(0, 0.7)
        self.shadow_direction = (float(np.sin(angle)), float(np.cos(angle)))

    @property
    def size(self) -> int:
        return len(self.rgb)

    @property
    def joints_sure(self) -> bool:
        """Whether the joints form a network. Shadows in stray ones would look like cracks."""
        if self.joints is None:
            return False
        _, _, stats, _ = cv2.connectedComponentsWithStats((self.joints > 0.5).astype(np.uint8))
        areas = stats[1:, cv2.CC_STAT_AREA]
        return bool(areas.size and areas.max() > 0.45 * areas.sum())

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        """Log-uniform, as suits a length."""
        return log_uniform(self.rng, low, high)

    def noise(self, grain: float, roughness: float = 0.55, tall: float = 1) -> Field:
        return noise(self.rng, self.size, grain, roughness, tall)

    def patches(self, share: float, grain: float, roughness: float = 0.5, tall: float = 1) -> Field:
        """Noise that is positive on about `share` of the canvas."""
        values = self.noise(grain, roughness, tall)
        return values - float(np.quantile(values[::4, ::4], 1 - share))

    def colour_near(self, palette: ArrayLike, spread: float = 0.07) -> Field:
        colour = self.rng.choice(field(palette)) * self.rng.uniform(0.75, 1.2)
        return field(colour * self.rng.normal(1, spread, 3))

    def texture(self, strength: float = 1) -> Field:
        """The wall's light and shade around 1, which shows through a film or a coat of paint."""
        grey = field(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY))
        return field(np.clip(1 + strength * (grey / (grey.mean() + 1) - 1), 0.2, 1.8))[..., None]

    def blend(self, alpha: ArrayLike, colour: ArrayLike) -> None:
        weight = field(alpha)
        layer = np.empty_like(self.rgb)
        layer[:] = field(colour)
        self.rgb = field(cv2.blendLinear(layer, self.rgb, weight, 1 - weight))

    def cover(self, alpha: ArrayLike, colour: ArrayLike) -> None:
        """Blend in something opaque: damage under it is gone."""
        self.blend(alpha, colour)
        self.target *= field(alpha) < 0.6

    def darken(self, alpha: ArrayLike, factor: ArrayLike) -> None:
        weight = field(alpha)
        factors = np.broadcast_to(factor, 3).tolist()
        self.rgb *= cv2.merge([1 - weight * (1 - f) for f in factors])

    def cast(self, alpha: ArrayLike, length: float) -> Field:
        """Where the shadow of `alpha` falls, if it stands off the wall."""
        right, down = self.shadow_direction
        return blur(shift(alpha, right * length, down * length), 0.5 + 0.15 * abs(length))

    def emboss(self, height: Field) -> Field:
        """Light and shade around 1 on a rough surface."""
        return field(np.clip(1 + height - shift(height, *self.shadow_direction), 0.3, 1.6))

    def mark(self, key: str, sure: Mask, doubt: Mask | None = None) -> None:
        plane = self.target[CLASSES.index(key)]
        if doubt is not None:
            plane[doubt & (plane == NO)] = UNKNOWN
        plane[sure] = YES

    def mark_film(self, key: str, alpha: Field, before: Field) -> None:
        """Label a soft-edged film, but only where it made a difference that one can see."""
        change = field(cv2.transform(cv2.absdiff(self.rgb, before), np.full((1, 3), 1 / 3)))
        dense = blur(alpha, 2)
        self.mark(key, (dense > 0.45) & (blur(change, 3) > 7), dense > 0.15)

    def crop(self) -> Crop:
        # One lens and one sensor over everything, so that what was drawn is no sharper or cleaner.
        image = blur(self.rgb, self.rng.uniform(0.3, 0.75))
        image += (self.rng.random((self.size, self.size, 1), np.float32) - 0.5) * self.between(1, 9)
        return Crop(np.clip(image, 0, 255).astype(np.uint8), self.target)


def edge(values: Field) -> Field:
    """An anti-aliased mask of where `values` is positive."""
    return blur(ramp(values, 0, 1e-3), 0.6)
