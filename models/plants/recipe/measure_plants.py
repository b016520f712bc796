"""Score a plant detector on the test splits, which training never reads. It prints JSON."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from lithoscope.detectors.exams import rankings
from lithoscope.packs.loading import load_pack, shipped_pack
from lithoscope.scoring.box_scores import box_scores

from .plant_scenes import (
    REDUCTION,
    Scenes,
    picture_of,
    read_bare_photos,
    read_facades,
    read_walls,
    read_weeds,
)
from .train_plants import DATA

TEST_SCENES = 150


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path, nargs="?", default=shipped_pack("plants"))
    parser.add_argument("--data", type=Path, default=DATA)
    given = parser.parse_args()
    pack, rng = load_pack(given.pack), np.random.default_rng(1)
    scenes = Scenes.of(given.data, "test")
    sets = {
        "weeds on soil": read_weeds(given.data, "test"),
        "synthetic scenes": [scenes.scene(rng).zoomed(REDUCTION) for _ in range(TEST_SCENES)],
        "bare walls": list(map(picture_of, read_walls(given.data, "test"))),
        "bare facades": list(map(picture_of, read_facades(given.data, "test"))),
        "bare field photos": list(map(picture_of, read_bare_photos(given.data, "test"))),
    }
    figures = {
        name: {
            "pictures": len(pictures),
            "megapixels": round(sum(one.rgb[..., 0].size for one in pictures) / 1e6, 1),
            **asdict(box_scores(rankings(pack, pictures))),
        }
        for name, pictures in sets.items()
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
