import numpy as np
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from synthetic_scans import bowl, masonry, write_las
from synthetic_scans import wall as scan

import lithoscope
from lithoscope import LithoscopeError
from lithoscope.frames.file import read_frame
from lithoscope.frames.frame import Frame
from lithoscope.frames.placing import LOCAL_METRES
from surveyed import review
from synthetic import RED, features, wall, write_image

CORNER = np.array([500_000, 5_500_000, 100])
TURN = Rotation.from_euler("z", 140, degrees=True).apply
PLACES = np.array([[0.1, 0.1], [1.4, 0.1], [1.3, 0.9], [0.2, 0.8], [0.7, 0.5]])
POINTS = TURN(np.insert(PLACES, 1, 0, axis=1)) + CORNER


@pytest.fixture
def image(tmp_path):
    rgb = wall(200, 400)
    rgb[65:95, 85:115] = rgb[130:170, 200:250] = rgb[20:50, 350:390] = RED
    place = Affine(0.005, 0, 0, 0, -0.005, 1)
    return write_image(tmp_path / "wall.tif", rgb, LOCAL_METRES, place)


def fit(image, places, points, **options):
    table = image.with_name("points.csv")
    np.savetxt(table, np.hstack([places, points]), "%.5f", ",", header="u,v,x,y,z", comments="")
    output = image.with_name("frame.json")
    return lithoscope.frame(image, control_points=table, output=output, **options)


def test_the_cloud_confirms_only_real_loss_and_keeps_the_review(image, colour_model, tmp_path):
    survey = lithoscope.segment(image, output=tmp_path / "s.gpkg", model=colour_model).output
    review(survey, "status = 'accepted', note = 'seen from the ladder'")
    placed = fit(image, PLACES, POINTS, crs="EPSG:25832")
    assert placed.rmse < 1e-4
    later = scan(80_000, 1, lambda u, v: masonry(u, v) + bowl(u, v, (0.5, 0.6), 0.075, 0.02))
    paths = [
        write_las(tmp_path / f"{name}.las", TURN(points) + CORNER, "EPSG:25832")
        for name, points in (("later", later), ("earlier", scan(80_000, 2)))
    ]
    with pytest.raises(LithoscopeError, match="Give its frame"):
        lithoscope.deviation(*paths, output=tmp_path / "d.gpkg", survey=survey)
    lithoscope.deviation(*paths, output=tmp_path / "d.gpkg", survey=survey, frame=placed.output)
    real, paint, unseen = sorted(features(survey), key=lambda row: row["shape"].centroid.x)
    assert real["volume_m3"] == pytest.approx(np.pi * 0.075**2 * 0.01, rel=0.1)
    assert real["max_depth_mm"] == pytest.approx(-20, abs=2)
    assert (real["cloud_confirms"], paint["cloud_confirms"]) == (1, 0)
    assert np.isnan(unseen["depth_mm"])
    assert (real["status"], real["note"]) == ("accepted", "seen from the ladder")
    assert features(tmp_path / "d.gpkg", "deviation")[0]["shape"].contains(real["shape"].centroid)

    review(survey, "status = 'predicted', note = NULL")
    assert lithoscope.segment(image, output=survey, model=colour_model).kept == 0
    assert real["volume_m3"] in [row["volume_m3"] for row in features(survey)]


def test_an_unrolled_tower(image):
    angle = PLACES[:, 0] / 0.4
    points = np.column_stack([0.4 * np.cos(angle), 0.4 * np.sin(angle), PLACES[:, 1]]) + CORNER
    found = read_frame(fit(image, PLACES, points, cylinder=True).output)
    assert found.radius == pytest.approx(0.4, abs=1e-4)
    assert found.to_site(np.array([[0, 0.3]]))[0] - CORNER == pytest.approx([0.4, 0, 0.3], abs=1e-4)


@pytest.mark.parametrize(
    ("places", "points", "cause"),
    [
        (PLACES[:2], POINTS[:2], "at least 3"),
        (PLACES * [1, 0], POINTS, "in one line"),
        (PLACES * 200, POINTS, "off the image"),
        (PLACES, POINTS * 1000, "1000 times"),
        (PLACES, POINTS + np.eye(5)[4, :, None] * [0, 0, 0.5], "line 6 is"),
    ],
)
def test_bad_control_points_are_named(image, places, points, cause):
    with pytest.raises(LithoscopeError, match=cause):
        fit(image, places, points)


@given(st.integers(0, 999), st.sampled_from([None, 0.7, 5]), st.sampled_from([1, 0.3048, 0.002]))
def test_map_and_site_round_trip(seed, radius, scale):
    random = np.random.default_rng(seed)
    axes = Rotation.random(rng=random).as_matrix() * scale
    frame = Frame(CORNER + 0.0, axes[0], axes[1], radius, middle=1 / scale)
    places, depth = random.random((9, 2)) * 2 / scale, random.normal(0, 0.05, 9)
    back = frame.to_map(frame.to_site(places, depth))
    assert back == pytest.approx(np.column_stack([places, depth]), abs=1e-5)
