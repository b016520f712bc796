"""Nothing that a person did is lost when a model runs into their survey again."""

import sqlite3
from contextlib import closing

import numpy as np
import pyogrio
import pytest
import shapely
from PIL import Image

import lithoscope
from lithoscope.survey.geopackage import open_geopackage
from lithoscope.survey.reading import read_survey, refresh_measures
from synthetic import DARK, RED, features, on_map, wall, write_image, write_model, write_polygons

# Patches are told apart by their areas: 400, 900, 1,600 and 2,500 px.
PATCHES = {20: (20, 20), 30: (100, 20), 40: (180, 20), 50: (280, 20)}


def draw_wall(grown=0):
    rgb = wall(300, 400)
    for side, (left, top) in PATCHES.items():
        rgb[top - grown : top + side + grown, left - grown : left + side + grown] = RED
    rgb[200:204, 50:350] = DARK
    return rgb


@pytest.fixture
def run(tmp_path, colour_model):
    def run(image=tmp_path / "wall.tif", model=colour_model, **options):
        return lithoscope.segment(image, output=tmp_path / "s.gpkg", model=model, **options)

    return run


@pytest.fixture
def survey(tmp_path, run):
    write_image(tmp_path / "wall.tif", draw_wall())
    return run().output


def change(survey, statement):
    with closing(sqlite3.connect(survey)) as database, database:
        database.execute(statement)


def reshape(survey, area_px, shape):
    (row,) = (row for row in features(survey) if row["area_px"] == area_px)
    with open_geopackage(survey, write=True) as package:
        package.update("damage", [int(row["fid"])], [], [()], [shapely.MultiPolygon([shape])])
    return row["id"]


def summary(survey):
    return sorted((row["area_px"], row["class"], row["status"]) for row in features(survey))


def test_the_same_run_changes_no_feature(survey, run):
    before = [(row["fid"], row["id"], row["shape"]) for row in features(survey)]
    result = run()
    assert [(row["fid"], row["id"], row["shape"]) for row in features(survey)] == before
    assert [len(features(survey, layer)) for layer in ("cracks", "coverage", "runs")] == [1, 1, 2]
    assert {row["run_id"] for row in features(survey)} == {features(survey, "runs")[1]["run_id"]}
    assert (result.count, result.kept, result.seen_px) == (5, 0, 120_000)


@pytest.mark.parametrize("grown", [0, 2])
@pytest.mark.parametrize(
    "edit",
    [
        "status = 'accepted'",
        "status = 'rejected'",
        "note = 'it''s old'",
        "grade = 'II'",
        "class = 'erosion'",
        "material = 'brick'",
        "cost = 12",
    ],
)
def test_a_touched_feature_stays_and_gets_no_twin(tmp_path, survey, run, edit, grown):
    change(survey, "ALTER TABLE damage ADD COLUMN cost REAL")
    change(survey, f"UPDATE damage SET {edit} WHERE area_px = 1600")
    (before,) = (row for row in features(survey) if row["area_px"] == 1600)
    result = run(write_image(tmp_path / "later.tif", draw_wall(grown)), other_image=True)
    (after,) = (row for row in features(survey) if row["shape"].intersects(before["shape"]))
    np.testing.assert_equal(after, before)
    assert (len(features(survey)), result.kept) == (5, 1)
    assert result.count == (4 if "rejected" in edit else 5)


def test_an_edited_shape_is_kept_and_measured_again(survey, run):
    patch = reshape(survey, 2500, on_map(280, 20, 290, 30))
    crack = reshape(survey, 1200, on_map(50, 200, 150, 204))
    read = {defect.id: defect.measures for defect in read_survey(survey).defects}
    assert read[patch].area_m2 == pytest.approx(100e-6)
    assert read[crack].length_m == pytest.approx(0.1, rel=0.03)
    for _ in range(2):
        assert run().classes["loss"].area_px == 400 + 900 + 1600 + 100
    assert {patch, crack} < {row["id"] for row in features(survey)}
    (line,) = features(survey, "cracks")
    assert line["shape"].length == pytest.approx(0.1, rel=0.03)
    assert line["width_mm"] == pytest.approx(4, abs=0.5)


def test_a_drawn_feature_gets_an_id_a_status_and_measures(survey):
    write = {"fields": ["class"], "layer": "damage", "append": True, "crs": "EPSG:32633"}
    bow_tie = shapely.Polygon(np.array(on_map(0, 100, 40, 140).exterior.coords)[[0, 1, 3, 2]])
    wkb = shapely.to_wkb([shapely.MultiPolygon([bow_tie])])
    pyogrio.raw.write(survey, wkb, [np.array(["plant"])], geometry_type="MultiPolygon", **write)
    assert refresh_measures(survey) == 1
    drawn = features(survey)[-1]
    assert (drawn["status"], drawn["area_px"], len(drawn["id"])) == ("manual", 800, 36)


