import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import rasterio
import torch

import lithoscope
from labelled_files import save
from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.networks.loading import Stages, save_stages
from lithoscope.packs.loading import load_pack
from synthetic import DARK, MILLIMETRES, UTM, features, on_map, wall, write_image, write_polygons

METHODS = ["cam", "grad-cam", "grad-cam++", "layer-cam", "ss-cam"]


@pytest.fixture(scope="module")
def cracked(data, tmp_path_factory):
    """A real crack and its label, beside dark squares that are no damage.

    Even a random network answers to contrast, so the crack must not be all the contrast there is.
    """
    picture = read_labelled_folder(data / "damage/crack-seg").in_split("val")[3]
    part = np.s_[:256, 80:336]
    rgb, crack = picture.read_rgb()[part].copy(), picture.read_labels().masks["crack"][part]
    squares = (np.indices(crack.shape) // 32).sum(axis=0) % 2 == 0
    rgb[squares & ~near(crack, 65)] //= 5
    return write_image(tmp_path_factory.mktemp("crack") / "wall.tif", rgb), crack


def near(mask, side):
    return cv2.dilate(mask.astype(np.uint8), np.ones((side, side))) > 0


def gathering(image, crack, folder, **options):
    """How many times hotter the crack is than the wall away from it."""
    with rasterio.open(
        lithoscope.explain(image, output=folder / "heat.tif", **options).output
    ) as r:
        assert (r.crs, r.transform) == (UTM, MILLIMETRES)
        heat = r.read(1)
    assert 0 <= heat.min() < heat.max() <= 1
    return heat[crack].mean() / max(heat[~near(crack, 25)].mean(), 1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_heat_gathers_on_a_crack_and_not_with_random_weights(
    cracked, tmp_path, random_pack, method
):
    # SS-CAM runs the network thirty times, which only the small one does quickly.
    options = {"method": method, "fast": method == "ss-cam"}
    assert gathering(*cracked, tmp_path, **options) > 3
    assert gathering(*cracked, tmp_path, **options, model=random_pack) < 2


@pytest.fixture(scope="module")
def random_pack(tmp_path_factory):
    starter, folder = load_pack(), tmp_path_factory.mktemp("random")
    pack = replace(starter, network_file=folder / "model.onnx")
    shutil.copy(starter.folder / "foundation.onnx", folder)
    torch.manual_seed(0)
    stages = Stages.untrained(pack)
    # It must find something, or there would be no heat to compare.
    for stage in (stages.small, stages.head):
        stage.shift_logits([4.0] * len(pack.classes))
    save_stages(stages, pack)
    return folder


def test_one_defect_is_explained_where_it_lies_with_its_surveys_settings(cracked, tmp_path):
    image, survey = cracked[0], tmp_path / "s.gpkg"
    lithoscope.segment(image, output=survey, fast=True)
    defect = max(features(survey), key=lambda one: one["area_px"])
    result = lithoscope.explain(
        image, output=tmp_path / "h.tif", survey=survey, defect=defect["id"]
    )
    with rasterio.open(result.output) as raster:
        heat = raster.read(1)
        hottest = raster.xy(*np.unravel_index(heat.argmax(), heat.shape))
    assert heat.shape[1] < 256
    assert defect["shape"].distance(type(defect["shape"].centroid)(hottest)) < 0.003
    with pytest.raises(lithoscope.LithoscopeError, match="no defect with the id"):
        lithoscope.explain(image, output=tmp_path / "h.tif", survey=survey, defect="none")


def test_outside_the_area_nothing_is_claimed(cracked, tmp_path):
    shape = on_map(20, 30, 220, 130).difference(on_map(20, 30, 60, 70))
    aoi = write_polygons(tmp_path / "aoi.gpkg", [shape])
    result = lithoscope.explain(cracked[0], output=tmp_path / "h.tif", aoi=aoi, fast=True)
    with rasterio.open(result.output) as raster:
        assert raster.bounds == pytest.approx(shape.bounds, abs=0.0011)
        assert raster.read(1, masked=True).count() == 200 * 100 - 40 * 40


def test_what_cannot_be_explained_is_named(cracked, tmp_path, colour_model):
    with pytest.raises(lithoscope.LithoscopeError, match="does not look for rust"):
        lithoscope.explain(cracked[0], output=tmp_path / "h.tif", damage_class="rust")
    with pytest.raises(lithoscope.LithoscopeError, match="without weights"):
        lithoscope.explain(cracked[0], output=tmp_path / "h.tif", model=colour_model)
    for namesake in (cracked[0], cracked[0].with_suffix(".tiff")):
        with pytest.raises(lithoscope.LithoscopeError, match="cannot be the heat map"):
            lithoscope.explain(cracked[0], output=namesake)
    empty = write_image(tmp_path / "empty.tif", wall(64, 64) * 0, nodata=0)
    with pytest.raises(lithoscope.LithoscopeError, match="only nodata"):
        lithoscope.explain(empty, output=tmp_path / "h.tif", fast=True)


def test_a_defect_is_not_explained_on_another_photo(tmp_path, colour_model):
    rgb = wall(64, 64)
    other = save(tmp_path / "other.png", rgb)
    rgb[30:33] = DARK
    survey = tmp_path / "s.gpkg"
    lithoscope.segment(save(tmp_path / "own.png", rgb), output=survey, model=colour_model)
    (defect,) = features(survey)
    options = {"survey": survey, "defect": defect["id"]}
    # On its own photo it gets as far as the model.
    with pytest.raises(lithoscope.LithoscopeError, match="without weights"):
        lithoscope.explain(tmp_path / "own.png", output=tmp_path / "h.tif", **options)
    with pytest.raises(lithoscope.LithoscopeError, match="does not lie on"):
        lithoscope.explain(other, output=tmp_path / "h.tif", **options)
