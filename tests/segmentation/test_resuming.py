import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

import lithoscope
from box_models import colour, write_detector
from lithoscope import progress
from lithoscope.scanning.scanner import Scanner
from synthetic import DARK, RED, defects_in, features, wall, write_image, write_model

KILLED_HALFWAY = """
import os, signal, sys, lithoscope
class Killer(lithoscope.progress.Listener):
    def advance(self, fraction):
        if fraction > 0.5:
            os.kill(os.getpid(), signal.SIGKILL)
with lithoscope.progress.listening(Killer()):
    getattr(lithoscope, sys.argv[1])(sys.argv[2], output=sys.argv[3], model=sys.argv[4])
"""
TILES = 25


class Cancel(progress.Listener):
    def advance(self, fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt


def cancelled(tool, *given, **options):
    with pytest.raises(KeyboardInterrupt), progress.listening(Cancel()):
        tool(*given, **options)


def damaged():
    rgb = wall(1000, 1000)
    cv2.line(rgb, (30, 20), (900, 980), DARK, 3)
    cv2.circle(rgb, (300, 600), 200, RED, -1)
    rgb[300:800, 700:760] = colour(0)
    return rgb


@pytest.fixture
def scanned(monkeypatch):
    """The tiles that are read from here on."""
    tiles, scan = [], Scanner.scan
    monkeypatch.setattr(
        Scanner, "scan", lambda self, some, *rest: tiles.extend(some) or scan(self, some, *rest)
    )
    return tiles


@pytest.mark.parametrize("name", ["segment", "detect"])
def test_a_killed_run_goes_on_to_the_same_result(tmp_path, colour_model, scanned, name):
    model = write_detector(tmp_path / "m.onnx") if name == "detect" else colour_model
    image, survey = write_image(tmp_path / "wall.tif", damaged()), tmp_path / "out/s.gpkg"
    command = [sys.executable, "-P", "-c", KILLED_HALFWAY, name, image, survey, model]
    assert subprocess.call(command) == -signal.SIGKILL
    assert not survey.exists()
    # As if the kill had come in the middle of a tile's record.
    journal = survey.with_name(".s.gpkg.resume")
    journal.write_bytes(journal.read_bytes()[:-5])

    tool = getattr(lithoscope, name)
    tool(image, output=survey, model=model)
    assert len(scanned) == TILES - 12
    assert [path.name for path in survey.parent.iterdir()] == ["s.gpkg"]
    tool(image, output=tmp_path / "whole.gpkg", model=model)
    assert defects_in(survey) == defects_in(tmp_path / "whole.gpkg") != []


@pytest.mark.parametrize("change", ["image", "model", "sensitivity", "journal"])
def test_other_work_is_not_resumed(tmp_path, scanned, change):
    model = write_model(tmp_path / "m.onnx")
    image, survey = write_image(tmp_path / "wall.tif", damaged()), tmp_path / "s.gpkg"
    cancelled(lithoscope.segment, image, output=survey, model=model)
    if change == "image":
        write_image(image, damaged()[::-1])
    elif change == "model":
        write_model(model, ending="Sigmoid")
    elif change == "journal":
        journal = tmp_path / ".s.gpkg.resume"
        title = journal.read_bytes().partition(b"\n")[0]
        journal.write_bytes(title + b"\n" + np.random.default_rng(0).bytes(999))
    scanned.clear()
    lithoscope.segment(
        image, output=survey, model=model, sensitivity=50 + (change == "sensitivity")
    )
    assert len(scanned) == TILES


def test_a_folder_goes_on_with_the_image_that_it_had_reached(tmp_path, colour_model, scanned):
    (photos := tmp_path / "photos").mkdir()
    for name in "abc":
        write_image(photos / f"{name}.tif", damaged())
    cancelled(lithoscope.segment, photos, output=tmp_path / "out", model=colour_model)
    scanned.clear()
    resumed = lithoscope.segment(photos, output=tmp_path / "out", model=colour_model)
    assert len(scanned) == 2 * TILES - 13
    assert len(features(tmp_path / "out/a.gpkg", "runs")) == 1
    assert len(list((tmp_path / "out").iterdir())) == 3
    whole = lithoscope.segment(photos, output=tmp_path / "whole", model=colour_model)
    assert (resumed.classes, resumed.seen_m2) == (whole.classes, whole.seen_m2)
