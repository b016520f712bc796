"""Detectors into packs, and ultralytics files into detectors."""

import json
import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch

from lithoscope import LithoscopeError
from lithoscope.detectors.design import Design
from lithoscope.detectors.importing import import_checkpoint, read_checkpoint
from lithoscope.detectors.loading import detector_pack, load_detector_network, save_detector
from lithoscope.detectors.methods import METHODS
from lithoscope.detectors.network import Detector
from lithoscope.detectors.starts import read_start
from lithoscope.detectors.upstream import DetectionModel
from lithoscope.packs.loading import load_pack


def stirred(network):
    """Untrained, a network's output hardly depends on its input."""
    torch.manual_seed(0)
    with torch.no_grad():
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.weight.uniform_(0.15, 0.3)
                layer.momentum = 1.0
        getattr(network.train(), "raw", network)(torch.rand(4, 3, 96, 96))
    return network.eval()


def saved(path, plan):
    model = stirred(DetectionModel(plan, nc=2, verbose=False))
    model.names = {0: "weed", 1: "brick-crack-II"}
    torch.save({"model": None, "ema": model.half(), "train_args": {"data": path}}, path)
    return model.float()


def onnx_output(pack, image):
    return onnxruntime.InferenceSession(pack.network_file).run(None, {"image": image.numpy()})[0]


def assert_same(found, expected):
    np.testing.assert_allclose(found[:, :4], expected[:, :4], atol=0.1)
    np.testing.assert_allclose(found[:, 4:], expected[:, 4:], rtol=0.01, atol=1e-6)


@torch.no_grad()
def test_the_onnx_file_equals_the_network_at_any_size(tmp_path):
    design = Design(Design.on_mobilenet().plan, True, 2, shsa=True, routing_attention=True)
    save_detector(stirred(Detector(design, 3)), detector_pack(tmp_path, "pack", "abc"))
    pack = load_pack(tmp_path)
    network = load_detector_network(pack)
    for shape in [(1, 3, 32, 32), (3, 3, 352, 608)]:
        image = torch.rand(shape)
        assert_same(onnx_output(pack, image), network(image))
    assert load_pack(pack.network_file.rename(tmp_path / "bare.onnx")).keys == ("a", "b", "c")


@pytest.mark.parametrize("plan", ["yolo11n", "yolov8n", "yolov5n", "yolo12n", "yolo26n"])
@torch.no_grad()
def test_an_ultralytics_file_gives_what_ultralytics_gives(plan, tmp_path):
    model, image = saved(tmp_path / "best.pt", f"{plan}.yaml"), torch.rand(2, 3, 96, 128)
    model.end2end = False
    network, keys = read_checkpoint(tmp_path / "best.pt")
    assert keys == ["weed", "brick-crack-II"]
    assert_same(network(image), model(image)[0])


@torch.no_grad()
def test_a_users_weights_become_a_pack_and_a_start(tmp_path):
    model, image = saved(tmp_path / "best.pt", "yolo11n.yaml"), torch.rand(1, 3, 96, 128)
    expected = model(image)[0]
    pack = import_checkpoint(tmp_path / "best.pt", tmp_path / "pack")
    assert pack.classes[1].grade == "II"
    assert_same(onnx_output(pack, image), expected)
    start = read_start(tmp_path / "best.pt")
    begun = start.detector(["moss", "new", "weed"], METHODS["yolo11-swds"], 1)(image)
    assert_same(begun[:, [0, 1, 2, 3, 6]], expected[:, :5])


def test_a_file_is_never_run(tmp_path):
    class Maker:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    torch.save({"model": Maker()}, tmp_path / "code.pt")
    (tmp_path / "text.pt").write_text("not a model")
    for name in ("code.pt", "text.pt"):
        with pytest.raises(LithoscopeError, match=f"{name} is not an ultralytics detector"):
            read_checkpoint(tmp_path / name)
    assert not (tmp_path / "made").exists()
    with pytest.raises(ValueError, match="activation"):
        Design(Design.on_mobilenet().plan | {"activation": "nn.ReLU()"})


def test_ultralytics_is_kept_offline_and_leaves_nothing_behind(tmp_path):
    script = """
import json, os, sys, cv2, numpy, torch, PIL.Image
def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        os._exit(7)
sys.addaudithook(refuse)
state = lambda: (
    torch.save, PIL.Image.open, cv2.getNumThreads(), repr(numpy.ones(2)),
    os.getenv("OMP_NUM_THREADS"),
)
before = state()
from lithoscope.detectors.upstream import DetectionModel
DetectionModel("yolo11n.yaml", verbose=False)
from ultralytics import utils
print(json.dumps([state() == before, utils.ONLINE, utils.AUTOINSTALL]))
"""
    home = dict.fromkeys(("HOME", "USERPROFILE", "XDG_CONFIG_HOME"), str(tmp_path))
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | home
    )
    assert json.loads(printed) == [True, False, False]
    assert not list(tmp_path.iterdir())
