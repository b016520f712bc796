import json
import subprocess
import sys

import pytest
from PIL import Image

import lithoscope
from lithoscope.cli import main
from lithoscope.health import LIBRARIES
from lithoscope.tools.declaration import TOOLS
from synthetic import RED, features, wall, write_image


def test_help_imports_no_heavy_library():
    code = "import sys, lithoscope.cli as cli; cli.build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {*LIBRARIES, "torch"} & set(loaded)


@pytest.mark.parametrize("name", TOOLS)
def test_each_tool_is_a_function_and_a_command(name, capsys):
    assert getattr(lithoscope, name) is TOOLS[name].function
    with pytest.raises(SystemExit, match="0"):
        main([name.replace("_", "-"), "--help"])
    assert "--json" in capsys.readouterr().out


def test_json_is_all_that_goes_to_standard_output(tmp_path, colour_model, capsys):
    rgb = wall(100, 100)
    rgb[:10, :50] = RED
    image = write_image(tmp_path / "wall.tif", rgb)
    arguments = ["segment", image, "-o", tmp_path / "s.gpkg", "--model", colour_model, "--json"]
    assert main(list(map(str, arguments))) == 0
    loss = json.loads(capsys.readouterr().out)["classes"]["loss"]
    assert (loss["count"], loss["area_m2"], loss["percent"]) == pytest.approx((1, 500e-6, 5))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.tif", "-o", "s.gpkg"], "missing.tif does not exist"),
        (["wall.tif", "-o", "s.shp"], "must end in .gpkg"),
        (["wall.tif", "-o", "s.gpkg", "--pixel-size-mm", "0"], "at least 0.001"),
        (["wall.tif", "-o", "s.gpkg", "--pixel-size-mm", "nan"], "must be a number"),
        (["wall.tif", "-o", "s.gpkg", "--model", "wall.tif"], "is not a model"),
        (["wall.tif", "-o", "wall.tif/s.gpkg"], "could not be written"),
    ],
)
def test_bad_input_exits_2_with_its_cause(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_image(tmp_path / "wall.tif", wall(40, 40))
    assert main(["segment", *arguments, "--fast"]) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]


def test_demo_maps_the_sample_and_names_its_files(tmp_path):
    result = lithoscope.demo(output=tmp_path, fast=True)
    assert len(features(result.survey)) == sum(total.count for total in result.classes.values()) > 0
    assert Image.open(result.overlay).width > 1000
    assert all(text in result.summary() for text in ("nominal", "CC0", str(result.overlay)))


def test_doctor_passes_this_install_and_names_a_broken_library(monkeypatch):
    assert lithoscope.doctor().ok
    monkeypatch.setitem(sys.modules, "pyproj", None)
    result = lithoscope.doctor()
    assert (result.ok, list(result.failed)) == (False, ["pyproj"])


def test_doctor_says_how_to_undo_the_opencv_that_mmseg_brings(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    remedy = lithoscope.doctor().failed["opencv-python-headless"]
    assert remedy.endswith("pip install --force-reinstall --no-deps opencv-python-headless")
