import sys

import cv2
import numpy as np
import pytest

from labelled_files import texture
from lithoscope.detectors import crops
from lithoscope.detectors.crops import Crops
from lithoscope.detectors.foregrounds import gather_foregrounds, lift
from lithoscope.detectors.framing import framing_for
from lithoscope.detectors.pictures import BoxedPicture
from lithoscope.packs.labels import class_named


def red_block(width=150, height=110):
    rgb = np.full((height, width, 3), 90, np.uint8)
    rgb[30:50, 40:90] = (255, 0, 0)
    return BoxedPicture(rgb, np.array([[40.0, 30, 90, 50]]), np.array([0]), np.array([True]))


@pytest.mark.parametrize("mosaic", [0, 1])
def test_boxes_follow_their_objects_through_every_augmentation(mosaic, monkeypatch):
    monkeypatch.setattr(crops, "relight", lambda rgb, rng: rgb)
    rng, pictures = np.random.default_rng(0), [red_block(), red_block(400, 300)]
    source, boxes = Crops(pictures, 128, mosaic, gather_foregrounds(pictures, rng)), 0
    assert source.foregrounds
    labelled = red = 0
    for _ in range(100):
        crop = source.draw(rng)
        marked, covered = crop.rgb[..., 0] > 170, np.zeros((128, 128), bool)
        for left, top, right, bottom in crop.corners.round().astype(int):
            assert marked[top:bottom, left:right].mean() > 0.7
            covered[top:bottom, left:right] = True
            boxes += 1
        labelled, red = labelled + (marked & covered).sum(), red + marked.sum()
    assert boxes > 80
    assert labelled > 0.93 * red


def test_grabcut_lifts_the_object_and_not_its_box():
    rgb, disc = texture(1, 200, 200) // 4 + 100, np.zeros((200, 200), np.uint8)
    cv2.circle(disc, (100, 90), 40, 1, -1)
    rgb[disc > 0] = (20, 160, 30)
    alpha = lift(rgb, np.array([58.0, 48, 143, 133]))[..., 3] > 127
    assert (alpha == disc[48:133, 58:143]).mean() > 0.95
    assert lift(rgb, np.array([0.0, 0, 200, 200])) is None


@pytest.mark.parametrize(
    ("sides", "reduction"),
    [([40, 60], 1), ([150, 350], 2), ([400, 900], 4), ([10, 10, 900, 900], 1)],
)
def test_pictures_are_reduced_only_as_far_as_small_objects_allow(sides, reduction):
    corners = np.array([[0, 0, side, side] for side in sides])
    assert framing_for(corners, 2000).reduction == reduction


@pytest.mark.parametrize(
    ("key", "parts"),
    [
        ("brick-crack-II", ("brick", "crack", "II")),
        ("Wood_insect damage_Level 3", ("timber", "insect_damage", "III")),
        ("stone/loss/1", ("stone", "loss", "I")),
        ("crack (grade ii) ", (None, "crack", "II")),
        ("tile-crack-Ⅲ", ("tile", "crack", "III")),
        ("II", (None, "damage", "II")),
        ("graffiti", (None, None, None)),
        ("class_2", (None, None, None)),
        ("stone wall", (None, None, None)),
    ],
)
def test_a_label_may_name_material_damage_and_grade(key, parts):
    one = class_named(key)
    assert (one.key, one.material, one.damage, one.grade) == (key, *parts)


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_worker_processes_draw_the_same_batches():
    source = Crops([red_block()], 64)
    alone, helped = (source.batches(np.random.default_rng(0), 2, workers) for workers in (0, 2))
    for _ in range(3):
        assert np.array_equal(next(alone)[1].rgb, next(helped)[1].rgb)
