"""A box is counted, and never taken for a damaged area, wherever the survey goes."""

import csv
import re
import shutil
from pathlib import Path

import ezdxf
import ifcopenshell
import numpy as np
import pytest
import shapely
from ifcopenshell.util.element import get_psets

import lithoscope
from boxed import box, save_boxes
from lithoscope.change.methods import differences
from lithoscope.packs.loading import load_pack
from lithoscope.storage import checksum
from lithoscope.survey.defects import multipolygons
from lithoscope.survey.geopackage import open_geopackage
from lithoscope.survey.reading import read_survey
from lithoscope.survey.totals import describe_amount
from surveyed import review, survey_of
from synthetic import DARK, features, on_map, wall, write_image, write_polygons

# 0.06 m² with a small one inside it, and 0.02 m². The wall is 0.6 m².
BOXES = [
    box("plant", 600, 200, 900, 400),
    box("plant", 650, 250, 700, 300),
    box("plant", 50, 400, 250, 500, grade="II", material="brick"),
]
OUTLINED_M2 = 0.11 + 0.02 + 0.0025 + 0.002
CLASSES = ("plant", "crack")


@pytest.fixture
def picture(tmp_path):
    return write_image(tmp_path / "wall.tif", wall(600, 1000))


@pytest.fixture
def survey(tmp_path, picture):
    save_boxes(tmp_path / "boxes.gpkg", picture, BOXES)
    return tmp_path / "boxes.gpkg"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, colour_model):
    path = survey_of(tmp_path_factory.mktemp("mixed"), colour_model)
    save_boxes(path, path.with_suffix(".tif"), BOXES)
    return path


def draw(survey, key, shape):
    with open_geopackage(survey, write=True) as package:
        package.insert("damage", ["class"], [[key]], multipolygons([shape]))


def test_a_runs_totals_give_boxes_no_damaged_area(tmp_path, picture):
    total = save_boxes(tmp_path / "s.gpkg", picture, BOXES).classes["plant"]
    assert (total.count, total.counts, total.area_m2, total.percent) == (3, "boxes", None, None)
    assert describe_amount(total) == "in boxes that add up to 0.0825 m²"


def test_a_survey_of_format_2_opens_whole(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "faults/formats/version_2.zip", tmp_path)
    defects = read_survey(tmp_path / "survey.gpkg").defects
    assert [one.drawn_as for one in defects] == ["outline"] * 4 + ["box"] * 3
    told = [(one.status, one.grade, one.graded_by_model) for one in defects[4:]]
    assert told == [
        ("accepted", "III", False),
        ("rejected", None, False),
        ("predicted", "II", True),
    ]
    assert save_boxes(tmp_path / "survey.gpkg", tmp_path / "wall.tif", []).kept == 2


def test_running_again_replaces_a_detectors_grade_but_not_a_persons(survey, picture):
    again = [*BOXES[:2], box("plant", 50, 400, 250, 500, grade="III", material="stone")]
    assert save_boxes(survey, picture, again).kept == 0
    assert [(row["grade"], row["material"]) for row in features(survey)][2] == ("III", "stone")
    review(survey, "grade = 'I'", "grade = 'III'")
    assert save_boxes(survey, picture, BOXES).kept == 1
    assert [row["grade"] for row in features(survey)] == [None, None, "I"]


def test_a_reviewed_box_hides_itself_and_not_its_neighbours(survey, picture):
    review(survey, "status = 'rejected'", "area_px = 60000")
    moved = [box("plant", 610, 205, 905, 400), BOXES[1], box("plant", 850, 300, 1000, 400)]
    assert save_boxes(survey, picture, moved).classes["plant"].count == 2
    assert sorted(one.measures.area_px for one in read_survey(survey).counted) == [2500, 15000]


def test_a_box_on_the_edge_of_a_new_run_goes_or_stays_whole(survey, picture):
    save_boxes(survey, picture, [], seen=(200, 0, 800, 600))
    assert [row["area_px"] for row in features(survey)] == [20000]


