"""The few colours that a wall comes down to: K-Means on a sample of its pixels, in CIELab."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope import progress
from lithoscope.background.finders import Finder
from lithoscope.background.overview import read_overview
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.area import read_area
from lithoscope.imagery.orthophoto import open_orthophoto

Lab = NDArray[np.float32]

SAMPLE_SIZE = 40_000
MOST_IMAGES = 32
ATTEMPTS = 3
# A colour difference that nobody sees. Such clusters would only divide the noise.
SAME_COLOUR = 2.3


@dataclass(frozen=True)
class Palette:
    """The clusters' centres, from dark to light."""

    centres: Lab

    def nearest(self, lab: Lab) -> NDArray[np.intp]:
        """Each pixel's cluster, from 0."""
        closeness = lab.reshape(-1, 3) @ (2 * self.centres.T) - (self.centres**2).sum(axis=1)
        return closeness.argmax(axis=1).reshape(lab.shape[:-1])

    @property
    def colours(self) -> list[str]:
        """As #rrggbb."""
        rgb = cv2.cvtColor(self.centres[None], cv2.COLOR_Lab2RGB)[0].clip(0, 1)
        return ["#" + np.round(255 * one).astype(np.uint8).tobytes().hex() for one in rgb]


@dataclass(frozen=True)
class Sample:
    """`image_px` is how many pixels the building usually has in one image."""

    colours: Lab
    image_px: float


def to_lab(rgb: NDArray[np.uint8]) -> Lab:
    return np.asarray(cv2.cvtColor(rgb / np.float32(255), cv2.COLOR_RGB2Lab), np.float32)


def fit_palette(sample: Lab, count: int) -> Palette:
    """The same sample always gives the same palette, so that its numbers can be named later."""
    cv2.setRNGSeed(1)
    stop = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 50, 0.05)
    labels = np.empty(len(sample), np.int32)
    count = min(count, len(sample))
    # As a column of three-channel points, since a single row would be read as three points.
    _, _, centres = cv2.kmeans(
        sample[:, None], count, labels, stop, ATTEMPTS, cv2.KMEANS_PP_CENTERS
    )
    distinct: list[Lab] = []
    for centre in sorted(centres.reshape(-1, 3), key=tuple):
        if all(np.linalg.norm(centre - other) > SAME_COLOUR for other in distinct):
            distinct.append(centre.astype(np.float32))
    return Palette(np.array(distinct, np.float32))


def sample_colours(images: Sequence[Path], finder: Finder | None, aoi: Path | None) -> Sample:
    """Of the building alone. The images of a folder share one sample, and so one palette."""
    rng = np.random.default_rng(0)
    wanted = min(len(images), MOST_IMAGES)
    samples: list[Lab] = []
    sizes, errors = [], []
    for index in rng.permutation(len(images)):
        try:
            with progress.step(len(samples) / wanted, (len(samples) + 1) / wanted):
                rgb, size = _building_pixels(images[index], finder, aoi)
        except LithoscopeError as error:
            errors.append(error)  # Mapping the folder reports each of them.
            continue
        samples.append(to_lab(rgb[None, rng.integers(len(rgb), size=SAMPLE_SIZE // wanted)])[0])
        sizes.append(size)
        if len(samples) == wanted:
            break
    if not samples:
        raise errors[0]
    return Sample(np.concatenate(samples), float(np.median(sizes)))


def _building_pixels(
    path: Path, finder: Finder | None, aoi: Path | None
) -> tuple[NDArray[np.uint8], int]:
    """Their colours in the overview, and how many they are in the image."""
    with open_orthophoto(path) as image:
        area = read_area(aoi, image) if aoi else None
        overview = read_overview(image, area)
    wanted = overview.valid & overview.inside
    if finder:
        wanted &= finder(overview) == 0
    if not wanted.any():
        raise LithoscopeError(
            f"{path} has no pixel to cluster: all of it, or all of the area chosen, is nodata, "
            "transparent or background. Check its nodata value, or use no building mask."
        )
    return overview.rgb[wanted], int(wanted.sum()) * overview.reduction**2
