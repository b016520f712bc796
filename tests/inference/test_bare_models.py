"""ONNX files with Deepness metadata as `--model`."""

import pytest

import lithoscope
from synthetic import DARK, RED, features, wall, write_image, write_model

WITH_BACKGROUND = ("background", "crack", "loss")


@pytest.fixture
def image(tmp_path):
    rgb = wall(300, 350)
    rgb[100:104, 20:320], rgb[200:240, 230:280] = DARK, RED
    return write_image(tmp_path / "wall.tif", rgb)


def areas(image, model):
    survey = image.with_suffix(".gpkg")
    lithoscope.segment(image, output=survey, model=model)
    return {row["class"]: row["area_px"] for row in features(survey)}


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"ending": "Sigmoid"},
        {"classes": WITH_BACKGROUND},
        {"classes": WITH_BACKGROUND, "ending": "Softmax"},
        {"side": 128},
        {"tiles_overlap": 40, "seg_thresh": 0.3},
    ],
    ids=str,
)
def test_every_ending_gives_the_same_polygons(tmp_path, image, layout):
    assert areas(image, write_model(tmp_path / "m.onnx", **layout)) == {"crack": 1200, "loss": 2000}


def test_the_image_is_resampled_to_the_models_resolution(tmp_path, image):
    found = areas(image, write_model(tmp_path / "m.onnx", resolution=0.2))
    assert found == pytest.approx({"crack": 1200, "loss": 2000}, rel=0.05)


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ({"ending": "Transpose"}, "gives the shape"),
        ({"ending": "Flatten"}, "gives the shape"),
        ({"model_type": "Regressor"}, "not Segmentor"),
        ({"model_type": None, "class_names": None}, "no Deepness metadata"),
        ({"class_names": {0: "a", 1: "b", 2: "c"}}, "2 channels"),
        ({"ending": "Log"}, "not numbers"),
    ],
    ids=str,
)
def test_an_unknown_layout_is_refused(tmp_path, image, layout, cause):
    with pytest.raises(lithoscope.LithoscopeError, match=cause):
        areas(image, write_model(tmp_path / "m.onnx", **layout))
    assert not image.with_suffix(".gpkg").exists()


def test_a_file_that_is_no_model_is_refused(tmp_path, image):
    (tmp_path / "m.onnx").write_text("<html>Not found</html>")
    with pytest.raises(lithoscope.LithoscopeError, match="could not be loaded"):
        areas(image, tmp_path / "m.onnx")