def test_what_a_person_draws_or_declares_decides_the_shape(tmp_path, picture):
    save_boxes(survey := tmp_path / "s.gpkg", picture, [box("crack", 0, 0, 400, 4)], CLASSES)
    draw(survey, "crack", on_map(0, 100, 400, 200))
    draw(survey, "crack", on_map(0, 300, 400, 304).union(on_map(0, 300, 4, 310)))
    defects = read_survey(survey).defects
    assert [(one.boxed, one.lines is None) for one in defects] == [(1, 1), (1, 1), (0, 0)]
    review(survey, "drawn_as = 'outline'", "run_id NOT NULL")
    assert read_survey(survey).defects[0].measures.length_m == pytest.approx(0.4, abs=0.01)
    assert save_boxes(survey, picture, [], CLASSES).kept == 3


def test_boxes_are_counted_and_neither_graded_nor_priced_by_area(survey, tmp_path):
    rates = tmp_path / "rates.csv"
    rates.write_text(
        "treatment,unit,rate\nRemove plant and repoint with lime mortar,each,10\n"
        "Treat remaining roots with biocide or steam,m2,1000\n"
    )
    halves = [on_map(0, 0, 500, 600), on_map(500, 0, 1000, 600)]
    units = write_polygons(tmp_path / "units.gpkg", halves)
    result = lithoscope.quantify(survey, output=tmp_path / "q.gpkg", rates=rates, units=units)
    assert (result.damaged_m2, result.damaged_percent, result.counts) == (None, None, "boxes")
    assert (result.boxed_m2, result.cost) == (pytest.approx(0.08), 30)
    assert result.unpriced == ["Treat remaining roots with biocide or steam"]
    assert "not a damaged area" in result.summary()
    graded = [(one["grade"], one["graded_by"]) for one in features(result.output, "defects")]
    assert graded == [(None, None), (None, None), ("II", "model")]
    left, right = features(result.output, "units")
    assert np.isnan(right["plant_m2"])
    assert (right["plant_boxed_percent"], right["rank"]) == (pytest.approx(20), 1)
    assert (left["condition"], right["condition"]) == ("CC2", "CC1")


def test_a_users_rule_may_grade_boxes_by_their_size(mixed, tmp_path):
    rules = tmp_path / "rules.csv"
    rules.write_text("result,class,measure,at_least\nIII,,boxed_m2,0.05\n")
    plain, ruled = (
        [one["grade"] for one in features(result.output, "defects")]
        for given in (None, rules)
        for result in [lithoscope.quantify(mixed, output=tmp_path / "q.gpkg", rules=given)]
    )
    assert ruled == [*plain[:4], "III", "I", "II"]


def test_a_box_over_an_outline_takes_nothing_from_it(mixed, tmp_path):
    survey = shutil.copy(mixed, tmp_path)
    review(tmp_path / mixed.name, "class = 'loss', rowid = -rowid", "class = 'plant'")
    draw(tmp_path / mixed.name, "loss", on_map(700, 350, 750, 380))
    result = lithoscope.quantify(survey, output=tmp_path / "q.gpkg")
    assert result.counts == "outlines and boxes"
    assert result.damaged_m2 == pytest.approx(OUTLINED_M2 + 0.0015)
    assert result.classes["loss"]["boxed_m2"] == pytest.approx(0.08)
    bill = [row for row in features(result.output, "bill") if row["class"] == "loss"]
    outlined = sum(row["quantity"] for row in bill if row["drawn_as"] == "outline")
    assert outlined == pytest.approx(OUTLINED_M2 + 0.0015 - 0.002)


def test_the_report_says_what_each_total_counts(mixed, tmp_path):
    page = lithoscope.report(mixed, output=tmp_path / "r.html").output.read_text("utf-8")
    for words in ("3 of the 7 defects are marked by a box", "22.4%", "13.3%", "Area of its box"):
        assert words in page


