"""A few windows of the user's pictures, on which a network's activations are measured."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lithoscope.datasets.layout import is_labelled_folder
from lithoscope.datasets.sources import read_source
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.orthophoto import images_in, open_orthophoto
from lithoscope.inference.segmenter import Rgb, normalise
from lithoscope.inference.tiling import zoom_for
from lithoscope.packs.manifest import Pack

WINDOWS = 32
SIDE = 384
LABEL_SUFFIXES = (".json", ".xml", ".txt", ".yaml")


def sample_windows(source: Path, pack: Pack) -> list[Rgb]:
    """From an image, a folder of them, or a labelled folder without its test pictures."""
    if has_labels(source):
        pictures = read_source(source).pictures
        images = [one.path for one in pictures if one.split != "test" and one.is_its_file]
    else:
        images = images_in(source) if source.is_dir() else [source]
    rng = np.random.default_rng(0)
    chosen = [images[index] for index in rng.permutation(len(images))[:WINDOWS]]
    windows = [one for path in chosen for one in _windows(path, pack, WINDOWS // len(chosen), rng)]
    if not windows:
        raise LithoscopeError(
            f"{source} holds no picture to calibrate on. Test pictures are never used for that."
        )
    return windows


def has_labels(source: Path) -> bool:
    """Pictures with nothing beside them but their world files and GDAL's notes have none."""
    if not source.is_dir():
        return is_labelled_folder(source)
    return any(
        path.is_dir() or (path.suffix.lower() in LABEL_SUFFIXES and ".aux" not in path.suffixes)
        for path in source.glob("[!.]*")
    )


def _windows(path: Path, pack: Pack, count: int, rng: np.random.Generator) -> Iterator[Rgb]:
    side = min(pack.fixed_shape, default=SIDE)
    with open_orthophoto(path) as image:
        view = image.view(zoom_for(pack, image.pixel_size_mm))
        boxes = image.data_extent.windows(max(1, int(side / view.zoom)))
        for index in rng.permutation(len(boxes))[:count]:
            if pixels := image.read(boxes[index]):
                yield view.show(pixels.rgb)


def as_inputs(windows: Sequence[Rgb], pack: Pack) -> list[NDArray[np.float32]]:
    height, width = pack.fixed_shape or (SIDE, SIDE)
    return [normalise([one], pack, height, width) for one in windows]
