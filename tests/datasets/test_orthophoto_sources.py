"""An orthophoto with a layer, and a reviewed survey, as sources of examples."""

import numpy as np
import pyproj
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

import lithoscope
from lithoscope import LithoscopeError
from lithoscope.datasets.examples import NO, UNKNOWN, YES
from lithoscope.datasets.sources import example_of, read_source
from lithoscope.datasets.windows import even_parts, merged
from lithoscope.inference.tiling import Box
from lithoscope.survey.geopackage import open_geopackage
from synthetic import (
    DARK,
    MILLIMETRES,
    RED,
    UTM,
    features,
    on_map,
    wall,
    write_image,
    write_polygons,
)

SIZE = 1200, 1600


@pytest.fixture
def image(tmp_path):
    rgb = wall(*SIZE)
    rgb[100:150, 100:200] = rgb[900:950, 1300:1400] = rgb[100:150, 1300:1400] = RED
    rgb[900:950, 100:200] = RED
    rgb[600:606, 500:900] = DARK
    return write_image(tmp_path / "wall.tif", rgb, compress="deflate")


def layer(image, shapes, name="layer.gpkg", **fields):
    return write_polygons(image.with_name(name), shapes, **fields)


def line(*pixels):
    return shapely.LineString([MILLIMETRES @ point for point in pixels])


def targets(labelled):
    """The windows laid back on the whole image."""
    whole = np.full((len(labelled.classes), *SIZE), UNKNOWN, np.uint8)
    covered = np.zeros(SIZE, int)
    for picture in labelled.pictures:
        box = picture.content.box
        whole[(..., *box.within())] = example_of(picture, labelled.classes).target
        covered[box.within()] += 1
    assert covered.max() == 1
    return dict(zip(labelled.classes, whole, strict=True))


def test_only_ground_near_an_example_is_a_negative(image):
    shapes = [on_map(100, 100, 200, 150), line((500, 603.5), (700, 603.5))]
    labelled = read_source(image, labels=layer(image, shapes, Class=["loss", "crack"]))
    crack, loss = targets(labelled).values()
    assert (loss == YES).sum() == 5000
    assert (loss[100:150, 100:200] == YES).all()
    assert (loss[170, 150], loss[260, 150], loss[920, 1350]) == (NO, UNKNOWN, UNKNOWN)
    assert crack[170, 150] == UNKNOWN
    assert crack[601:606, 600].tolist() == [UNKNOWN, YES, YES, YES, UNKNOWN]
    assert crack[630, 600] == NO
    # The tracing stops at column 700, and the crack goes on.
    assert crack[603, 720] == UNKNOWN
    assert labelled.pictures[0].pixel_size_m == pytest.approx(0.001)
    first = example_of(labelled.pictures[0], ["loss", "plant"])
    assert (first.rgb[first.target[0] == YES] == RED).all()
    assert (first.target[1] == UNKNOWN).all()


def test_complete_and_sound_areas_are_negatives(image):
    shapes = [on_map(100, 100, 200, 150), on_map(900, 900, 1000, 1000)]
    labels = layer(image, shapes, label=["loss", "Sound"])
    complete = layer(image, [on_map(0, 0, 1000, 500)], "complete.gpkg")
    (loss,) = targets(read_source(image, labels=labels, complete=complete)).values()
    assert ((loss == YES).sum(), (loss == NO).sum()) == (5000, 500_000 - 5000 + 10_000)


def test_a_layer_in_another_crs_and_a_line_with_a_width(image):
    degrees = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform
    moved = shapely.transform(line((500, 603), (900, 603)), degrees, interleaved=False)
    labels = layer(image, [moved], crs="EPSG:4326", width_mm=[6.0])
    crack = targets(read_source(image, labels=labels))["crack"]
    assert np.flatnonzero(crack[:, 700] == YES).tolist() == list(range(600, 606))


def test_nodata_is_unknown_on_an_image_without_georeferencing(tmp_path):
    rgb = wall(*SIZE)
    rgb[:, :120] = 0
    image = write_image(tmp_path / "a.tif", rgb, crs=None, transform=Affine.identity(), nodata=0)
    labels = layer(image, [shapely.box(100, -150, 200, -100)], crs=None)
    labelled = read_source(image, labels=labels, class_name="moss")
    moss = targets(labelled)["moss"]
    assert (moss == YES).sum() == 80 * 50
    assert (moss[:, :120] == UNKNOWN).all()
    assert labelled.pictures[0].pixel_size_m is None


@pytest.fixture
def survey(image, colour_model):
    return lithoscope.segment(image, output=image.with_suffix(".gpkg"), model=colour_model).output


def review(survey, change, column, row):
    x, y = MILLIMETRES @ (column, row)
    (fid,) = [f["fid"] for f in features(survey) if f["shape"].contains(shapely.Point(x, y))]
    with open_geopackage(survey, True) as package:
        package.execute(f"UPDATE damage SET {change} WHERE fid = {fid}")


def test_a_reviewed_survey(survey):
    review(survey, "status = 'accepted'", 150, 120)
    review(survey, "status = 'rejected'", 1350, 120)
    review(survey, "class = 'salt'", 150, 920)
    found = targets(read_source(survey))
    assert list(found) == ["loss", "salt"]
    loss = found["loss"]
    assert (loss[120, 150], loss[120, 1350], loss[920, 1350]) == (YES, NO, UNKNOWN)
    assert (found["salt"] == YES).sum() == (loss == YES).sum() == 5000


def test_predictions_in_a_complete_area_stay_unknown(survey, image):
    review(survey, "status = 'accepted'", 150, 120)
    complete = layer(image, [on_map(0, 0, 1600, 500)])
    loss = targets(read_source(survey, complete=complete))["loss"]
    assert (loss[120, 1350], loss[400, 1350]) == (UNKNOWN, NO)


def test_an_unreviewed_survey_is_refused(survey):
    with pytest.raises(LithoscopeError, match="Accept or reject"):
        read_source(survey)


def test_a_survey_whose_image_moved(survey, image):
    review(survey, "status = 'accepted'", 150, 120)
    moved = image.rename(image.with_name("moved.tif"))
    with pytest.raises(LithoscopeError, match="moved or changed"):
        read_source(survey)
    assert read_source(moved, labels=survey).classes == ("loss",)


def test_a_layer_that_is_missing_or_lies_elsewhere_is_refused(image):
    with pytest.raises(LithoscopeError, match="layer of examples"):
        read_source(image)
    with pytest.raises(LithoscopeError, match="right CRS"):
        read_source(image, labels=layer(image, [shapely.box(0, 0, 1, 1)]))


@given(st.integers(1, 300), st.integers(1, 300), st.integers(8, 200))
def test_even_parts_cover_each_pixel_once(width, height, longest):
    covered = np.zeros((height, width), int)
    for part in even_parts(Box(0, 0, width, height), longest):
        covered[part.within()] += 1
        assert max(part.width, part.height) <= longest
    assert (covered == 1).all()


@given(st.lists(st.tuples(*[st.integers(1, 60)] * 4), min_size=1, max_size=12))
def test_merged_boxes_hold_every_box_and_do_not_overlap(corners):
    boxes = [Box(3 * x, 3 * y, 3 * x + width, 3 * y + height) for x, y, width, height in corners]
    covered = np.zeros((250, 250), int)
    for box in merged(boxes):
        covered[box.within()] += 1
    assert covered.max() == 1
    assert all(covered[box.within()].all() for box in boxes)
