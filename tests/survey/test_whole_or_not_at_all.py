import subprocess
import sys

import numpy as np
import pytest

import lithoscope
from lithoscope import progress
from synthetic import RED, on_map, wall, write_image, write_polygons

RUN = """
import os, resource, sys
import lithoscope.cli, lithoscope.survey.writing as writing
{fault}
sys.exit(lithoscope.cli.main(sys.argv[1:]))
"""
FULL_DISK = "resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))"
# Styles are stored last, when every feature has been written.
KILL = "writing.store_styles = lambda *_: os.kill(os.getpid(), 9)"


@pytest.fixture
def speckled(tmp_path):
    rgb = wall(400, 400)
    rgb[np.random.default_rng(0).random((400, 400)) < 0.03] = RED
    return write_image(tmp_path / "speckled.tif", rgb)


@pytest.fixture(params=["new", "existing"])
def survey(request, tmp_path, colour_model):
    path = tmp_path / "out" / "s.gpkg"
    path.parent.mkdir()
    if request.param == "existing":
        image = write_image(tmp_path / "plain.tif", wall(400, 400))
        lithoscope.segment(image, output=path, model=colour_model, mask=path.with_suffix(".tif"))
    return path


def contents(survey):
    return [path.exists() and path.read_bytes() for path in (survey, survey.with_suffix(".tif"))]


@pytest.mark.parametrize(("fault", "status"), [(FULL_DISK, 2), (KILL, -9)], ids=["full", "killed"])
def test_a_fault_leaves_things_as_they_were(speckled, survey, colour_model, fault, status):
    before = contents(survey)
    options = ["-o", survey, "--model", colour_model, "--mask", survey.with_suffix(".tif")]
    command = [sys.executable, "-P", "-c", RUN.format(fault=fault), "segment", speckled, *options]
    ran = subprocess.run([*command, "--other-image"], capture_output=True, text=True)
    assert ran.returncode == status, ran.stderr
    assert status < 0 or "could not be written" in ran.stderr
    assert contents(survey) == before
    assert lithoscope.segment(speckled, output=survey, model=colour_model, other_image=True).count


def test_a_cancelled_run_leaves_nothing_behind(speckled, survey, colour_model):
    class Cancel(progress.Listener):
        def advance(self, fraction):
            if fraction > 0.5:
                raise KeyboardInterrupt

    before = contents(survey), sorted(survey.parent.iterdir())
    with progress.listening(Cancel()), pytest.raises(KeyboardInterrupt):
        lithoscope.segment(speckled, output=survey, model=colour_model, other_image=True)
    assert (contents(survey), sorted(survey.parent.iterdir())) == before


@pytest.mark.parametrize("kind", ["text", "own cracks"])
def test_a_file_that_is_no_survey_is_not_written_over(tmp_path, speckled, colour_model, kind):
    path = tmp_path / "mine.gpkg"
    if kind == "text":
        path.write_text("three days of notes\n" * 50)
    else:
        write_polygons(path, [on_map(0, 0, 9, 9)], layer="cracks")
    before = path.read_bytes()
    with pytest.raises(lithoscope.LithoscopeError, match=r"mine\.gpkg"):
        lithoscope.segment(speckled, output=path, model=colour_model)
    assert path.read_bytes() == before
