"""Limits are lowered here, so that small images reach them."""

import cv2
import numpy as np
import pytest
import rasterio.shutil
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize

import lithoscope
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import runs_of
from lithoscope.packs.manifest import PackClass
from lithoscope.scanning import workers
from lithoscope.segmentation import assembly, findings, job
from synthetic import DARK, MILLIMETRES, RED, defects_in, features, wall, write_image


def noisy(tmp_path, share):
    mask = np.random.default_rng(0).random((300, 500)) < share
    rgb = wall(*mask.shape)
    rgb[mask] = RED
    return mask, write_image(tmp_path / "noise.tif", rgb)


@given(st.integers(0, 2**32), st.integers(7, 20))
def test_defects_let_go_after_any_tile_are_whole(seed, side):
    mask, extent = np.random.default_rng(seed).random((30, 40)) < 0.35, Box(0, 0, 40, 30)
    assembler, areas = assembly.Assembler(extent, 0, PackClass("loss"), 1), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assembly, "MOST_NEW_CELLS", -1)
        for core in extent.windows(side):
            for whole in assembler.add(core, runs_of(mask[core.within()], core)):
                areas += np.bincount(whole.defect, whole.runs.lengths).tolist()
    stats = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2]
    assert sorted(areas) == sorted(stats[1:, cv2.CC_STAT_AREA])


def test_too_intricate_a_defect_keeps_its_pixels_in_pieces(
    tmp_path, colour_model, monkeypatch, caplog
):
    monkeypatch.setattr(assembly, "MOST_RUNS", 4000)
    mask, image = noisy(tmp_path, 0.7)
    lithoscope.segment(image, output=tmp_path / "s.gpkg", model=colour_model)
    rows = features(tmp_path / "s.gpkg")
    shapes = [row["shape"] for row in rows]
    assert "stored in pieces" in caplog.text
    assert max(row["area_px"] for row in rows) < mask.sum() / 2
    assert sum(row["area_px"] for row in rows) == mask.sum()
    assert shapely.is_valid(shapes).all()
    assert np.array_equal(rasterize(shapes, mask.shape, transform=MILLIMETRES), mask)


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [(findings, "MOST_NOISE_RUNS", "are noise"), (job, "MOST_DEFECTS", "limit of one run")],
)
def test_a_run_past_a_limit_is_refused_and_leaves_nothing(
    tmp_path, colour_model, monkeypatch, module, limit, cause
):
    monkeypatch.setattr(module, limit, 100)
    _, image = noisy(tmp_path, 0.1)
    with pytest.raises(lithoscope.LithoscopeError, match=cause):
        lithoscope.segment(image, output=tmp_path / "s.gpkg", model=colour_model)
    assert list(tmp_path.iterdir()) == [image]


def test_noise_is_refused_long_before_it_reaches_the_limit(tmp_path, colour_model, monkeypatch):
    mask, image = noisy(tmp_path, 0.5)
    steps = len(runs_of(mask, Box(0, 0, 500, 300)))
    monkeypatch.setattr(findings, "MOST_NOISE_RUNS", int(0.9 * steps))
    reached = []
    monkeypatch.setattr(lithoscope.progress, "advance", reached.append)
    with pytest.raises(lithoscope.LithoscopeError, match="are noise"):
        lithoscope.segment(image, output=tmp_path / "s.gpkg", model=colour_model)
    assert max(reached) < 0.5


def test_speckle_has_no_centre_line_and_a_fine_net_of_cracks_has():
    extent, net = Box(0, 0, 512, 512), np.zeros((512, 512), bool)
    net[::20] = net[:, ::20] = True
    for mask, is_line in ((np.random.default_rng(0).random(net.shape) < 0.6, False), (net, True)):
        assembler = assembly.Assembler(
            extent, 0, PackClass("crack", min_area_px=99, linear=True), 1
        )
        (whole,) = assembler.add(extent, runs_of(mask, extent))
        assert len(whole.runs) > assembly.SPECKLE_RUNS
        assert set(whole.lines) == {is_line}


def test_a_crack_as_large_as_the_wall_is_one_defect_without_a_line(tmp_path, colour_model):
    image = write_image(tmp_path / "wall.tif", np.full((900, 1100, 3), DARK, np.uint8))
    result = lithoscope.segment(image, output=tmp_path / "s.gpkg", model=colour_model)
    assert (result.count, result.classes["crack"].area_px) == (1, 900 * 1100)
    assert not features(tmp_path / "s.gpkg", "cracks")


@pytest.mark.parametrize("layout", ["tiled", "striped", "vrt"])
def test_many_cores_give_what_few_give(tmp_path, colour_model, monkeypatch, layout):
    rgb = wall(700, 900)
    cv2.line(rgb, (30, 20), (850, 680), DARK, 3)
    cv2.circle(rgb, (300, 400), 200, RED, -1)
    image = write_image(tmp_path / "wall.tif", rgb, compress="lzw", tiled=layout == "tiled")
    if layout == "vrt":
        rasterio.shutil.copy(image, image := tmp_path / "wall.vrt", driver="VRT")
    for cores in (1, 16):
        monkeypatch.setattr(workers, "core_count", lambda cores=cores: cores)
        lithoscope.segment(image, output=tmp_path / f"{cores}.gpkg", model=colour_model)
    assert defects_in(tmp_path / "1.gpkg") == defects_in(tmp_path / "16.gpkg") != []