def test_what_is_new_beside_a_reviewed_feature_is_added(tmp_path, survey, run):
    change(survey, "UPDATE damage SET status = 'accepted' WHERE area_px = 400")
    rgb = draw_wall()
    rgb[40:140, 20:40] = RED
    run(write_image(tmp_path / "later.tif", rgb), other_image=True)
    assert {(400, "loss", "accepted"), (20 * 97, "loss", "predicted")} < set(summary(survey))


def test_a_run_on_a_part_leaves_the_rest(tmp_path, survey, run):
    aoi = write_polygons(tmp_path / "aoi.gpkg", [on_map(0, 0, 200, 300)])
    right = next(row for row in features(survey) if row["area_px"] == 2500)
    result = run(write_image(tmp_path / "later.tif", wall(300, 400)), other_image=True, aoi=aoi)
    assert [row[:2] for row in summary(survey)] == [(600, "crack"), (800, "loss"), (2500, "loss")]
    np.testing.assert_equal(next(row for row in features(survey) if row["area_px"] == 2500), right)
    assert [row["length_px"] for row in features(survey, "cracks")] == [pytest.approx(150, abs=4)]
    assert sum(row["shape"].area for row in features(survey, "coverage")) == pytest.approx(0.12)
    assert result.seen_px == 120_000


def test_a_run_leaves_the_classes_that_it_did_not_look_for(tmp_path, survey, run):
    model = write_model(tmp_path / "m.onnx", classes=("crack",))
    run(write_image(tmp_path / "later.tif", wall(300, 400)), model, other_image=True)
    assert [row[1] for row in summary(survey)] == ["loss"] * 4
    assert read_survey(survey).seen("loss").area == pytest.approx(0.12)
    assert read_survey(survey).seen("plant").is_empty


def test_centre_lines_follow_the_review_without_the_plugin(survey):
    change(survey, "UPDATE damage SET status = 'rejected' WHERE class = 'crack'")
    assert features(survey, "cracks")[0]["status"] == "rejected"
    change(survey, "DELETE FROM damage WHERE class = 'crack'")
    assert features(survey, "cracks") == []


def test_a_survey_that_gdal_saved_again_keeps_its_review_and_other_layers(survey, run):
    change(survey, "UPDATE damage SET status = 'accepted' WHERE area_px = 900")
    meta, _, wkb, columns = pyogrio.raw.read(survey, layer="damage")
    pyogrio.raw.write(
        survey,
        wkb[::-1],
        [column[::-1] for column in columns],
        meta["fields"],
        layer="damage",
        crs=meta["crs"],
        geometry_type="MultiPolygon",
        layer_options={"GEOMETRY_NAME": "Shape", "FID": "OBJECTID"},
    )
    write_polygons(survey, [on_map(0, 0, 9, 9)], layer="scaffold", height=[4.5])
    before = summary(survey)
    assert run().kept == 1
    assert summary(survey) == before
    assert features(survey, "scaffold")[0]["height"] == 4.5
    nearby = pyogrio.raw.read(survey, layer="damage", bbox=on_map(0, 0, 60, 60).bounds)
    assert len(nearby[2]) == 1


def test_a_style_that_the_user_changed_stays(survey, run):
    change(survey, "UPDATE layer_styles SET styleQML = '<qgis/>' WHERE f_table_name = 'cracks'")
    run()
    styles = features(survey, "layer_styles")
    assert [row["styleQML"] for row in styles if row["f_table_name"] == "cracks"] == ["<qgis/>"]
    assert sum(row["useAsDefault"] for row in styles) == 3


def test_a_scale_given_later_reaches_reviewed_features_and_then_holds(tmp_path, run):
    photo = tmp_path / "photo.png"
    Image.fromarray(draw_wall()).save(photo)
    survey = run(photo).output
    change(survey, "UPDATE damage SET status = 'accepted' WHERE area_px < 1500")
    for options in ({"pixel_size_mm": 2}, {}):
        result = run(photo, **options)
        assert result.classes["loss"].area_m2 == pytest.approx(5400 * 4e-6)
        assert features(survey, "cracks")[0]["length_m"] == pytest.approx(0.6, rel=0.03)


def test_another_image_needs_the_option_and_another_system_is_refused(tmp_path, survey, run):
    before = survey.read_bytes()
    with pytest.raises(lithoscope.LithoscopeError, match=r"another image.*--other-image"):
        run(write_image(tmp_path / "later.tif", draw_wall(1)))
    with pytest.raises(lithoscope.LithoscopeError, match="different coordinate systems"):
        run(write_image(tmp_path / "later.tif", draw_wall(), "EPSG:32632"), other_image=True)
    assert survey.read_bytes() == before


def test_a_survey_joins_a_geopackage_of_other_layers(tmp_path, run):
    write_image(tmp_path / "wall.tif", draw_wall())
    write_polygons(tmp_path / "s.gpkg", [on_map(0, 0, 9, 9)], layer="scaffold")
    assert run().count == 5
    assert len(features(tmp_path / "s.gpkg", "scaffold")) == 1


def test_a_newer_format_is_refused(survey, run):
    change(survey, "UPDATE runs SET format_version = 99")
    with pytest.raises(lithoscope.LithoscopeError, match="newer Lithoscope"):
        run()
