"""The shipped plant detector, by name and in the base install."""

from pathlib import Path

import lithoscope


def test_it_finds_real_weeds(data, tmp_path):
    scores = lithoscope.evaluate(
        data / "damage/weeds", output=tmp_path / "scores", model=Path("plants"), split="val",
        rename=["crop=plant", "weed=plant"],
    )  # fmt: skip
    assert scores.map50 > 0.7


def test_it_finds_nothing_on_a_bare_wall(data, tmp_path):
    wall = data / "walls/photos/castle_brick_07.jpg"
    assert lithoscope.detect(wall, output=tmp_path / "s.gpkg", model=Path("plants")).count == 0
