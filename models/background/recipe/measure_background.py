"""Print the share of each kind of ground that the background model leaves out."""

import argparse
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from lithoscope.background.finders import by_model
from lithoscope.background.region import Building
from lithoscope.datasets.examples import YES, Pixels
from lithoscope.imagery.orthophoto import open_orthophoto

from .street_scenes import CLASSES, close_ups, street_photos, walls


def left_out(name: str, shape: tuple[int, ...]) -> Pixels:
    with open_orthophoto(Path(name)) as image:
        removed = ~Building(image, by_model).mask(image.box)
    return np.asarray(cv2.resize(removed.view(np.uint8), shape[1::-1]), np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("val", "test"), default="val")
    arguments = parser.parse_args()
    removed: Counter[str] = Counter()
    present: Counter[str] = Counter()
    for example in street_photos(arguments.data, arguments.split):
        gone = left_out(example.name, example.rgb.shape)
        for key, plane in zip((*CLASSES, "wall"), example.target, strict=True):
            present[key] += int((plane == YES).sum())
            removed[key] += int(gone[plane == YES].sum())
    for key, pixels in present.items():
        print(f"{key}: {removed[key] / pixels:.1%}")
    for title, examples in (
        ("held-out walls", walls(arguments.data, held_out=True)),
        ("close-ups", close_ups(arguments.data, arguments.split)),
    ):
        shares = [left_out(example.name, example.rgb.shape).mean() for example in examples]
        print(f"{title}: {np.mean(shares):.2%} of {len(shares)}, at worst {max(shares):.1%}")


if __name__ == "__main__":
    main()
