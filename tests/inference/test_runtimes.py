import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lithoscope import LithoscopeError, sample
from lithoscope.inference.loading import load_segmenter, torch_gpu
from lithoscope.inference.segmenter import NetworkSegmenter
from lithoscope.inference.tiling import Box, View, tile_grid
from lithoscope.packs.loading import load_pack
from lithoscope.packs.manifest import Pack, PackClass
from lithoscope.segmentation.job import Job, map_image
from synthetic import features, write_image

WITHOUT_GIS = """
import sys
for name in ("rasterio", "shapely", "pyogrio", "pyproj", "affine", "torch", "PIL", "scipy"):
    sys.modules[name] = None
import numpy
from lithoscope.inference.loading import load_segmenter
from lithoscope.inference.tiling import picture_masks
from lithoscope.packs.loading import load_pack
segmenter = load_segmenter(load_pack(), "cpu", fast=True)
print(picture_masks(segmenter, numpy.zeros((70, 90, 3), "uint8")).shape[1:])
"""


@given(
    st.tuples(st.integers(0, 9), st.integers(0, 9), st.integers(10, 500), st.integers(10, 500)),
    st.integers(48, 200),
    st.integers(0, 16),
    st.builds(View, st.sampled_from([0.5, 1, 2]), st.booleans(), st.booleans()),
)
def test_cores_cover_each_pixel_once(edges, size, margin, view):
    pack = Pack(None, "any", (PackClass("crack"),), tile_size=size, tile_margin=margin)
    extent = Box(*edges)
    covered = np.zeros((extent.height, extent.width), int)
    for row in tile_grid(extent, pack, view):
        for window, core in row:
            assert core.clipped(window) == core
            assert window.clipped(extent) == window
            covered[core.within(extent)] += 1
    assert (covered == 1).all()


def areas_by_class(folder, name, segmenter):
    image = write_image(folder / "wall.tif", np.array(Image.open(sample.IMAGE))[:500, :1200])
    map_image(image, folder / name, Job("segment", segmenter, sensitivity=80))
    found = features(folder / name)
    return [sum(d["area_px"] for d in found if d["class"] == key) for key in segmenter.pack.keys]


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_torch_finds_what_onnx_runtime_finds(tmp_path, device):
    from lithoscope.inference.torch_runtime import TorchRuntime
    from lithoscope.networks.loading import load_network

    if device == "gpu" and not (device := torch_gpu()):
        pytest.skip("this machine has no GPU")
    pack = load_pack()
    runtime = TorchRuntime(load_network(pack), device, pack.tile_size)
    runtime.batch_size = 2
    expected = areas_by_class(tmp_path, "onnx.gpkg", load_segmenter(pack, "cpu", fast=True))
    found = areas_by_class(tmp_path, "torch.gpkg", NetworkSegmenter(pack, runtime))
    assert sum(expected) > 0
    assert found == pytest.approx(expected, rel=0.02, abs=60)


@pytest.mark.parametrize("activation", ["sigmoid", "none"])
def test_a_device_sends_back_only_the_classes_that_it_found(activation):
    import torch

    from lithoscope.inference.torch_runtime import TorchRuntime

    ending = torch.nn.Sigmoid() if activation == "none" else torch.nn.Identity()
    runtime = TorchRuntime(torch.nn.Sequential(torch.nn.AvgPool2d(2), ending), "cpu", 64)
    classes = PackClass("blue"), PackClass("green")
    pack = Pack(None, "bands", classes, activation=activation, channels=(2, 1))
    tiles = np.random.default_rng(0).integers(0, 90, (3, 40, 50, 3), np.uint8)
    tiles[0, 4:10, 4:10, 1] = tiles[2, 30:, 40:] = 250
    segmenter = NetworkSegmenter(pack, runtime)
    found = segmenter.sift(list(tiles))
    assert [sorted(planes) for planes in found] == [[1], [], [0, 1]]
    for planes, logits in zip(found, segmenter.predict(list(tiles)), strict=True):
        for row, plane in planes.items():
            assert plane == pytest.approx(logits[row], abs=1e-4)

    broken = TorchRuntime(torch.nn.Threshold(2, float("nan")), "cpu", 64)
    with pytest.raises(LithoscopeError, match="not numbers"):
        NetworkSegmenter(pack, broken).sift(list(tiles))


def test_batches_fit_the_memory():
    from lithoscope.inference.torch_runtime import batch_size_for

    assert [batch_size_for(gigabytes * 2**30, 1024) for gigabytes in (0, 3, 80)] == [1, 2, 4]


def test_a_gpu_that_is_not_there_is_an_error_and_auto_takes_the_cpu(monkeypatch, colour_model):
    monkeypatch.setattr("lithoscope.inference.onnx_runtime.onnx_devices", lambda: ["cpu"])
    pack = load_pack(colour_model)
    assert load_segmenter(pack, "auto").runtime.device == "cpu"
    with pytest.raises(LithoscopeError, match="cuda is not available"):
        load_segmenter(pack, "cuda")


def test_tiles_become_masks_without_gis_libraries():
    ran = subprocess.run([sys.executable, "-P", "-c", WITHOUT_GIS], capture_output=True, text=True)
    assert ran.stdout.strip() == "(70, 90)", ran.stderr
