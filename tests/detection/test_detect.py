import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from PIL import Image

import lithoscope
from box_models import colour, write_detector
from lithoscope import sample
from lithoscope.detection.loading import load_detector
from lithoscope.detection.pictures import picture_boxes
from lithoscope.imagery.layers import transformed
from lithoscope.packs.loading import load_pack
from lithoscope.packs.manifest import PackClass, write_manifest
from synthetic import DARK, MILLIMETRES, RED, features, on_map, wall, write_image, write_polygons

TWO = ("plant", "moss")
# Tiles of 256 px share the columns and rows 204 to 256, and 408 to 460.
SCENE = [
    (0, (20, 30, 60, 80)),
    (1, (210, 20, 250, 60)),  # wholly in a shared strip
    (0, (190, 190, 270, 270)),  # on a corner of four tiles
    (0, (380, 100, 431, 140)),  # two neighbours on a seam
    (0, (433, 100, 480, 140)),
    (1, (10, 330, 590, 480)),  # larger than two tiles
    (1, (215, 380, 245, 400)),  # inside it, on a seam
]


def scene():
    rgb = wall(500, 600)
    for number, (label, (left, top, right, bottom)) in enumerate(SCENE):
        rgb[top:bottom, left:right] = colour(number, label)
    return rgb


def boxes_in(survey, transform=MILLIMETRES):
    return sorted(
        (row["class"], tuple(np.round(transformed(row["shape"], ~transform).bounds, 1)))
        for row in features(survey)
    )


def detected(tmp_path, rgb, model, transform=MILLIMETRES, **options):
    image = write_image(tmp_path / "wall.tif", rgb, transform=transform)
    lithoscope.detect(image, output=tmp_path / "s.gpkg", model=model, **options)
    return boxes_in(tmp_path / "s.gpkg", transform)


EXPECTED = sorted((TWO[label], box) for label, box in SCENE)
DEEPNESS = {
    "names": None,
    "imgsz": None,
    "tile_size": 256,
    "model_type": '"Detector"',
    "class_names": json.dumps(dict(enumerate(TWO))),
}


@pytest.mark.parametrize(
    ("layout", "settings"),
    [
        ("yolo-v8", {"task": "detect"}),
        ("yolo-v8", {"side": (256, 320)}),
        ("yolo-v8", {"masks": True, "task": "segment"}),
        ("yolo-v5", {}),
        ("yolo-v5", {"masks": True}),
        ("end-to-end", {"end2end": True}),
        ("end-to-end", {"masks": True, "args": {"nms": True}}),
        ("end-to-end", {}),
        ("yolo-v8", DEEPNESS | {"det_type": '"YOLO_Ultralytics"'}),
        ("yolo-v5", DEEPNESS | {"det_type": '"YOLO_v5_or_v7_default"', "det_conf": 0.5}),
        ("yolo-v6", DEEPNESS | {"det_type": '"YOLO_v6"'}),
    ],
)
def test_every_layout_gives_each_object_once(tmp_path, layout, settings):
    model = write_detector(tmp_path / "m.onnx", layout, TWO, **settings)
    assert detected(tmp_path, scene(), model) == EXPECTED
    (run,) = features(tmp_path / "s.gpkg", "runs")
    assert (run["tool"], json.loads(run["parameters"])["shapes"]) == ("detect", "boxes")


def test_six_values_are_told_apart_in_a_file_that_is_replaced(tmp_path):
    for layout in ("yolo-v5", "end-to-end"):
        assert load_pack(write_detector(tmp_path / "m.onnx", layout)).layout == layout


@pytest.mark.parametrize(
    ("layout", "settings", "cause"),
    [
        ("unknown", {}, "no known layout"),
        ("normalised", {}, "no known layout"),
        ("yolo-v8", {"names": {0: "a", 1: "b", 2: "c"}}, "no known layout"),
        ("yolo-v8", {"names": "{0: 'a"}, "names cannot be read"),
        ("yolo-v8", {"task": "obb"}, "task is obb"),
        ("yolo-v8", {"det_type": '"YOLO_Ultralytics_obb"'}, "det_type"),
    ],
)
def test_an_unknown_layout_is_refused(tmp_path, layout, settings, cause):
    model = write_detector(tmp_path / "m.onnx", layout, **settings)
    with pytest.raises(lithoscope.LithoscopeError, match=cause):
        detected(tmp_path, scene(), model)
    assert not (tmp_path / "s.gpkg").exists()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_detector(tmp_path_factory.mktemp("model") / "m.onnx", classes=TWO, masks=True)


TURNED = [MILLIMETRES @ Affine.rotation(angle) for angle in (0, 90, 180)]


