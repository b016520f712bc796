import numpy as np
import openpyxl
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import lithoscope
from lithoscope.quantities.overlay import overlaps, split
from surveyed import review, survey_of
from synthetic import features, on_map, write_polygons

HALVES = [on_map(0, 0, 500, 600), on_map(500, 0, 1000, 600), on_map(2000, 0, 2100, 100)]


@pytest.fixture
def survey(tmp_path, colour_model):
    return survey_of(tmp_path, colour_model)


def quantified(survey, **options):
    result = lithoscope.quantify(survey, output=survey.with_name("q.gpkg"), **options)
    return result, features(result.output, "units")


@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326"])
def test_each_unit_gets_its_share_in_any_crs(survey, tmp_path, crs):
    way = pyproj.Transformer.from_crs(32633, crs, always_xy=True).transform
    shapes = shapely.transform(HALVES, way, interleaved=False)
    units = write_polygons(tmp_path / "u.gpkg", shapes, crs, id=["left", "right", "unseen"])
    result, (left, right, unseen) = quantified(survey, units=units)
    assert (left["loss_m2"], right["loss_m2"]) == pytest.approx((0.12, 0.0125), rel=1e-4)
    assert left["crack_length_m"] == pytest.approx(0.25, rel=0.02)
    assert left["damaged_percent"] == pytest.approx(100 * 0.121 / 0.3, rel=1e-4)
    assert (left["rank"], left["condition"], right["condition"]) == (1, "CC3", "CC2")
    assert np.isnan(unseen["damaged_percent"])
    assert result.damaged_m2 == pytest.approx(0.1345)


def test_overlapping_classes_count_once_as_in_geopandas(tmp_path):
    import geopandas
    from benchmark_quantities import lay_units, write_survey

    grid = write_survey(tmp_path / "s.gpkg", 1500, 1500)
    layer = write_polygons(tmp_path / "u.gpkg", lay_units(grid, turned=True), unit=range(9))
    _, rows = quantified(tmp_path / "s.gpkg", units=layer)
    damage = geopandas.read_file(tmp_path / "s.gpkg", layer="damage")[["geometry"]]
    expected = geopandas.overlay(damage, geopandas.read_file(layer)).dissolve("unit").area
    assert [row["damaged_m2"] for row in rows] == pytest.approx(expected.tolist(), rel=1e-6)


def test_grades_follow_the_material_and_a_person_wins(survey, tmp_path, colour_model):
    def grades(path):
        rows = features(quantified(path)[0].output, "defects")
        return [row["grade"] for row in sorted(rows, key=lambda row: row["area_m2"])]

    assert grades(survey) == ["II", "I", "II", "III"]
    assert grades(survey_of(tmp_path, colour_model, name="t", material="Oak"))[0] == "I"
    review(survey, "grade = 'I'", "area_px > 100000")
    review(survey, "status = 'rejected'", "area_px = 2500")
    assert grades(survey) == ["II", "II", "I"]


@pytest.mark.parametrize(
    "text",
    [
        "class,unit,rate\nloss,m2,1200.50\ncrack,m,40\n",
        "class;unit;rate\nloss;m²;1200,50 €\ncrack;m;40,00 €",
        "Rates 2027;;\n;;\nClass;Unit;Rate (€)\nLoss;m²;1.200,50\n;;\nCRACK;m;40\n",
    ],
)
def test_the_bill_and_text_that_looks_like_a_formula(survey, tmp_path, text):
    (tmp_path / "rates.csv").write_text(text, "utf-8")
    review(survey, "note = '=1+1'")
    result, _ = quantified(survey, rates=tmp_path / "rates.csv", table=tmp_path / "q.xlsx")
    assert result.cost == pytest.approx(0.1325 * 1200.5 + 0.5 * 40, abs=0.5)
    note = list(openpyxl.load_workbook(result.table)["Defects"].rows)[1][-1]
    assert (note.value, note.data_type) == ("=1+1", "s")


def test_a_folder_is_totalled_and_a_survey_is_never_overwritten(survey, tmp_path, colour_model):
    survey_of(tmp_path, colour_model, name="south")
    result = lithoscope.quantify(tmp_path, output=tmp_path / "q.gpkg")
    assert (result.unit_count, result.damaged_m2) == (2, pytest.approx(0.269))
    with pytest.raises(lithoscope.LithoscopeError, match="would be lost"):
        lithoscope.quantify(survey, output=tmp_path / "south.gpkg")


@given(st.integers(0, 9999))
def test_shared_areas_are_those_of_the_intersections(seed):
    random = np.random.default_rng(seed)
    rings = shapely.polygons(random.integers(0, 12, (2, 6, 7, 2)) + np.array([500_000, 5_500_000]))
    one, other = shapely.make_valid(rings, method="structure", keep_collapsed=False)
    parts = split(one), split(other)
    found, table = overlaps(*parts), np.zeros((6, 6))
    np.add.at(table, (parts[0].owner[found.one], parts[1].owner[found.other]), found.area)
    assert table == pytest.approx(shapely.area(shapely.intersection(one[:, None], other)), abs=1e-6)
