import json

import pyogrio
import pytest

import lithoscope


@pytest.fixture(scope="module")
def segment(profile, site):
    def run(*parameters, **variables):
        inputs = (f"INPUT={site / 'façade nord.tif'}", f"MODEL={site / 'colours'}")
        command = ("run", "lithoscope:segment", "--json", "--", *inputs, *parameters)
        return profile.process(*command, **variables)

    return run


def test_it_gives_what_python_gives(segment, site, tmp_path):
    ended = segment(f"OUTPUT={tmp_path / 'relevé 1.gpkg'}")
    assert ended.returncode == 0, ended.stderr
    results = json.loads(ended.stdout)["results"]
    assert results["COUNT"] == 4
    assert results["DAMAGE"] == f"{tmp_path / 'relevé 1.gpkg'}|layername=damage"
    direct = lithoscope.segment(
        site / "façade nord.tif", model=site / "colours", output=tmp_path / "direct.gpkg"
    )
    ours, theirs = (
        pyogrio.raw.read(path, layer="damage")[2] for path in (results["OUTPUT"], direct.output)
    )
    assert sorted(ours) == sorted(theirs)


def test_a_gpu_chosen_on_another_machine_is_a_clear_error(segment, tmp_path):
    ended = segment(f"OUTPUT={tmp_path / 'survey.gpkg'}", "DEVICE=cuda", CUDA_VISIBLE_DEVICES="")
    assert ended.returncode != 0
    assert "The device cuda is not available" in ended.stdout + ended.stderr
    assert not list(tmp_path.iterdir())


def test_a_named_interpreter_that_is_missing_is_a_clear_error(segment, tmp_path):
    ended = segment(f"OUTPUT={tmp_path / 'a.gpkg'}", LITHOSCOPE_PYTHON=str(tmp_path / "python"))
    assert ended.returncode != 0
    assert "LITHOSCOPE_PYTHON names" in ended.stdout + ended.stderr
