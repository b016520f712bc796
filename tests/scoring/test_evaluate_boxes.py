"""The tool `evaluate` on boxes, with a detector that finds each patch of one exact colour."""

import json

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from sklearn.metrics import cohen_kappa_score

import lithoscope
from box_models import colour, write_detector
from boxed import box, save_boxes
from labelled_files import patch, save, write_labelme, write_masks
from synthetic import features, on_map, wall, write_image, write_polygons

GRADED = ("brick-crack-I", "brick-crack-II")
PLACES = [(10, 10, 50, 40), (100, 20, 160, 60), (30, 100, 70, 150), (150, 110, 190, 150)]


def labelled(folder, names, painted=(0, 1, 1), orientation=1):
    """`names` label the places, and the detector finds the first ones as the classes `painted`."""
    rgb = wall(160, 200)
    for number, (label, (left, top, right, bottom)) in enumerate(
        zip(painted, PLACES, strict=False)
    ):
        rgb[top:bottom, left:right] = colour(number, label)
    (exif := Image.Exif())[0x112] = orientation
    picture = save(folder / "a.png", np.rot90(rgb) if orientation == 6 else rgb, exif=exif)
    shapes = zip(names, PLACES, strict=False)
    return write_labelme(picture, [(n, "rectangle", [p[:2], p[2:]]) for n, p in shapes if n])


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return write_detector(tmp_path_factory.mktemp("model") / "brick.onnx", classes=GRADED)


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_detector_by_class_and_grade(tmp_path, detector, orientation):
    folder = labelled(
        tmp_path / "set", [GRADED[0], GRADED[1], GRADED[0], GRADED[1]], orientation=orientation
    )
    result = lithoscope.evaluate(folder, model=detector, output=tmp_path / "out")
    assert (result.precision, result.recall, result.map50_95) == approx((2 / 3, 0.5, 51 / 101))
    assert [(one.precision, one.recall) for one in result.grades.values()] == [(1, 0.5), (0.5, 0.5)]
    assert result.confusion.boxes == [[0, 0, 0], [0, 1, 1], [1, 0, 1]]
    counts = json.loads(result.scores.read_text())["pictures"]["a.png"]
    assert counts == {"agreed": 2, "confused": 1, "extra": 0, "missed": 1}
    assert result.page.read_text("utf-8").count("data:image/") == 4


def test_a_coco_file_is_scored_by_its_boxes_and_crowds(tmp_path, detector):
    folder = labelled(tmp_path / "set", [], painted=(0, 0, 0, 0))
    (folder / "a.json").unlink()
    marked = [([10, 10, 40, 30], 0), ([0, 90, 200, 70], 1)]
    document = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "Brick-Crack-I"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": at, "iscrowd": crowd} for at, crowd in marked
        ],
    }
    document["annotations"][0]["segmentation"] = [[12, 12, 48, 12, 30, 38]]
    (folder / "coco.json").write_text(json.dumps(document))
    result = lithoscope.evaluate(folder, model=detector, output=tmp_path / "out")
    assert (result.found, result.reference, result.right, result.map50_95) == (2, 1, 1, 1)
    assert result.confusion.boxes == [[0, 1], [0, 1]]


def test_each_model_on_each_material(tmp_path, detector):
    result = lithoscope.evaluate(
        labelled(tmp_path / "brick", [GRADED[0], GRADED[1], GRADED[1]]),
        model=detector,
        other_model=[write_detector(tmp_path / "moss.onnx", classes=("moss",))],
        other_set=[
            labelled(tmp_path / "stone", ["stone-crack-I", "stone-crack-II"]),
            labelled(tmp_path / "tile/test", ["moss"]),
        ],
        output=tmp_path / "out",
    )
    precision = [
        [one and one["precision"] for one in row.values()] for row in result.cross.values()
    ]
    assert precision == [[1, approx(2 / 3), None], [None, None, approx(1 / 3)]]
    assert list(result.cross["brick"]) == ["brick", "stone", "tile/test"]
    assert len((tmp_path / "out/cross.csv").read_text().splitlines()) == 4


def test_two_labellings_agree_by_cohens_kappa(tmp_path):
    ours, theirs = ["a", "b", "b", "c"], ["a", "a", "b", None]
    folders = [labelled(tmp_path / name, names) for name, names in (("1", ours), ("2", theirs))]
    result = lithoscope.evaluate(folders[0], reference=folders[1], output=tmp_path / "out")
    assert result.class_kappa == approx(cohen_kappa_score(ours[:3], theirs[:3]))
    grounds = [
        sum(
            patch(*at, (160, 200)) * " abc".index(n or " ")
            for at, n in zip(PLACES, names, strict=True)
        )
        for names in (ours, theirs)
    ]
    expected = cohen_kappa_score(*(one.ravel() for one in grounds))
    assert (result.kappa, result.classes["c"].precision) == (approx(expected), 0)

    masks = [
        write_masks(tmp_path / f"m{at}", {"a": (wall(160, 200), one)}, "abc"[: one.max()])
        for at, one in enumerate(grounds)
    ]
    result = lithoscope.evaluate(masks[0], reference=masks[1], output=tmp_path / "out")
    assert (result.shapes, result.kappa) == ("pixels", approx(expected))


def test_a_detectors_saved_output_is_ranked_by_its_confidence(tmp_path):
    save(tmp_path / "saved/a.png", wall(160, 200))
    (tmp_path / "saved/classes.txt").write_text("Weed\n")
    (tmp_path / "saved/a.txt").write_text("0 0.8 0.8 0.1 0.1 0.3\n0 0.15 0.15625 0.2 0.1875 0.9\n")
    reference = labelled(tmp_path / "set", ["weed"])
    result = lithoscope.evaluate(tmp_path / "saved", reference=reference, output=tmp_path / "out")
    assert (result.precision, result.map50_95) == approx((0.5, 1))


def test_a_survey_of_boxes_against_a_plan(tmp_path):
    picture, survey = write_image(tmp_path / "wall.tif", wall(300, 400)), tmp_path / "s.gpkg"
    found = [
        box("plant", *PLACES[0], grade="I"),
        box("plant", 100, 20, 160, 53, score=0.5, grade="II"),
        box("plant", *PLACES[2], score=0.7),
        box("plant", *PLACES[3], status="rejected"),
    ]
    save_boxes(survey, picture, found, seen=(0, 0, 300, 300))
    drawn = [on_map(*PLACES[0]), on_map(*PLACES[1]), on_map(*PLACES[3]), on_map(320, 0, 380, 50)]
    fields = {"class": ["Plant", "Plant", "plant-III", "Plant"], "grade": ["1", "I", "", ""]}
    plan = write_polygons(tmp_path / "plan.gpkg", drawn, **fields)
    result = lithoscope.evaluate(survey, reference=plan, output=tmp_path / "out")
    assert (result.found, result.reference, result.right) == (3, 3, 2)
    # The second box has an IoU of 0.825, and so is right at seven of the ten thresholds.
    assert result.map50_95 == approx((34 + 0.7 * 33 * 2 / 3) / 101)
    assert {grade: one.recall for grade, one in result.grades.items()} == {
        "I": 0.5,
        "II": None,
        "III": 0,
    }
    verdicts = [row["verdict"] for row in features(result.agreement_layer, "agreement")]
    assert verdicts == ["missed", "extra", "agreed", "agreed"]
    itself = lithoscope.evaluate(survey, reference=survey, output=tmp_path / "out")
    assert (itself.map50_95, itself.kappa, itself.grade_kappa) == approx((1, 1, 1))
