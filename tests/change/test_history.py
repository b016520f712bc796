import csv

import pytest
from PIL import Image
from scipy import stats

import lithoscope
from lithoscope.survey.reading import read_survey
from surveyed import survey_of
from synthetic import RED, wall

SHARES = {"2021-01-01": 10, "1 Jan 2023": 16, "01.01.2025": 18}


@pytest.fixture
def folder(tmp_path, colour_model):
    for number, (date, percent) in enumerate(SHARES.items()):
        rgb = wall(100, 100)
        rgb[:percent] = RED
        (tmp_path / str(number)).mkdir()
        survey_of(tmp_path / str(number), colour_model, rgb, building="São João", survey_date=date)
    survey_of(tmp_path, colour_model, wall(50, 50), building="Barn", survey_date="2024-05-05")
    return tmp_path


def test_the_trend_is_that_of_a_regression(folder):
    result = lithoscope.history(
        folder, output=folder / "h.csv", building="são joão", damage_class="Loss"
    )
    rows = list(csv.DictReader(result.output.read_text("utf-8-sig").splitlines()))
    assert [row["date"] for row in rows] == ["2021-01-01", "2023-01-01", "2025-01-01"]
    line = stats.linregress([0, 2, 4], list(SHARES.values()))
    (trend,) = result.trends
    assert trend["percent_per_year"] == pytest.approx(line.slope, rel=0.01)
    assert trend["uncertainty"] == pytest.approx(line.stderr * stats.t.ppf(0.975, 1), rel=0.01)
    assert lithoscope.history(folder, output=folder / "h.csv", since="2024-01-01").count == 2


def test_a_sensor_past_its_limit(folder):
    log = folder / "log.csv"
    log.write_text(
        "Logger 7\nDate;Time;Temp (°C);RH (%)\n30.1.2024;12:00;4;71,5\n1.2.2024;0:00;5;88\n"
    )
    result = lithoscope.history(folder, output=folder / "h.csv", sensor=log, sensor_limit=75)
    assert "in 1 of 2 readings, from 2024-02-01" in result.alert


def test_the_date_comes_from_exif_and_the_description_is_kept(tmp_path, colour_model):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2019:06:30 10:11:12"
    Image.fromarray(wall(64, 64)).save(tmp_path / "photo.jpg", exif=exif)
    for options in ({"building": "Mill", "material": "brick"}, {}):
        output = tmp_path / "s.gpkg"
        lithoscope.segment(tmp_path / "photo.jpg", output=output, model=colour_model, **options)
    survey = read_survey(output)
    assert (survey.date, survey.building) == ("2019-06-30", "Mill")
    assert survey.runs[-1].parameters["material"] == "brick"
    with pytest.raises(lithoscope.LithoscopeError, match="day or its month first"):
        lithoscope.segment(tmp_path / "photo.jpg", output=output, survey_date="01/02/2024")
