"""A perfect detector is imitated on each tile, so the right boxes are known."""

from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from lithoscope.detection.boxes import Boxes
from lithoscope.detection.seams import merged
from lithoscope.inference.tiling import Box, View, tile_grid
from lithoscope.packs.manifest import Pack, PackClass

PACK = Pack(Path(), "perfect", (PackClass("plant"),), tile_size=640, tile_margin=64)
TILES = [tile for row in tile_grid(Box(0, 0, 2000, 1700), PACK, View()) for tile in row]


def found(objects, jitter=0.0, seed=0):
    """Each tile boxes every piece that it sees of an object, give or take `jitter` pixels."""
    random, parts = np.random.default_rng(seed), []
    for window, _ in TILES:
        pieces = shapely.get_parts(shapely.intersection(objects, shapely.box(*window)))
        corners = shapely.bounds(pieces[shapely.area(pieces) > 30]).reshape(-1, 4)
        corners += random.uniform(-jitter, jitter, corners.shape)
        corners = corners.clip(window[:2] * 2, window[2:] * 2)
        parts.append(Boxes(corners, random.random(len(corners)), np.zeros(len(corners), int)))
    return merged(TILES, parts, np.zeros(1, int)).boxes.corners


def assert_each_once(objects, corners, tolerance):
    assert len(corners) == len(objects)
    errors = np.abs(shapely.bounds(objects)[:, None] - corners).max(axis=2)
    assert errors.min(axis=1).max() <= tolerance


@given(st.integers(0, 2**32), st.sampled_from([40, 150, 700]))
def test_scattered_objects_come_out_once_each(seed, largest):
    random, objects = np.random.default_rng(seed), []
    for _ in range(150):
        size = random.uniform(20, largest, 2)
        corner = random.uniform(0, (2000, 1700) - size)
        if not shapely.dwithin(objects, box := shapely.box(*corner, *(corner + size)), 3).any():
            objects.append(box)
    assert_each_once(objects, found(objects, jitter=2, seed=seed), tolerance=2)


@pytest.mark.parametrize("shift", range(0, 520, 37))
def test_awkward_shapes_wherever_the_grid_falls(shift):
    diagonal = shapely.LineString([(20, 30), (1400, 1100)]).buffer(8)
    inside_its_box = shapely.box(900, 200, 950, 260)
    horseshoe = shapely.box(100, 1200, 900, 1500) - shapely.box(0, 1260, 820, 1440)
    for objects in ([diagonal, inside_its_box], [horseshoe]):
        moved = shapely.transform(objects, lambda xy: xy + np.array([shift, shift / 3]))
        assert_each_once(moved, found(moved), tolerance=0)


def test_what_only_a_margin_shows_is_dropped():
    nothing = Boxes(np.empty((0, 4)), np.empty(0), np.empty(0, int))
    corners = np.array([[100.0, 100, 150, 150], [600, 100, 640, 150]])
    parts = [Boxes(corners, np.ones(2), np.zeros(2, int))] + [nothing] * (len(TILES) - 1)
    boxes, owner = merged(TILES, parts, np.zeros(1, int))
    assert (boxes.corners.tolist(), owner.tolist()) == ([[100, 100, 150, 150]], [0, -1])