@pytest.mark.parametrize("transform", [*TURNED, TURNED[1] @ Affine.scale(1, -1)])
def test_a_mask_outlines_its_object_however_the_image_lies(tmp_path, model, transform):
    rgb = wall(500, 600)
    cv2.ellipse(rgb, (300, 230), (200, 60), 30, 0, 360, colour(0), -1)
    truth = (rgb == colour(0)).all(axis=2)
    x, y, width, height = cv2.boundingRect(truth.view(np.uint8))
    assert detected(tmp_path, rgb, model, transform) == [("plant", (x, y, x + width, y + height))]
    detected(tmp_path, rgb, model, transform, outlines=True, mask=tmp_path / "m.tif")
    (plant,) = features(tmp_path / "s.gpkg")
    assert plant["area_px"] == pytest.approx(truth.sum(), rel=0.01)
    with rasterio.open(tmp_path / "m.tif") as mask:
        assert (mask.read(1) != truth).sum() < 0.02 * truth.sum()


def test_boxes_without_masks_are_outlined_by_the_click_model_and_share_no_ground(tmp_path):
    rgb = wall(300, 400)
    cv2.circle(rgb, (220, 150), 60, colour(0), -1)
    cv2.circle(rgb, (220, 150), 20, colour(1), -1)
    detected(tmp_path, rgb, write_detector(tmp_path / "m.onnx"), outlines=True)
    plants = sorted(features(tmp_path / "s.gpkg"), key=lambda one: one["area_px"])
    inner, outer = (transformed(one["shape"], ~MILLIMETRES) for one in plants)
    disc = shapely.Point(220, 150).buffer(60)
    assert (inner | outer).symmetric_difference(disc).area < 0.06 * disc.area
    assert [inner.area, outer.area] == pytest.approx([disc.area / 9, disc.area * 8 / 9], rel=0.07)


def test_an_object_belongs_to_the_area_that_holds_its_centre(tmp_path, model):
    aoi = write_polygons(tmp_path / "aoi.gpkg", [on_map(0, 0, 240, 300)])
    inside = sorted((TWO[label], box) for label, box in SCENE[:3])
    assert detected(tmp_path, scene(), model, aoi=aoi) == inside


def test_a_pack_s_labels_fill_the_survey_and_a_rerun_adds_nothing(tmp_path):
    classes = (
        PackClass("brick-loss-I", damage="loss", material="brick", grade="I"),
        PackClass("loss-III", damage="loss", grade="III"),
    )
    pack = load_pack(write_detector(tmp_path / "model.onnx", classes=TWO))
    write_manifest(replace(pack, classes=classes), tmp_path)
    for _ in range(2):
        found = detected(tmp_path, scene(), tmp_path, material="stone")
        assert found == sorted(("loss", box) for _, box in SCENE)
    described = sorted((row["material"], row["grade"]) for row in features(tmp_path / "s.gpkg"))
    assert described == [("brick", "I")] * 4 + [("stone", "III")] * 3


def test_a_detector_sees_the_wall_at_its_own_scale(tmp_path):
    model = write_detector(tmp_path / "m.onnx", classes=TWO, resolution=0.2)
    rgb = scene().repeat(2, axis=0).repeat(2, axis=1)
    assert detected(tmp_path, rgb, model) == [(k, tuple(2 * n for n in b)) for k, b in EXPECTED]


def test_a_picture_in_memory_gives_the_same_boxes(model):
    detector = load_detector(load_pack(model), "cpu")
    boxes = picture_boxes(detector, scene())
    found = zip(boxes.labels, boxes.corners.tolist(), strict=True)
    assert sorted((TWO[label], tuple(box)) for label, box in found) == EXPECTED
    assert not len(picture_boxes(detector, scene(), least_score=0.95))


def test_a_segmenter_s_boxes_bound_what_segment_finds(tmp_path, colour_model):
    rgb = wall(500, 600)
    cv2.line(rgb, (20, 20), (480, 480), RED, 15)
    cv2.line(rgb, (30, 400), (200, 450), DARK, 2)
    rgb[100:110, 400:410] = RED
    found = detected(tmp_path, rgb, colour_model)
    lithoscope.segment(tmp_path / "wall.tif", output=tmp_path / "t.gpkg", model=colour_model)
    assert len(found) == 3
    assert found == boxes_in(tmp_path / "t.gpkg")
    boxes = picture_boxes(load_detector(load_pack(colour_model), "cpu"), rgb)
    assert sorted(map(tuple, boxes.corners.tolist())) == sorted(box for _, box in found)


def test_the_starter_is_the_default_and_is_found_by_name(tmp_path):
    rgb = np.array(Image.open(sample.IMAGE))[:500, :700]
    found = detected(tmp_path, rgb, None, fast=True)
    lithoscope.segment(
        tmp_path / "wall.tif", output=tmp_path / "t.gpkg", model="starter", fast=True
    )
    assert found
    assert found == boxes_in(tmp_path / "t.gpkg")


def test_segment_points_a_detector_to_detect(tmp_path, model):
    image = write_image(tmp_path / "wall.tif", wall(50, 50))
    with pytest.raises(lithoscope.LithoscopeError, match="Run it with detect"):
        lithoscope.segment(image, output=tmp_path / "s.gpkg", model=model)
