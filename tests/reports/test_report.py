import html
import re

import pypdfium2
import pytest
from PIL import Image
from synthetic_scans import bowl, write_las
from synthetic_scans import wall as scan

import lithoscope
from surveyed import draw_wall, review, survey_of
from synthetic import RED, write_image

NOTE = '<script>alert(1)</script> #read("x") $a$ 裂缝'


def text_of(path):
    if path.suffix == ".pdf":
        pages = pypdfium2.PdfDocument(path)
        return " ".join(" ".join(page.get_textpage().get_text_range() for page in pages).split())
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", path.read_text("utf-8"))).split())


@pytest.mark.parametrize("suffix", [".html", ".pdf"])
def test_the_whole_report(tmp_path, colour_model, suffix):
    rgb = draw_wall()
    rgb[400:480, 800:900] = RED
    before = survey_of(tmp_path, colour_model, name="before")
    survey = survey_of(
        tmp_path, colour_model, rgb, building="云冈 Église", survey_date="2026-03-04"
    )
    review(survey, "status = 'accepted', note = ?", "class = 'crack'", [NOTE])
    review(survey, "status = 'rejected', note = 'only paint'", "area_px = 2500")
    Image.new("RGB", (90, 30), "navy").save(tmp_path / "logo.png")
    (tmp_path / "rates.csv").write_text("class,unit,rate\nloss,m2,1000\n")
    cloud = write_las(
        tmp_path / "c.las", scan(9000, 0, lambda u, v: bowl(u, v, (1, 0.5), 0.2, 0.02))
    )
    output = lithoscope.report(
        survey,
        output=tmp_path / f"report{suffix}",
        title="<b>North</b> *wall*",
        logo=tmp_path / "logo.png",
        rates=tmp_path / "rates.csv",
        units=lithoscope.units(
            tmp_path / "wall.tif", output=tmp_path / "u.gpkg", method="grid"
        ).output,
        change=lithoscope.compare(before, survey, output=tmp_path / "c.gpkg").output,
        deviation=lithoscope.deviation(cloud, output=tmp_path / "d.gpkg").output,
    ).output
    text = text_of(output)
    for expected in (
        "<b>North</b> *wall*",
        "云冈 Église, surveyed 2026-03-04",
        "23.3% of it damaged",
        "Total of the priced lines 138.00",
        "3 of the 4 defects are a model's predictions",
        "1 accepted, 1 rejected",
        "New loss of material: 1",
        "Volume lost 0.0012",
        NOTE,
    ):
        assert expected in text
    assert "only paint" not in text
    if suffix == ".html":
        page = output.read_text("utf-8")
        assert "<script" not in page
        assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}


def test_no_scale_no_damage_and_no_image(tmp_path, colour_model):
    bare = {"crs": None, "transform": None}
    survey_of(tmp_path, colour_model, name="pixels", place=bare)
    survey_of(tmp_path, colour_model, draw_wall()[:40], "sound")
    write_image(tmp_path / "sound.tif", draw_wall()).unlink()
    text = text_of(lithoscope.report(tmp_path, output=tmp_path / "r.html").output)
    assert "sizes are in pixels" in text
    assert "110,000 px" in text
    sound = lithoscope.report(tmp_path / "sound.gpkg", output=tmp_path / "r.pdf")
    assert "No damage was found" in text_of(sound.output)
