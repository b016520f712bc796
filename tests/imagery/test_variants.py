"""One wall, stored in the many ways that photogrammetry and GIS programs store it."""

import math

import numpy as np
import pyogrio
import pytest
import shapely
from affine import Affine
from PIL import Image

import lithoscope
from synthetic import DARK, MILLIMETRES, RED, UTM, features, wall, write_image

LOCAL = (
    'LOCAL_CS["Local Coordinates (m)",LOCAL_DATUM["Local Datum",0],'
    'UNIT["metre",1,AUTHORITY["EPSG","9001"]]]'
)
FOOT = 1200 / 3937
# Metres in a degree of longitude and of latitude on WGS 84, from published tables.
AT_60_NORTH = (55_800, 111_412)
AT_45_NORTH = (78_847, 111_132)
MERCATOR_DEGREE = 6_378_137 * math.pi / 180


def placed(x, y, across, down=None):
    return Affine(across, 0, x, 0, -(down or across), y)


MERCATOR = placed(
    1e6,
    5_621_521.5,
    MERCATOR_DEGREE / AT_45_NORTH[0] / 1000,
    MERCATOR_DEGREE * math.sqrt(2) / AT_45_NORTH[1] / 1000,
)
SYSTEMS = {
    "utm": (UTM, MILLIMETRES),
    "local": (LOCAL, placed(-3, 7, 0.001)),
    "feet": ("EPSG:2263", placed(1e6, 2e5, 0.001 / FOOT)),
    "degrees": ("EPSG:4326", placed(10, 60, *(0.001 / metres for metres in AT_60_NORTH))),
    "mercator": ("EPSG:3857", MERCATOR),
    "rotated": (UTM, MILLIMETRES @ Affine.rotation(25)),
}


def bordered(rgb):
    return np.pad(np.dstack([rgb, np.full_like(rgb[..., 0], 255)]), ((37, 90), (53, 11), (0, 0)))


STORAGES = {
    "16-bit": lambda rgb: (rgb.astype(np.uint16) * 257, {}),
    "12-bit": lambda rgb: (rgb.astype(np.uint16) * 16, {}),
    "float": lambda rgb: (rgb.astype(np.float32) / 255, {}),
    "bgr": lambda rgb: (rgb[..., ::-1], {"colorinterp": ("blue", "green", "red")}),
    "alpha": lambda rgb: (bordered(rgb), {"colorinterp": ("red", "green", "blue", "alpha")}),
    "south-up": lambda rgb: (rgb[::-1], {"transform": MILLIMETRES @ Affine.scale(1, -1)}),
    "quarter": lambda rgb: (np.rot90(rgb), {"transform": MILLIMETRES @ Affine.rotation(90)}),
}


@pytest.fixture(scope="module")
def real_wall(data, tmp_path_factory):
    """A cracked wall, and the area of each class that the starter finds on it as plain RGB."""
    rgb = np.array(Image.open(data / "walls/photos/cracked_concrete_wall.jpg"))[200:800, :640]
    folder = tmp_path_factory.mktemp("wall")
    image = write_image(folder / "wall.tif", rgb)
    return rgb, damaged_m2(lithoscope.segment(image, output=folder / "s.gpkg", fast=True))


def damaged_m2(result):
    return {key: total.area_m2 for key, total in result.classes.items()}


@pytest.mark.parametrize("storage", STORAGES)
def test_storage_does_not_change_the_damage(tmp_path, real_wall, storage):
    rgb, expected = real_wall
    values, options = STORAGES[storage](rgb)
    image = write_image(tmp_path / "wall.tif", values, **options)
    result = lithoscope.segment(image, output=tmp_path / "s.gpkg", fast=True)
    assert sum(expected.values()) > 0
    assert damaged_m2(result) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_square_metre_in_every_system(tmp_path, colour_model, system):
    rgb = wall(130, 140)
    rgb[10:110, 20:120] = RED
    crs, transform = SYSTEMS[system]
    transform @= Affine.scale(10)
    image = write_image(tmp_path / "wall.tif", rgb, crs, transform)
    for _ in ("a new survey", "the same one again"):
        lithoscope.segment(image, output=tmp_path / "s.gpkg", model=colour_model)
        (patch,) = features(tmp_path / "s.gpkg")
        assert patch["area_m2"] == pytest.approx(1, rel=1e-3)
    assert patch["shape"].centroid.distance(shapely.Point(transform @ (70, 60))) < abs(transform.a)
    stored = pyogrio.read_info(tmp_path / "s.gpkg", "damage")["crs"]
    assert stored == crs or (system == "local" and "Local Coordinates (m)" in stored)


@pytest.mark.parametrize(("pixel_size_mm", "area_m2"), [(None, math.nan), (5, 200 * 25e-6)])
def test_a_photo_lies_where_qgis_draws_it(tmp_path, colour_model, pixel_size_mm, area_m2):
    rgb = wall(100, 120)
    rgb[10:20, 30:50] = RED
    Image.fromarray(rgb).save(tmp_path / "photo.png")
    survey = tmp_path / "s.gpkg"
    lithoscope.segment(
        tmp_path / "photo.png", output=survey, model=colour_model, pixel_size_mm=pixel_size_mm
    )
    (patch,) = features(survey)
    assert patch["shape"].bounds == (30, -20, 50, -10)
    assert patch["area_px"] == 200
    assert patch["area_m2"] == pytest.approx(area_m2, nan_ok=True)
    assert pyogrio.read_info(survey, "damage")["crs"] is None


@pytest.mark.parametrize("starter", [False, True])
def test_nothing_is_found_along_a_ragged_border(tmp_path, colour_model, starter):
    rows, columns = np.indices((500, 620))
    edge = 90 + 40 * np.sin(rows / 23) + 12 * np.sin(rows / 3.1)
    rgba = np.dstack([wall(500, 620), np.full((500, 620), 255, np.uint8)])
    rgba[columns < edge + 1, :3] = DARK
    rgba[columns < edge] = 0
    image = write_image(tmp_path / "w.tif", rgba, colorinterp=("red", "green", "blue", "alpha"))
    model = None if starter else colour_model
    result = lithoscope.segment(image, output=tmp_path / "s.gpkg", model=model, fast=True)
    assert (result.count, result.seen_px) == (0, (columns >= edge).sum())


def test_a_height_model_is_refused(tmp_path, colour_model):
    image = write_image(tmp_path / "dem.tif", np.ones((50, 50, 1), np.float32))
    with pytest.raises(lithoscope.LithoscopeError, match="height model"):
        lithoscope.segment(image, output=tmp_path / "s.gpkg", model=colour_model)
