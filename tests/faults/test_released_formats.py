"""Files that a released Lithoscope wrote. Add an archive for each new format, and change none.

`formats/version_1.zip` is from 0.1.0: the synthetic wall of `surveyed.py`, its reviewed survey, and
a two-stage pack whose weights were set by rule. Its first stage takes dark for `crack` and red for
`loss`, and its second takes all that it is shown for `loss`.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import lithoscope
from lithoscope.packs import manifest
from lithoscope.packs.loading import load_pack
from lithoscope.survey import runs
from lithoscope.survey.reading import added_fields, read_survey
from synthetic import features

FORMATS = Path(__file__).with_name("formats")
# The last was drawn without the plugin, and so has no stored id, status or measures.
DEFECTS = [
    ("5dba5697", "loss", "rejected", 0.0025),
    ("8d960080", "loss", "accepted", 0.11),
    ("8d49d51f", "crack", "predicted", 0.002),
    ("17ec3921", "loss", "accepted", 0.03),
    ("c8495138", "moisture", "manual", 0.02),
    ("06300fb4", "crack", "manual", 0.0009),
]


@pytest.fixture
def job(tmp_path):
    shutil.unpack_archive(FORMATS / "version_1.zip", tmp_path)
    return tmp_path


def listed(survey):
    return sorted((d.id[:8], d.key, d.status, round(d.measures.area_m2, 6)) for d in survey.defects)


def test_each_format_version_has_an_archive():
    newest = max(runs.FORMAT_VERSION, manifest.FORMAT_VERSION)
    assert all((FORMATS / f"version_{number + 1}.zip").exists() for number in range(newest))


def test_the_survey_opens_whole_and_unchanged(job):
    stored = (job / "survey.gpkg").read_bytes()
    survey = read_survey(job / "survey.gpkg")
    assert listed(survey) == sorted(DEFECTS)
    assert (survey.building, survey.date) == ("Chapel of St Éloi", "2026-05-04")
    assert (survey.image, survey.classes) == (job / "wall.tif", ["crack", "loss"])
    assert survey.seen("loss").area == pytest.approx(0.6)
    _, graded, crack, edited, _, drawn = survey.defects
    assert (graded.grade, graded.material) == ("III", "stone")
    assert graded.note == 'Sounds hollow; "urgent" – 北墙'
    assert added_fields(survey)[graded.id]["checked_by"] == "site visit"
    assert (graded.edited, edited.edited) == (False, True)
    assert [crack.lines.length, drawn.lines.length] == pytest.approx([0.5, 0.3], abs=0.002)
    assert crack.measures.width_mm == pytest.approx(4)
    assert (job / "survey.gpkg").read_bytes() == stored


def test_the_survey_is_quantified(job):
    totals = lithoscope.quantify(job / "survey.gpkg", output=job / "quantities.gpkg")
    assert totals.damaged_m2 == pytest.approx(sum(area for *_, area in DEFECTS[1:]))


def test_mapping_again_keeps_the_review(job, colour_model):
    lithoscope.segment(job / "wall.tif", output=job / "survey.gpkg", model=colour_model)
    assert listed(read_survey(job / "survey.gpkg")) == sorted(DEFECTS)
    assert [bay["name"] for bay in features(job / "survey.gpkg", "bays")] == ["west"]


def test_both_stages_of_the_pack_map(job):
    given = {"output": job / "new.gpkg", "model": job / "pack"}
    found = lithoscope.segment(job / "wall.tif", fast=True, **given).classes
    assert (found["crack"].count, found["loss"].count) == (1, 3)
    assert found["crack"].length_m == pytest.approx(0.5, abs=0.005)
    assert found["loss"].area_m2 == pytest.approx(0.1325, rel=0.01)
    judged = lithoscope.segment(job / "wall.tif", **given).classes
    assert judged["crack"].count == 0
    assert judged["loss"].area_m2 > 0.1325


def test_the_pack_can_be_trained_further(job):
    import torch

    from lithoscope.inference.onnx_runtime import OnnxRuntime
    from lithoscope.networks.loading import load_network

    pack = load_pack(job / "pack")
    pictures = np.random.default_rng(0).normal(size=(1, 3, 64, 64)).astype(np.float32)
    with torch.no_grad():
        logits = load_network(pack)(torch.from_numpy(pictures)).numpy()
    assert logits.std() > 1
    np.testing.assert_allclose(logits, OnnxRuntime(pack.network_file).run(pictures), atol=1e-3)
