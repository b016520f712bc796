"""What one number for each pixel cannot hold: classes that overlap, or are unknown one by one.

A dataset keeps such labels in full beside the mask. They count only while the mask is unedited.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lithoscope.datasets.layout import reading
from lithoscope.datasets.pictures import Labels

UNKNOWN_NUMBER = 255


def planes_file(mask: Path) -> Path:
    return mask.parent.with_name("planes") / f"{mask.stem}.npz"


def flattened(labels: Labels, classes: Sequence[str]) -> NDArray[np.uint8]:
    """Class numbers from 1. Where classes overlap, the one with the least area shows."""
    numbers = labels.unknown * np.uint8(UNKNOWN_NUMBER)
    for name in sorted(labels.masks, key=lambda name: -int(np.count_nonzero(labels.masks[name]))):
        numbers[labels.masks[name]] = classes.index(name) + 1
    return numbers


def write_planes(
    path: Path, labels: Labels, numbers: NDArray[np.uint8], classes: Sequence[str]
) -> None:
    """Nothing is written where the numbers say it all."""
    if all(
        np.array_equal(mask, numbers == classes.index(name) + 1)
        and np.array_equal(labels.ignore[name], labels.unknown)
        for name, mask in labels.masks.items()
    ):
        return
    path.parent.mkdir(exist_ok=True)
    own = [classes.index(name) + 1 for name in labels.masks]
    planes = np.packbits([[mask, labels.ignore[name]] for name, mask in labels.masks.items()], -1)
    np.savez_compressed(path, mask=numbers, classes=own, planes=planes)


def with_planes(path: Path, labels: Labels, numbers: NDArray[Any], names: dict[int, str]) -> Labels:
    """The labels of a mask, completed from the file. `names` are the classes by their number."""
    if not path.is_file():
        return labels
    with reading(path, "as label planes"), np.load(path) as stored:
        if not np.array_equal(stored["mask"], numbers):
            return labels
        planes = np.unpackbits(stored["planes"], -1, count=labels.size[1]).view(np.bool_)
        own = [names[number] for number in stored["classes"].tolist()]
    return Labels(
        labels.size,
        {**labels.masks, **dict(zip(own, planes[:, 0], strict=True))},
        {**labels.ignore, **dict(zip(own, planes[:, 1], strict=True))},
    )