def test_exports_keep_boxes_apart(mixed, tmp_path):
    model = ifcopenshell.open(lithoscope.export_ifc(mixed, output=tmp_path / "m.ifc").output)
    sets = [get_psets(one) for one in model.by_type("IfcBuildingElementProxy")]
    sums = [
        sum(one["Lithoscope_Quantities"].get(n, 0) for one in sets) for n in ("Area", "BoxArea")
    ]
    assert sums == pytest.approx([OUTLINED_M2, 0.0825])
    told = {"DrawnAs": "box", "Grade": "II", "Material": "brick"}
    assert told.items() <= sets[-1]["Lithoscope_Damage"].items()

    plan = ezdxf.readfile(lithoscope.export_dxf(mixed, output=tmp_path / "p.dxf").output)
    assert len(plan.modelspace().query("HATCH")) == 4
    assert len(plan.modelspace().query("LWPOLYLINE[layer=='DAMAGE_PLANT_BOXES']")) == 3

    data = lithoscope.export_archive(mixed, output=tmp_path / "bag").output / "data"
    assert "not a damaged area" in (data / "README.txt").read_text("utf-8")
    last = read_survey(data / "survey.gpkg").defects[-1]
    assert (last.boxed, last.grade, last.graded_by_model) == (True, "II", True)
    with (data / "arches.csv").open(encoding="utf-8-sig") as file:
        areas = [float(row["area_m2"] or 0) for row in csv.DictReader(file)]
    assert sum(areas) == pytest.approx(OUTLINED_M2)


def test_history_follows_boxes_apart_from_outlines(tmp_path, picture):
    save_boxes(tmp_path / "a.gpkg", picture, [], survey_date="2020-01-01")
    save_boxes(tmp_path / "b.gpkg", picture, BOXES[:1], survey_date="2024-01-01")
    draw(tmp_path / "b.gpkg", "plant", on_map(0, 0, 100, 100).centroid.buffer(0.03))
    (trend,) = lithoscope.history(tmp_path, output=tmp_path / "h.csv").trends
    assert (trend["counts"], trend["percent_per_year"]) == ("boxes", pytest.approx(2.5))


def test_boxes_change_one_by_one_and_only_where_the_wall_did(tmp_path):
    rgb = wall(600, 1000)
    rgb[200:400, 600:620] = rgb[400:500, 50:250] = DARK
    before = [BOXES[0], BOXES[2], box("plant", 300, 400, 400, 500)]
    save_boxes(tmp_path / "a.gpkg", write_image(tmp_path / "a.tif", rgb), before, CLASSES)
    rgb[250:330, 650:730] = rgb[500:560, 50:250] = DARK
    steps = np.arange(300)
    rgb[20 + steps, 20 + steps] = rgb[20 + steps, 21 + steps] = DARK
    after = [
        box("plant", 590, 190, 930, 420),
        box("plant", 650, 250, 730, 330),
        box("plant", 50, 400, 250, 560),
        box("crack", 20, 20, 321, 320),
    ]
    save_boxes(tmp_path / "b.gpkg", write_image(tmp_path / "b.tif", rgb), after, CLASSES)
    result = lithoscope.compare(
        tmp_path / "a.gpkg", tmp_path / "b.gpkg", output=tmp_path / "c.gpkg"
    )
    rows = sorted(features(result.output, "change"), key=lambda row: shapely.area(row["shape"]))
    changes = ["new", "unchanged", "grown", "unchanged", "new"]
    assert [(row["change"], row["drawn_as"]) for row in rows] == [(one, "box") for one in changes]
    assert result.alerts == {"New plant, by its box": 1, "New crack, by its box": 1}


def test_the_report_credits_each_class_to_its_model(tmp_path, mixed):
    page = lithoscope.report(mixed, output=tmp_path / "r.html", most_sheets=0).output
    text = " ".join(re.sub("<[^>]*>", " ", page.read_text("utf-8")).split())
    assert "Model 1 looked for crack, detachment or missing part Model 2" in text
    assert "Model 2 looked for plant, as boxes" in text


def test_the_starter_is_one_model_in_both_of_its_files(tmp_path, picture):
    """If the starter gets other weights, name here the last file that had these."""
    released = "f7ace729ddd32606dce03a38f4dc67962033bd43931299723a917c01481c8422"
    today = checksum(load_pack(None).network_file)
    for name, sha256 in (("a", released), ("b", today), ("c", "0" * 64)):
        save_boxes(tmp_path / f"{name}.gpkg", picture, BOXES, model="starter", model_sha256=sha256)
    first, *others = (read_survey(tmp_path / f"{name}.gpkg") for name in "abc")
    told = [differences(first, other) for other in others]
    assert told == [[], [f"model file {today[:12]}, then 000000000000"]]
