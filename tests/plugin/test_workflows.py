"""The ready-made models, through qgis_process. The wall is described in drawn_wall.py."""

import json
import math
import shutil

import bagit
import cv2
import ifcopenshell
import numpy as np
import pyogrio
import pytest
import rasterio
from ifcopenshell.util.element import get_psets
from scipy.spatial.transform import Rotation
from synthetic_scans import bowl, masonry, wall, write_las

import lithoscope


@pytest.fixture
def run(profile, tmp_path):
    def run(name, outputs, **inputs):
        inputs |= {output.partition(".")[0]: tmp_path / output for output in outputs.split()}
        given = (f"{key}={value}" for key, value in inputs.items())
        ended = profile.process("run", f"lithoscope:{name}", "--json", "--", *given)
        assert ended.returncode == 0, ended.stdout[-2000:] + ended.stderr[-2000:]
        return json.loads(ended.stdout)

    return run


@pytest.fixture
def earlier(site, tmp_path):
    image, model = site / "façade nord.tif", site / "colours"
    return lithoscope.segment(image, model=model, output=tmp_path / "earlier.gpkg").output


def test_the_full_survey_goes_from_the_image_to_the_archive(run, site, tmp_path):
    outputs = "survey.gpkg quantities.gpkg table.xlsx report.html archive"
    image, model = site / "façade nord.tif", site / "colours"
    run("full_survey", outputs, image=image, model=model, building="St Zoé", unit_size=0.8)
    units = pyogrio.read_dataframe(tmp_path / "quantities.gpkg", layer="units")
    assert len(units) == 4
    assert units["loss_m2"].sum() == pytest.approx(0.04 + 0.012 + 0.0064)
    assert "St Zoé" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "table.xlsx").is_file()
    assert bagit.Bag(str(tmp_path / "archive")).is_valid()


def test_monitoring_lists_the_new_loss_alone(run, site, earlier, tmp_path):
    later = shutil.copy(site / "façade nord.tif", tmp_path / "later.tif")
    with rasterio.open(later, "r+") as image:
        pixels = image.read()
        pixels[:, 450:550, 100:300] = np.uint8([230, 100, 100])[:, None, None]
        image.write(pixels)
    outputs = "survey.gpkg changes.gpkg alerts.gpkg"
    ended = run("monitoring", outputs, image=later, earlier=earlier, model=site / "colours")
    alerts = pyogrio.read_dataframe(tmp_path / "alerts.gpkg")
    assert alerts[["change", "delta_m2"]].values.tolist() == [["new", pytest.approx(0.08)]]
    assert "Defects with an alert: 1" in ended["log"]["warning"]


def test_the_depth_in_a_cloud_reaches_the_ifc(run, earlier, tmp_path):
    def scan(name, seed, relief):
        x, depth, y = wall(30_000, seed, relief, size=(0.8, 0.6), noise=0.0001).T
        points = np.column_stack([500_000 + x, 4_999_999.4 + y, -depth])
        return write_las(tmp_path / name, points, "EPSG:32633")

    # Under the middle of the largest loss.
    cloud = scan("later.las", 1, lambda u, v: bowl(u, v, (0.3, 0.3), 0.09, 0.02))
    reference = scan("earlier.las", 2, lambda u, v: 0)
    run("cloud_to_ifc", "deviation.gpkg ifc.ifc", survey=earlier, cloud=cloud, reference=reference)
    model = ifcopenshell.open(tmp_path / "ifc.ifc")
    volumes = [
        value
        for defect in model.by_type("IfcBuildingElementProxy")
        for properties in get_psets(defect).values()
        for name, value in properties.items()
        if "volume" in name.lower()
    ]
    assert max(volumes) == pytest.approx(math.pi * 0.09**2 * 0.02 / 2, rel=0.1)


@pytest.fixture
def statues(tmp_path):
    """Synthetic: `twin` is `Kübler 7` turned a little, and `closer` is too but has no scan."""
    photos, scans, random = tmp_path / "photos", tmp_path / "scans", np.random.default_rng(0)
    for folder in (photos, scans):
        folder.mkdir()
    first, other = (
        cv2.resize(random.integers(0, 255, (40, 40), np.uint8), (320, 320), None, 0, 0, 2)
        for _ in range(2)
    )
    turned = cv2.warpAffine(first, cv2.getRotationMatrix2D((160, 160), 3, 1.05), (320, 320))
    for name, picture in {"Kübler 7": first, "closer": first, "twin": turned, "odd": other}.items():
        (photos / f"{name}.png").write_bytes(cv2.imencode(".png", picture)[1].tobytes())
    shape = wall(8000, 0, lambda u, v: 8 * masonry(u, v), size=(0.5, 0.4), noise=0)
    write_las(scans / "Kübler 7.las", Rotation.from_rotvec([0, 0.1, 0.05]).apply(shape))
    write_las(scans / "twin.las", shape)
    write_las(scans / "odd.las", shape * (1, -1, 1))
    return {"photos": photos, "scans": scans}


def test_the_best_reference_with_a_scan_is_confirmed_in_3d(run, statues, tmp_path):
    ended = run("statue_references", "ranking match deviation.gpkg", statue="Kübler 7", **statues)
    assert any("The reference is twin: rank 2" in line for line in ended["log"]["info"])
    found = pyogrio.read_dataframe(tmp_path / "deviation.gpkg", layer="statistics")
    assert found["rmse"][0] < 0.001


def test_photos_that_do_not_match_end_without_the_3d_check(run, statues, tmp_path):
    ended = run("statue_references", "ranking match deviation.gpkg", statue="odd", **statues)
    assert "do not match" in " ".join(ended["log"]["warning"])
    assert (tmp_path / "ranking/references.csv").is_file()
    assert not (tmp_path / "deviation.gpkg").exists()
