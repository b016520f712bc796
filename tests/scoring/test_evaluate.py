"""The tool `evaluate`, mostly with a model that takes dark for `crack` and red for `loss`."""

import json
import shutil

import numpy as np
import pytest
import rasterio
import shapely
from PIL import Image, ImageOps
from pytest import approx

import lithoscope
from labelled_files import contents, patch, save, write_masks
from lithoscope import LithoscopeError
from lithoscope.cli import main
from lithoscope.inference import loading
from lithoscope.survey.geopackage import open_geopackage
from synthetic import DARK, MILLIMETRES, RED, features, on_map, wall, write_image, write_polygons


def painted(crack, loss):
    rgb = wall(*crack.shape)
    rgb[crack], rgb[loss] = DARK, RED
    return rgb


@pytest.fixture
def folder(tmp_path):
    """The crack is labelled right, and the 40 x 20 px loss 10 px too far to the right."""
    crack = patch(10, 70, 110, 73)
    pictures = {
        "a": (painted(crack, patch(20, 20, 60, 40)), crack + 2 * patch(30, 20, 70, 40)),
        "b": (wall(96, 128), patch(0, 0, 0, 0)),
    }
    return write_masks(tmp_path / "in", pictures, ["Crack", "loss", "moss"])


def test_a_model_on_a_labelled_folder(folder, colour_model, tmp_path, capsys):
    output = tmp_path / "out"
    arguments = ["evaluate", folder, "--model", colour_model, "-o", output, "--json"]
    assert main(list(map(str, arguments))) == 0
    result, total = json.loads(capsys.readouterr().out), 2 * 96 * 128
    assert list(result["classes"]) == ["crack", "loss"]
    crack, loss = result["classes"].values()
    assert (crack["iou"], crack["centre_line_f1"], loss["centre_line_f1"]) == (1, 1, None)
    assert (loss["iou"], loss["precision"], loss["recall"]) == (0.6, 0.75, 0.75)
    assert loss["found_percent"] == loss["reference_percent"] == approx(100 * 800 / total)
    assert result["confusion"]["pixels"] == [[total - 1300, 0, 200], [0, 300, 0], [200, 0, 600]]
    assert result["miou"] == approx((1 + 0.6 + (total - 1300) / (total - 900)) / 3)
    saved = json.loads((output / "scores.json").read_text())
    assert saved["classes"] == result["classes"]
    assert saved["pictures"]["images/a.png"]["loss"]["iou"] == 0.6
    assert "moss" in saved["notes"][0]
    verdicts = np.asarray(Image.open(output / "agreement/a.png"))
    assert verdicts[30, [5, 40, 25, 65]].tolist() == [1, 2, 3, 4]
    assert (output / "evaluation.html").read_text().count("data:image/jpeg") == 6


