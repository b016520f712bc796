from itertools import pairwise

import cv2
import numpy as np
import pytest

import lithoscope
from lithoscope.survey.geopackage import open_geopackage
from synthetic import features, on_map, wall, write_image


def bond(course, lengths, mortar, rows=12, width=20):
    """A synthetic wall of whole and half bricks, and how many there are in each course."""
    random = np.random.default_rng(0)
    rgb = np.full((rows * course, width * course, 3), mortar, np.float32)
    counts, joint = [], max(1, course // 14)
    for row in range(rows):
        edges = np.cumsum([0, *np.tile(lengths, 40)]) - row % 2
        edges = np.unique(edges.clip(0, width)) * course
        counts.append(len(edges) - 1)
        for left, right in pairwise(edges):
            face = np.s_[
                row * course + joint : (row + 1) * course - joint, left + joint : right - joint
            ]
            rgb[face] = np.array([160, 85, 60]) * random.uniform(0.8, 1.2)
    rgb = cv2.GaussianBlur(rgb, (0, 0), 0.7) + random.normal(0, 6, (*rgb.shape[:2], 1))
    return rgb.clip(0, 255).astype(np.uint8), counts[::-1]


@pytest.mark.parametrize(
    ("course", "lengths", "mortar"),
    [(20, [2], 200), (45, [3], 50), (110, [3, 2], 190)],
)
def test_bonds_with_known_counts(tmp_path, course, lengths, mortar):
    rgb, counts = bond(course, lengths, mortar)
    image = write_image(tmp_path / "wall.tif", rgb)
    result = lithoscope.units(image, output=tmp_path / "u.gpkg", material="brick")
    rows = features(result.output, "units")
    assert (result.count, result.courses) == (pytest.approx(sum(counts), rel=0.05), 12)
    assert sum(row["area_m2"] for row in rows) == pytest.approx(rgb[..., 0].size / 1e6, rel=0.01)
    assert rows[0]["id"] == "C01-001"
    assert rows[0]["shape"].contains(on_map(5, len(rgb) - 9, 8, len(rgb) - 6))


def test_a_grid_and_a_wall_without_joints(tmp_path):
    image = write_image(tmp_path / "wall.tif", wall(450, 1000))
    result = lithoscope.units(image, output=tmp_path / "u.gpkg", method="grid", size=0.2)
    rows = features(result.output, "units")
    assert [round(row["area_m2"], 6) for row in rows] == [0.04] * 10 + [0.01] * 5
    assert rows[-1]["id"] == "C03-005"
    with pytest.raises(lithoscope.LithoscopeError, match="No joints"):
        lithoscope.units(image, output=tmp_path / "u.gpkg")
    with open_geopackage(result.output, write=True) as package:
        package.execute("UPDATE units SET material = 'tuff' WHERE fid = 2")
    with pytest.raises(lithoscope.LithoscopeError, match="edits would be lost"):
        lithoscope.units(image, output=result.output, method="grid")
