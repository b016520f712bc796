"""What the background model learns from: street photos, redressed, and bare walls."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from lithoscope.datasets.examples import (
    NO,
    UNKNOWN,
    YES,
    Crop,
    Example,
    PictureSource,
    Pixels,
    Source,
)
from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.datasets.shapes import Mask

CLASSES = ("sky", "window", "street", "vegetation")
SIDE = 384
STREET = ("street", "car", "traffic-infrastructure")
# These may be masonry, or hold some, so they say nothing about street or windows.
MIXED = ("fence", "non-building-infrastructure", "shop")
CLOSE_UPS = ("crack-seg", "dais-masonry", "concrete-spalling")
SKIES = ((70, 130, 215), (120, 170, 230), (165, 200, 240), (200, 208, 220), (245, 247, 250))


def street_photos(data: Path, split: str) -> list[Example]:
    """With a fifth plane, which is YES on the bare wall."""
    examples = []
    for picture in read_labelled_folder(data / "damage" / "facades" / split).pictures:
        rgb = _reduced(picture.read_rgb())
        drawn = picture.read_labels().masks
        masks = {key: _reduced(mask.view(np.uint8)) > 0 for key, mask in drawn.items()}
        examples.append(Example(str(picture.path), rgb, _planes(rgb, masks)))
    return examples


def _planes(rgb: Pixels, masks: dict[str, Mask]) -> tuple[Pixels, ...]:
    def union(*keys: str) -> Mask:
        return np.any([masks[key] for key in keys], axis=0)

    green, street, mixed = union("vegetation"), union(*STREET), union(*MIXED)
    window = masks["window"] & ~green & ~street
    wall = masks["facade"] & ~union(*set(masks) - {"facade"})
    # The set has no sky class: it is what is unlabelled, smooth and open to the top.
    blank = ~union(*masks)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    smooth = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < 14
    _, pieces = cv2.connectedComponents((blank & smooth).view(np.uint8), connectivity=4)
    sky = np.isin(pieces, pieces[:3]) & (pieces > 0)
    pairs = [
        (sky, blank | green),  # Sky shows through bare trees.
        (window, mixed | green | blank),
        (street & ~green, mixed | blank),
        (green, blank & ~sky),
        (wall, ~wall),
    ]
    return tuple(np.select(pair, [YES, UNKNOWN], NO).astype(np.uint8) for pair in pairs)


def walls(data: Path, *, held_out: bool) -> list[Example]:
    """Every fourth wall is held out."""
    paths = sorted((data / "walls" / "photos").glob("*.jpg"))
    return [_bare(path) for index, path in enumerate(paths) if (index % 4 == 0) == held_out]


def close_ups(data: Path, split: str) -> list[Example]:
    folders = [data / "damage" / name / split / "images" for name in CLOSE_UPS]
    return [_bare(path) for folder in folders for path in sorted(folder.glob("*"))[:300:2]]


def _bare(path: Path) -> Example:
    rgb = np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), np.uint8)
    return Example(str(path), _reduced(rgb), (NO,) * len(CLASSES))


def _reduced(picture: Pixels) -> Pixels:
    return np.asarray(cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.uint8)


@dataclass(frozen=True)
class RedressedStreets:
    """The photos show modern render at dusk. Some get synthetic masonry and a daytime sky."""

    photos: PictureSource
    masonry: PictureSource
    weight: float
    name: str = "streets"

    def draw(self, rng: np.random.Generator, size: int) -> Crop:
        crop = self.photos.draw(rng, size)
        rgb = 255 * (crop.rgb / np.float32(255)) ** rng.uniform(0.6, 1.05)
        if rng.random() < 0.4:
            light = cv2.blur(rgb.mean(axis=2), (3, 3))[..., None]
            masonry = self.masonry.draw(rng, size).rgb.astype(np.float32)
            masonry *= (light / masonry.mean()) ** rng.uniform(0.4, 1)
            rgb = _blended(rgb, masonry, crop.target[-1] == YES)
        if rng.random() < 0.4:
            top, low = np.array(SKIES)[np.sort(rng.integers(len(SKIES), size=2))]
            sky = np.linspace(top, low, size)[:, None]
            clouds = cv2.resize(rng.normal(-0.2, 0.4, (8, 5)), (size, size), interpolation=2)
            sky = sky + (245 - sky) * np.clip(clouds, 0, 1)[..., None] * rng.integers(2)
            rgb = _blended(rgb, sky, crop.target[0] == YES)
        return Crop(np.clip(rgb, 0, 255).astype(np.uint8), crop.target[: len(CLASSES)])


def _blended(under: np.ndarray, over: np.ndarray, where: Mask) -> np.ndarray:
    alpha = cv2.GaussianBlur(where.astype(np.float32), (0, 0), 0.7)[..., None]
    return under + (over - under) * alpha


def training_sources(data: Path) -> Sequence[Source]:
    streets = street_photos(data, "train")
    photos = PictureSource("photos", streets, scales=(0.7, 2.2), on_damage=0.4, upright=1)
    masonry = PictureSource("walls", walls(data, held_out=False), 0.13, (0.4, 2), upright=0.9)
    return [
        RedressedStreets(photos, masonry, 0.74),
        masonry,
        PictureSource("close-ups", close_ups(data, "train"), 0.13, (0.7, 1.6)),
    ]
