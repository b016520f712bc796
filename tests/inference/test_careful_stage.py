import numpy as np
import pytest
from PIL import Image

import lithoscope
from lithoscope import sample
from lithoscope.inference import downloads, loading
from lithoscope.inference.careful import CarefulSegmenter, OnnxJudge
from lithoscope.inference.foundation import WINDOW
from lithoscope.inference.segmenter import normalise
from lithoscope.inference.tiling import picture_masks
from lithoscope.packs.loading import load_pack


@pytest.fixture(scope="module")
def wall():
    return np.array(Image.open(sample.IMAGE))[:512, :768]


def test_our_dino_is_the_published_one(wall):
    import torch
    from transformers import Dinov2Model

    from lithoscope.networks.dino import WIDTH, Dino

    pack = load_pack()
    window = torch.from_numpy(normalise([wall[:WINDOW, :WINDOW]], pack, WINDOW, WINDOW))
    with torch.no_grad():
        ours = Dino(pack.foundation)(window)[0, :WIDTH].flatten(1).T
        small = torch.nn.functional.interpolate(window, (224, 224), mode="bilinear")
        folder = downloads.hub_file(pack.foundation.repository, "config.json").parent
        published = Dinov2Model.from_pretrained(folder)
        theirs = published(small, output_hidden_states=True).hidden_states[pack.foundation.taps[0]]
    expected = torch.nn.functional.layer_norm(theirs[0, 1:], (WIDTH,))
    # Ours has weights of seven bits.
    assert torch.cosine_similarity(ours, expected).mean() > 0.99


def test_torch_judges_as_the_int8_graph_does(wall):
    from lithoscope.inference.torch_runtime import TorchRuntime
    from lithoscope.networks.loading import load_careful_network

    pack = load_pack()
    first = loading.load_segmenter(pack, "cpu", fast=True)
    judges = OnnxJudge(pack), TorchRuntime(load_careful_network(pack), "cpu", pack.tile_size)
    one, other = (picture_masks(CarefulSegmenter(first, judge), wall) for judge in judges)
    assert (one & other).sum() > 0.85 * (one | other).sum() > 0


def test_the_judge_looks_only_where_something_is_proposed(wall):
    class Counting(OnnxJudge):
        calls = 0

        def run(self, *inputs):
            self.calls += 1
            return super().run(*inputs)

    pack = load_pack()
    judge = Counting(pack)
    segmenter = CarefulSegmenter(loading.load_segmenter(pack, "cpu", fast=True), judge)
    assert not picture_masks(segmenter, np.full((600, 600, 3), 170, np.uint8)).any()
    assert judge.calls == 0
    assert picture_masks(segmenter, wall)[pack.keys.index("loss")].any()
    assert judge.calls > 0


def test_missing_weights_are_an_error_that_names_the_ways_out(tmp_path, monkeypatch):
    monkeypatch.setenv(downloads.FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setattr(loading, "_last_loaded", [])
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(lithoscope.LithoscopeError, match=r"no whole copy.*--fast"):
        lithoscope.segment(sample.IMAGE, output=tmp_path / "s.gpkg")
    assert not (tmp_path / "s.gpkg").exists()
