import cv2
import numpy as np
import pytest
import shapely
from affine import Affine

import lithoscope
from lithoscope.survey.geopackage import open_geopackage
from surveyed import draw_wall, survey_of
from synthetic import DARK, RED, WALL, features, on_map, write_model, write_polygons


def compared(before, after, **options):
    result = lithoscope.compare(before, after, output=after.with_name("c.gpkg"), **options)
    return result, features(result.output, "change")


def changes(rows):
    return sorted((row["class"], row["change"], round(row["delta_m2"], 4)) for row in rows)


@pytest.mark.parametrize("with_images", [True, False])
def test_each_kind_of_change_under_a_shift(tmp_path, colour_model, with_images):
    old, new = draw_wall(), draw_wall()
    for left in (620, 700, 900):
        old[250:280, left : left + 30] = new[250:280, left : left + 30] = RED
    new[100:150, 800:850] = new[400:500, 550:600] = WALL
    new[550:554, 750:850], new[400:480, 800:900] = DARK, RED
    before = survey_of(tmp_path, colour_model, old, "before")
    after = survey_of(tmp_path, colour_model, np.roll(new, (3, 4), (0, 1)), "after")
    if not with_images:
        (tmp_path / "before.tif").unlink()
    result, rows = compared(before, after)
    assert changes(rows) == [
        ("crack", "grown", 0.0004),
        ("loss", "gone", -0.0025),
        ("loss", "new", 0.008),
        ("loss", "shrunk", -0.005),
        *[("loss", "unchanged", 0)] * 4,
    ]
    assert result.alerts == {"Crack is lengthening": 1, "New loss of material": 1}
    (crack,) = (row for row in rows if row["class"] == "crack")
    assert crack["delta_length_m"] == pytest.approx(0.1, abs=0.003)


def test_what_either_did_not_look_at_is_not_seen(tmp_path, colour_model, caplog):
    before = survey_of(tmp_path, colour_model, name="before")
    model = write_model(tmp_path / "loss.onnx", ("background", "loss"), "Softmax")
    aoi = write_polygons(tmp_path / "aoi.gpkg", [on_map(0, 0, 500, 600)])
    result, rows = compared(before, survey_of(tmp_path, model, name="after", aoi=aoi))
    assert result.changes == dict.fromkeys(result.changes, 0) | {"unchanged": 2, "not_seen": 2}
    assert all(np.isnan(row["delta_m2"]) for row in rows if row["change"] == "not_seen")
    assert "different models" in caplog.text


def test_a_split_is_no_change_but_an_edit_is(tmp_path, colour_model):
    rgb = draw_wall()
    rgb[550:554, 500:503] = WALL
    before, after = (survey_of(tmp_path, colour_model, *one) for one in ((None, "a"), (rgb, "b")))
    assert compared(before, after)[0].changes["unchanged"] == 4
    (small,) = (row for row in features(after) if row["area_px"] == 2500)
    with open_geopackage(after, write=True) as package:
        larger = shapely.MultiPolygon([on_map(800, 100, 900, 150)])
        package.update("damage", [int(small["fid"])], [], [()], [larger])
    rules = tmp_path / "rules.csv"
    rules.write_text("Class;Change;Measure;At least;Alert\nloss;grown;delta_percent;50,5;Look\n")
    result, rows = compared(before, after, alerts=rules)
    assert ("loss", "grown", 0.0025) in changes(rows)
    assert result.alerts == {"Look": 1}


def test_surveys_of_different_places_are_refused(tmp_path, colour_model):
    elsewhere = {"transform": Affine(0.001, 0, 500_100, 0, -0.001, 5_500_000)}
    after = survey_of(tmp_path, colour_model, np.flipud(draw_wall()), "b", elsewhere)
    with pytest.raises(lithoscope.LithoscopeError, match="no ground in common"):
        compared(survey_of(tmp_path, colour_model), after)


def test_change_amid_changed_surroundings_is_found(data, tmp_path, colour_model):
    sound, other = (
        cv2.imread(str(data / f"walls/photos/{name}.jpg"), cv2.IMREAD_COLOR_RGB)[:400, :600]
        for name in ("whitewashed_brick", "sandstone_blocks_05")
    )
    changed = np.hstack([other[:, :300] // 2 + 40, sound[:, 300:]])
    changed[150:250, 100:200] = RED
    surveys = (survey_of(tmp_path, colour_model, *one) for one in ((sound, "a"), (changed, "b")))
    assert ("loss", "new", 0.01) in changes(compared(*surveys)[1])


@pytest.mark.parametrize("name", ["damaged_plaster", "cracked_concrete_wall"])
def test_a_real_wall_shifted_and_darker_shows_no_change(data, tmp_path, name):
    rgb = cv2.imread(str(data / f"walls/photos/{name}.jpg"), cv2.IMREAD_COLOR_RGB)[:900, :900]
    before = survey_of(tmp_path, None, rgb[3:, 3:], "before", fast=True)
    after = survey_of(tmp_path, None, np.uint8(rgb[:-3, :-3] * 0.92), "after", fast=True)
    result, rows = compared(before, after)
    changed = sum(r["shape"].area for r in rows if r["change"] not in ("unchanged", "not_seen"))
    assert changed < 0.02 * sum(row["shape"].area for row in rows)
    assert result.registered_on == "images"
