import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
import rasterio
import rasterio.warp
import shapely
from affine import Affine
from PIL import Image
from rasterio.features import rasterize
from rasterio.windows import Window

import lithoscope
from synthetic import (
    DARK,
    MILLIMETRES,
    RED,
    UTM,
    features,
    on_map,
    wall,
    write_image,
    write_model,
    write_polygons,
)


def survey_of(tmp_path, rgb, model, **options):
    image = write_image(tmp_path / "wall.tif", rgb, nodata=0)
    lithoscope.segment(image, output=tmp_path / "s.gpkg", model=model, **options)
    return features(tmp_path / "s.gpkg")


def sparse_image(path, width, height, left, top):
    """Only one 512 px square is stored. It has a 40 × 30 px patch, 100 px from its corner."""
    rgb = wall(512, 512)
    rgb[100:130, 100:140] = RED
    layout = {"tiled": True, "sparse_ok": True, "dtype": "uint8", "compress": "lzw"}
    with rasterio.open(path, "w", "GTiff", width, height, 3, UTM, MILLIMETRES, **layout) as raster:
        raster.write(rgb.transpose(2, 0, 1), window=Window(left, top, 512, 512))
    return path


def test_a_long_diagonal_hairline_is_one_valid_feature(tmp_path, colour_model):
    rgb = wall(3000, 3000)
    rgb[np.arange(3000), np.arange(3000)] = DARK
    (line,) = survey_of(tmp_path, rgb, colour_model)
    assert line["shape"].is_valid
    assert line["shape"].geom_type == "MultiPolygon"
    assert line["shape"].area == pytest.approx(3000e-6)
    assert line["length_px"] == pytest.approx(3000 * 2**0.5, rel=0.01)
    assert line["below_resolution"]


@pytest.mark.parametrize("tile_size", [96, 160, 256, 1024])
def test_features_do_not_depend_on_the_seams(tmp_path, tile_size):
    rgb = wall(500, 700)
    cv2.line(rgb, (20, 30), (680, 330), DARK, 3)
    rgb[400:450, 200:223], rgb[400:450, 225:250] = RED, RED
    found = survey_of(tmp_path, rgb, write_model(tmp_path / "m.onnx", tile_size=tile_size))
    expected = [("crack", (rgb == DARK).all(axis=2).sum()), ("loss", 1150), ("loss", 1250)]
    assert sorted((row["class"], row["area_px"]) for row in found) == expected
    assert np.nanmax([row["length_px"] for row in found]) == pytest.approx(725, rel=0.01)


def test_a_spall_inside_the_bounds_of_a_diagonal_one_survives(tmp_path, colour_model):
    rgb = wall(600, 600)
    cv2.line(rgb, (20, 20), (580, 580), RED, 15)
    rgb[100:110, 450:460] = RED
    assert len(survey_of(tmp_path, rgb, colour_model)) == 2


@pytest.mark.parametrize("seed", range(3))
def test_noise_with_scattered_nodata_keeps_its_pixels(tmp_path, colour_model, seed):
    random = np.random.default_rng(seed)
    patches = cv2.GaussianBlur(random.random((420, 470)), (0, 0), 0.6 + seed) > 0.5
    nodata = random.random(patches.shape) < 0.01
    rgb = wall(*patches.shape)
    rgb[patches], rgb[nodata] = RED, 0
    found = [
        row["shape"] for row in survey_of(tmp_path, rgb, colour_model, mask=tmp_path / "m.tif")
    ]
    expected = patches & ~nodata
    assert shapely.is_valid(found).all()
    assert len(found) == cv2.connectedComponents(expected.view(np.uint8))[0] - 1
    assert np.array_equal(rasterize(found, patches.shape, transform=MILLIMETRES), expected)
    with rasterio.open(tmp_path / "m.tif") as mask:
        assert (mask.descriptions, mask.transform) == (("crack", "loss"), MILLIMETRES)
        assert np.array_equal(mask.read(2), expected)
        assert np.array_equal(mask.dataset_mask() == 0, nodata)


def test_the_starter_finds_nothing_along_the_edges_of_a_sound_wall(data, tmp_path):
    rgb = np.array(Image.open(data / "walls/photos/plastered_wall.jpg"))
    rgb = np.tile(rgb, (2, 2, 1))[:1111, :1237].clip(1)
    found = survey_of(tmp_path, rgb, None, fast=True)
    assert sum(row["area_px"] for row in found) < 0.005 * 1111 * 1237
    edge = on_map(0, 0, 1237, 1111).boundary.buffer(0.004)
    assert sum(row["shape"].intersection(edge).area for row in found) < 0.01 * edge.area


def test_a_defect_past_column_32768_is_in_its_place(tmp_path, colour_model):
    image = sparse_image(tmp_path / "strip.tif", 40_000, 2000, 38_400, 1024)
    lithoscope.segment(image, output=tmp_path / "s.gpkg", model=colour_model)
    (patch,) = features(tmp_path / "s.gpkg")
    assert patch["shape"].bounds == pytest.approx(
        on_map(38_500, 1124, 38_540, 1154).bounds, abs=1e-6
    )


def test_a_sparse_image_of_2500_megapixels_fits_in_memory(tmp_path):
    image = sparse_image(tmp_path / "sparse.tif", 50_000, 50_000, 30_720, 40_960)
    model = write_model(tmp_path / "m.onnx", tile_size=1024)
    options = ["-o", tmp_path / "s.gpkg", "--model", model, "--mask", tmp_path / "m.tif", "--json"]
    command = [sys.executable, "-P", "-m", "lithoscope", "segment", image, *options]
    capped = ["sh", "-c", 'ulimit -d 2000000 && exec "$@"', "sh", *command]
    result = json.loads(subprocess.check_output(capped))
    assert (result["count"], result["seen_px"]) == (1, 512 * 512)
    assert (tmp_path / "m.tif").stat().st_size < 2**20
    with rasterio.open(tmp_path / "m.tif") as mask:
        assert mask.read(2, window=Window(30_720, 40_960, 512, 512)).sum() == 1200


def test_only_the_area_of_interest_is_mapped_whatever_its_crs(tmp_path, colour_model):
    rgb = wall(400, 600)
    rgb[100:150, 100:500] = RED
    corners = rasterio.warp.transform_geom(UTM, "EPSG:4326", on_map(50, 20, 300, 380))
    aoi = write_polygons(tmp_path / "aoi.gpkg", [shapely.geometry.shape(corners)], "EPSG:4326")
    (patch,) = survey_of(tmp_path, rgb, colour_model, aoi=aoi)
    assert patch["area_px"] == 200 * 50
    (coverage,) = features(tmp_path / "s.gpkg", "coverage")
    assert coverage["shape"].area == pytest.approx(0.25 * 0.36)


def test_an_area_of_interest_beside_the_image_is_an_error(tmp_path, colour_model):
    beside = on_map(0, 0, 50, 50, MILLIMETRES @ Affine.translation(900, 0))
    aoi = write_polygons(tmp_path / "aoi.gpkg", [beside])
    with pytest.raises(lithoscope.LithoscopeError, match="does not overlap"):
        survey_of(tmp_path, wall(100, 100), colour_model, aoi=aoi)
