import math

import cv2
import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize
from skimage.morphology import thin as peers_thin

import lithoscope
from lithoscope.cracks import skeleton
from lithoscope.cracks.shades import gathered, shades_around
from lithoscope.cracks.skeleton import HALO, skeleton_of, skeleton_points
from lithoscope.cracks.thinning import thin
from lithoscope.imagery.orthophoto import open_orthophoto
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import runs_of
from lithoscope.survey.measuring import measure_shape
from synthetic import DARK, WALL, features, write_image

SIDE = 420


def stroke(angle, length, width):
    """A rectangle in (column, row), at an angle anticlockwise from horizontal as it is seen."""
    half = length / 2 * np.array([math.cos(math.radians(angle)), -math.sin(math.radians(angle))])
    centre = np.array([SIDE / 2 + 0.3, SIDE / 2 + 0.1])
    return shapely.LineString([centre - half, centre + half]).buffer(width / 2, cap_style="flat")


def photograph(shape):
    """Each pixel is as dark as the share of it that the shape covers."""
    fine = rasterize([shape], (SIDE * 8,) * 2, transform=Affine.scale(1 / 8), dtype="float32")
    share = cv2.resize(fine, (SIDE, SIDE), interpolation=cv2.INTER_AREA)[..., None]
    return np.round(share * DARK + (1 - share) * WALL).astype(np.uint8)


def mapped(tmp_path, model, shape, **placing):
    image = write_image(tmp_path / "wall.tif", photograph(shape), **placing)
    lithoscope.segment(image, output=tmp_path / "survey.gpkg", model=model)
    (crack,) = features(tmp_path / "survey.gpkg")
    return crack


def blobs(seed, size):
    noise = np.random.default_rng(seed).random(size).astype(np.float32)
    return cv2.GaussianBlur(noise, (0, 0), 2) > 0.51


@given(st.integers(0, 2**32))
def test_thinning_equals_scikit_images(seed):
    mask = blobs(seed, (50, 60))
    rows, columns, _ = thin(mask, HALO)
    assert np.array_equal(np.stack([rows, columns], axis=1), np.argwhere(peers_thin(mask)))


@pytest.mark.parametrize("side", [50, 130, 200])
def test_the_skeleton_does_not_depend_on_the_seams(side, tmp_path, monkeypatch):
    mask, box = blobs(1, (330, 410)), Box(0, 0, 410, 330)
    grey = cv2.GaussianBlur(np.where(mask, 40, 180).astype(np.uint8), (0, 0), 0.7)
    monkeypatch.setattr(skeleton, "WINDOW", side)
    with open_orthophoto(write_image(tmp_path / "wall.tif", grey[..., None])) as image:
        parts = [
            shades_around(mask[core.within()], core, image, image.read(core), core)
            for core in box.windows(side)
        ]
    tiled = skeleton_of(runs_of(mask, box), gathered(parts), box)
    direct = skeleton_points(mask, grey, box, box)
    assert np.array_equal(tiled["key"], direct["key"])
    np.testing.assert_allclose(tiled["width"], direct["width"], atol=0.1)


@pytest.mark.parametrize("width", [2.5, 4, 9])
@pytest.mark.parametrize("angle", [0, 10, 22.5, 45, 67, 90, 120, 171])
def test_a_drawn_line_has_its_length_width_and_angle(tmp_path, colour_model, angle, width):
    crack = mapped(tmp_path, colour_model, stroke(angle, 300, width))
    assert crack["length_m"] == pytest.approx(0.3, rel=0.03)
    assert crack["width_mm"] == pytest.approx(width, abs=0.5)
    assert crack["max_width_mm"] == pytest.approx(width, abs=0.5)
    assert abs((crack["orientation_deg"] - angle + 90) % 180 - 90) < 1
    assert not crack["below_resolution"]
    (line,) = features(tmp_path / "survey.gpkg", "cracks")
    assert line["damage_id"] == crack["id"]
    assert line["shape"].length == pytest.approx(crack["length_m"], rel=1e-4)


def test_an_arc_has_its_length(tmp_path, colour_model):
    turn = np.linspace(0, 1.5 * math.pi, 200)
    arc = shapely.LineString(210 + 150 * np.stack([np.cos(turn), np.sin(turn)], axis=1))
    crack = mapped(tmp_path, colour_model, arc.buffer(2, cap_style="flat"))
    assert crack["length_px"] == pytest.approx(arc.length, rel=0.03)


def test_the_greatest_width_is_that_of_the_widest_stretch(tmp_path, colour_model):
    crack = mapped(tmp_path, colour_model, stroke(30, 360, 3) | stroke(30, 90, 7))
    assert crack["max_width_mm"] == pytest.approx(7, abs=0.5)
    assert crack["width_mm"] == pytest.approx(4, abs=0.5)


def test_orientation_and_length_are_those_on_the_map(tmp_path, colour_model):
    turned = Affine.rotation(30) @ Affine.scale(0.002, -0.001)
    crack = mapped(tmp_path, colour_model, stroke(0, 300, 4), transform=turned)
    assert crack["orientation_deg"] == pytest.approx(30, abs=1)
    assert crack["length_m"] == pytest.approx(0.6, rel=0.03)
    assert crack["width_mm"] == pytest.approx(4, abs=0.5)


@pytest.mark.parametrize(("width", "below"), [(1, True), (3, False), (5, False)])
def test_width_comes_from_the_picture_and_not_from_a_wide_mask(tmp_path, width, below):
    path = write_image(tmp_path / "wall.tif", photograph(stroke(35, 300, width)))
    with open_orthophoto(path) as image:
        outline = image.grid.to_map(stroke(35, 300, 13))
        measures = measure_shape(image.grid, image, "crack", outline, linear=True).measures
    assert measures.width_mm == pytest.approx(width, abs=0.5)
    assert measures.length_m == pytest.approx(0.3, rel=0.03)
    assert measures.below_resolution == below