@pytest.mark.parametrize("orientation", [1, 6, 7])
def test_a_pack_finds_just_what_segment_finds(data, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = np.asarray(Image.open(data / "labels/voc/crack.jpeg"))[200:460, 200:]
    photo = save(tmp_path / "in/images/a.jpg", stored, exif=exif, quality=95)
    mask = tmp_path / "mask.tif"
    mapped = lithoscope.segment(photo, output=tmp_path / "a.gpkg", mask=mask, fast=True)
    with rasterio.open(mask) as bands:
        found = Image.fromarray(bands.read(list(mapped.classes).index("crack") + 1))
    found.getexif()[0x0112] = orientation
    save(tmp_path / "in/masks/a.png", np.asarray(ImageOps.exif_transpose(found)))
    (tmp_path / "in/classes.txt").write_text("crack")
    crack = lithoscope.evaluate(tmp_path / "in", output=tmp_path / "out", fast=True).classes[
        "crack"
    ]
    assert (crack.extra_px, crack.missed_px) == (0, 0)
    assert crack.agreed_px == mapped.classes["crack"].area_px > 500


@pytest.mark.parametrize("fast", [False, True])
def test_fast_decides_which_stages_are_loaded(folder, colour_model, tmp_path, monkeypatch, fast):
    asked = []

    def load(pack, device, fast):
        asked.append(fast)
        return loading.load_segmenter(pack, device, fast)

    monkeypatch.setattr("lithoscope.scoring.pictures.load_segmenter", load)
    lithoscope.evaluate(folder, output=tmp_path / "out", model=colour_model, fast=fast)
    assert asked == [fast]


def test_the_test_split_is_scored_unless_another_is_chosen(folder, colour_model, tmp_path):
    shutil.copytree(folder, tmp_path / "set/test")
    write_masks(tmp_path / "set/train", {"c": (wall(96, 128), patch(0, 0, 9, 9))}, ["loss"])

    def missed(**options):
        result = lithoscope.evaluate(
            tmp_path / "set", output=tmp_path / "out", model=colour_model, **options
        )
        return result.classes["loss"].missed_px

    assert (missed(), missed(split="all"), missed(split="train")) == (200, 281, 81)
    assert [path.name for path in (tmp_path / "out/agreement").iterdir()] == ["c.png"]
    before = contents(tmp_path / "out")
    with pytest.raises(LithoscopeError, match="no val split"):
        missed(split="val")
    assert contents(tmp_path / "out") == before


def test_unnamed_and_differently_named_classes(colour_model, tmp_path):
    crack, loss = patch(10, 70, 110, 73), patch(20, 20, 60, 40)
    source = write_masks(tmp_path / "in", {"a": (painted(crack, loss), 255 * loss)})
    options = {"output": tmp_path / "out", "model": colour_model}
    assert lithoscope.evaluate(source, **options).classes["damage"].iou == approx(800 / 1100)
    assert lithoscope.evaluate(source, rename="damage=loss", **options).classes["loss"].iou == 1
    with pytest.raises(LithoscopeError, match=r"labels have spall.*looks for crack, loss"):
        lithoscope.evaluate(source, rename="damage=spall", **options)


def test_names_stay_text_on_the_page(colour_model, tmp_path):
    source = write_masks(tmp_path / "in", {"a&b": (wall(96, 128), patch(0, 0, 9, 9))})
    (source / "classes.txt").write_text("loss\n<script>")
    page = lithoscope.evaluate(source, output=tmp_path / "out", model=colour_model).page.read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "a&amp;b" in page


SIZE = 1100, 1300


@pytest.fixture
def image(tmp_path):
    """The crack and one loss cross the seam between two scoring windows."""
    loss = patch(1000, 100, 1100, 200, SIZE) | patch(100, 500, 150, 550, SIZE)
    rgb = painted(patch(600, 1021, 1200, 1028, SIZE), loss)
    return write_image(tmp_path / "wall.tif", rgb, compress="deflate")


@pytest.fixture
def survey(image, colour_model):
    return lithoscope.segment(image, output=image.with_suffix(".gpkg"), model=colour_model).output


@pytest.fixture
def plan(tmp_path):
    crack = shapely.LineString([MILLIMETRES * (600, 1026.5), MILLIMETRES * (1200, 1026.5)])
    shapes = [on_map(1050, 100, 1150, 200), crack]
    return write_polygons(tmp_path / "plan.gpkg", shapes, CLASS=["Loss", "crack"])


def test_a_survey_against_a_plan(survey, plan, image, tmp_path):
    image.unlink()
    result = lithoscope.evaluate(survey, reference=plan, output=tmp_path / "out")
    loss, crack = result.classes["Loss"], result.classes["crack"]
    assert (loss.agreed_px, loss.extra_px, loss.missed_px) == (5000, 7500, 5000)
    assert loss.reference_percent == approx(100 * 10_000 / 1100 / 1300)
    assert crack.centre_line_f1 > 0.99
    assert crack.iou == approx(3 / 7, abs=0.01)
    with rasterio.open(result.agreement_map) as agreement:
        assert agreement.crs.to_epsg() == 32633
        places = [MILLIMETRES * (column, 150.5) for column in (900.5, 1060.5, 1010.5, 1140.5)]
        assert [value for (value,) in agreement.sample(places)] == [1, 2, 3, 4]


def test_rejected_features_count_nowhere(survey, plan, tmp_path):
    (small,) = [row["fid"] for row in features(survey) if row["area_px"] == 2500]
    with open_geopackage(survey, True) as package:
        package.execute(f"UPDATE damage SET status = 'rejected' WHERE fid = {small}")
    result = lithoscope.evaluate(survey, reference=plan, output=tmp_path / "out")
    assert result.classes["Loss"].iou == approx(1 / 3)


def test_ground_that_either_side_did_not_see_is_not_scored(
    image, survey, plan, colour_model, tmp_path
):
    area = write_polygons(tmp_path / "area.gpkg", [on_map(0, 0, 1120, 300)])
    part = lithoscope.segment(image, output=tmp_path / "part.gpkg", model=colour_model, aoi=area)
    for source, options in [
        (part.output, {}),
        (survey, {"aoi": area}),
        (image, {"aoi": area, "model": colour_model}),
    ]:
        result = lithoscope.evaluate(source, reference=plan, output=tmp_path / "out", **options)
        loss = result.classes["Loss"]
        assert (loss.extra_px, loss.missed_px, loss.known_px) == (5000, 2000, 1120 * 300)
        assert result.classes["crack"].centre_line_f1 is None
    result = lithoscope.evaluate(survey, reference=part.output, output=tmp_path / "out")
    assert (result.classes["loss"].iou, result.classes["loss"].known_px) == (1, 1120 * 300)


def test_arguments_that_do_not_go_together(survey, plan, folder, colour_model, tmp_path):
    for source, options, cause in [
        (survey, {}, "Give the plan"),
        (plan, {"reference": plan}, "not a survey"),
        (folder, {"reference": plan}, "its own reference"),
        (survey, {"reference": plan, "model": colour_model}, "takes no model"),
        (tmp_path / "gone", {}, "does not exist"),
    ]:
        with pytest.raises(LithoscopeError, match=cause):
            lithoscope.evaluate(source, output=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
