import json

import pytest
from PIL import Image

import lithoscope
from lithoscope.cli import main
from synthetic import RED, features, wall


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "façade photos"
    folder.mkdir()
    for name, side in {"a.png": 10, "b.PNG": 20, "b.bmp": 30}.items():
        rgb = wall(100, 100)
        rgb[:side, :side] = RED
        Image.fromarray(rgb).save(folder / name)
    (folder / "notes.txt").write_text("not an image")
    return folder


def test_each_photo_gets_its_own_survey_and_mask(tmp_path, photos, colour_model):
    output, masks = tmp_path / "surveys", tmp_path / "masks"
    result = lithoscope.segment(photos, output=output, model=colour_model, mask=masks)
    areas = {path.name: features(path)[0]["area_px"] for path in output.iterdir()}
    assert areas == {"a.gpkg": 100, "b.PNG.gpkg": 400, "b.bmp.gpkg": 900}
    assert sorted(path.stem for path in masks.iterdir()) == ["a", "b.PNG", "b.bmp"]
    assert result.classes["loss"].percent == pytest.approx(100 * 1400 / 30_000)
    assert result.classes["loss"].area_m2 is None


def test_a_bad_file_is_reported_and_the_others_finish(tmp_path, photos, colour_model, capsys):
    (photos / "a broken.jpg").write_bytes(b"\xff\xd8 not much of a JPEG")
    arguments = ["segment", photos, "-o", tmp_path / "out", "--model", colour_model, "--json"]
    assert main(list(map(str, arguments))) == 2
    result = json.loads(capsys.readouterr().out)
    assert (list(result["failed"]), len(result["surveys"])) == (["a broken.jpg"], 3)


def test_a_mask_never_replaces_an_image(tmp_path, photos, colour_model):
    before = (photos / "a.png").read_bytes()
    for source, output in ((photos, "out"), (photos / "a.png", "a.gpkg")):
        with pytest.raises(lithoscope.LithoscopeError, match="would replace"):
            lithoscope.segment(source, output=tmp_path / output, model=colour_model, mask=source)
    assert (photos / "a.png").read_bytes() == before
