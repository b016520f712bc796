import json
import shutil

import numpy as np
import onnx
import pytest
import torch

import lithoscope
from labelled_files import contents, texture
from lithoscope.compression.pruning import least_missed, prune
from lithoscope.inference.loading import load_segmenter
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.tiling import picture_masks
from lithoscope.networks.export import to_onnx
from lithoscope.networks.papers.library import build_model, read_config
from lithoscope.packs.loading import load_pack, shipped_pack
from lithoscope.sample import sample_window
from synthetic import DARK, wall, write_image, write_model

CONFIG = """
model = dict(
    type="EncoderDecoder",
    pretrained="open-mmlab://resnet18_v1c",
    data_preprocessor=dict(
        type="SegDataPreProcessor", mean=[100, 120, 140], std=[50, 60, 70], bgr_to_rgb={to_rgb},
        size=(64, 64),
    ),
    backbone=dict(type="ResNetV1c", depth=18, base_channels=8, stem_channels=8),
    decode_head=dict(
        type="PSPHead", in_channels=16, in_index=1, channels=8, num_classes={classes},
        norm_cfg=dict(type="SyncBN"),
    ),
    test_cfg=dict(mode="whole"),
)
"""


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return shutil.copyfile, (__file__, str(self.path))


def write_mmseg(folder, to_rgb=True):
    config = folder / "config.py"
    config.write_text(CONFIG.format(to_rgb=to_rgb, classes=3))
    torch.manual_seed(0)
    model = build_model(read_config(config).model).eval()
    notes = {"dataset_meta": {"classes": ("background", "crack", "loss")}}
    stored = {"meta": notes, "state_dict": model.state_dict(), "hub": Trap(folder / "sprung")}
    torch.save(stored, folder / "best.pth")
    return config, folder / "best.pth", model


@pytest.mark.parametrize("to_rgb", [True, False])
def test_an_mmsegmentation_model_gives_what_mmsegmentation_gives(tmp_path, to_rgb, caplog):
    caplog.set_level("INFO", "lithoscope")
    config, checkpoint, model = write_mmseg(tmp_path, to_rgb)
    result = lithoscope.pack(config, checkpoint=checkpoint, output=tmp_path / "pack")
    assert result.classes == ["crack", "loss"]
    assert "is a Python program" in caplog.text
    assert not (tmp_path / "sprung").exists()
    assert not list(result.output.glob("*.py"))
    rgb = np.array(sample_window(64, 64))
    with torch.no_grad():
        (sample,) = model.test_step(
            {"inputs": [torch.tensor(rgb[..., ::-1].copy()).permute(2, 0, 1)]}
        )
    (logits,) = load_segmenter(load_pack(result.output), "cpu").predict([rgb])
    expected = sample.seg_logits.data.softmax(0)[1:].numpy()
    assert 1 / (1 + np.exp(-logits)) == pytest.approx(expected, abs=1e-4)


def test_a_checkpoint_of_another_network_is_refused(tmp_path):
    config, checkpoint, _ = write_mmseg(tmp_path)
    config.write_text(CONFIG.format(to_rgb=True, classes=4))
    with pytest.raises(lithoscope.LithoscopeError, match="conv_seg"):
        lithoscope.pack(config, checkpoint=checkpoint, output=tmp_path / "pack")
    assert not (tmp_path / "pack").exists()


def test_a_config_inside_a_pack_is_never_run(tmp_path, colour_model):
    folder = lithoscope.pack(colour_model, output=tmp_path / "pack").output
    (folder / "config.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "best.pth").touch()
    with pytest.raises(lithoscope.LithoscopeError, match="never run"):
        lithoscope.pack(folder / "config.py", checkpoint=folder / "best.pth", output=tmp_path / "p")
    lithoscope.pack(folder, output=tmp_path / "copy")
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / "copy/config.py").exists()


def test_a_file_without_metadata_needs_its_classes(tmp_path):
    bare = {"model_type": None, "class_names": None, "tile_size": None}
    model = write_model(tmp_path / "m.onnx", ("background", "crack"), **bare)
    with pytest.raises(lithoscope.LithoscopeError, match="does not name its classes"):
        lithoscope.pack(model, output=tmp_path / "pack")
    with pytest.raises(lithoscope.LithoscopeError, match="Give the normalisation"):
        lithoscope.pack(model, output=tmp_path / "pack", classes="background, crack")
    result = lithoscope.pack(
        model, output=tmp_path / "pack", classes="background, crack", normalisation="0-1"
    )
    rgb = wall(40, 50)
    rgb[10:13] = DARK
    assert result.difference == 0
    assert picture_masks(load_segmenter(load_pack(result.output), "cpu"), rgb).sum() == 150
    before = contents(result.output)
    with pytest.raises(lithoscope.LithoscopeError, match="2 channels, and 3 class names"):
        lithoscope.pack(model, output=result.output, classes="a,b,c", normalisation="0-1")
    assert contents(result.output) == before


def test_the_starters_file_describes_itself_to_deepness(tmp_path):
    starter, rgb = load_pack(), np.array(sample_window(512, 512))
    alone = shutil.copy(starter.network_file, tmp_path / "alone.onnx")
    masks = picture_masks(load_segmenter(load_pack(alone), "cpu"), rgb)
    metadata = {one.key: json.loads(one.value) for one in onnx.load(alone).metadata_props}
    assert list(metadata["class_names"].values()) == ["background", *starter.keys]
    # What Deepness does with a segmenter's output.
    image = (rgb / 255 - metadata["standardization_mean"]) / metadata["standardization_std"]
    (output,) = OnnxRuntime(alone).run(image.transpose(2, 0, 1)[None].astype(np.float32))
    chosen = np.where(output < metadata["seg_thresh"], 0, output).argmax(axis=0)
    assert 0 < masks.mean() < 0.5
    assert ((chosen > 0) == masks.any(axis=0)).mean() > 0.9999


def test_inputs_that_others_predict_go_first_and_cost_nothing():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(5, 400))
    values = np.vstack([values, values[:2] + values[2:4]])
    matrix = rng.normal(size=(3, 7))
    kept, narrow = least_missed(matrix, values @ values.T / 400, 5)
    assert narrow @ values[kept] == pytest.approx(matrix @ values, abs=0.02)


def test_pruning_doubled_channels_leaves_the_output(tmp_path):
    torch.manual_seed(0)
    wide, apart = torch.nn.Conv2d(3, 32, 3), torch.nn.Conv2d(32, 32, 3, groups=32)
    for tensor in (*wide.parameters(), *apart.parameters()):
        tensor.data[16:] = tensor.data[:16]
    network = torch.nn.Sequential(
        wide, torch.nn.SiLU(), apart, torch.nn.ReLU(), torch.nn.Conv2d(32, 2, 3)
    )
    image = texture(0, 64, 64).transpose(2, 0, 1)[None].astype(np.float32) / 64 - 2
    pruned = prune(to_onnx(network, {"image": torch.tensor(image)}), [image], 0.5)
    onnx.save(pruned, tmp_path / "pruned.onnx")
    assert max(max(tensor.dims) for tensor in pruned.graph.initializer) == 16
    expected = network(torch.tensor(image)).detach().numpy()
    assert OnnxRuntime(tmp_path / "pruned.onnx").run(image) == pytest.approx(expected, abs=0.01)


class Pyramid(torch.nn.Module):
    """As UPerNet's head: two levels, resized and stacked. Half of their channels are doubles."""

    def __init__(self):
        super().__init__()
        self.fine, self.coarse = torch.nn.Conv2d(3, 16, 1), torch.nn.Conv2d(3, 32, 2, stride=2)
        self.mixing = torch.nn.Conv2d(16 + 3 + 32, 2, 3)
        for tensor in (*self.fine.parameters(), *self.coarse.parameters()):
            tensor.data[len(tensor) // 2 :] = tensor.data[: len(tensor) // 2]

    def forward(self, image):
        coarse = torch.nn.functional.interpolate(self.coarse(image).relu(), image.shape[2:])
        return self.mixing(torch.cat([self.fine(image).relu(), image, coarse], 1))


def test_channels_are_pruned_through_resizing_and_stacking(tmp_path):
    torch.manual_seed(0)
    network, image = Pyramid(), torch.randn(1, 3, 32, 32)
    pruned = prune(to_onnx(network, {"image": image}), [image.numpy()], 0.5)
    onnx.save(pruned, tmp_path / "pruned.onnx")
    assert max(max(tensor.dims) for tensor in pruned.graph.initializer) == 8 + 3 + 16
    found = OnnxRuntime(tmp_path / "pruned.onnx").run(image.numpy())
    assert found == pytest.approx(network(image).detach().numpy(), abs=0.01)


@pytest.mark.filterwarnings("ignore")
def test_an_old_export_is_made_smaller_and_one_in_half_precision_is_refused(tmp_path):
    torch.manual_seed(0)
    layers = [torch.nn.Conv2d(3, 32, 1), torch.nn.ReLU(), torch.nn.Conv2d(32, 1, 1)]
    network, image = torch.nn.Sequential(*layers), torch.zeros(1, 3, 64, 64)
    layers[-1].bias.data -= network(image).mean().item()  # So that it finds about half.
    old = {"opset_version": 11, "keep_initializers_as_inputs": True, "dynamo": False}
    torch.onnx.export(network, image, tmp_path / "old.onnx", **old)
    torch.onnx.export(network.half(), image.half(), tmp_path / "half.onnx", **old)
    options = {"classes": "crack", "normalisation": "imagenet", "quantize": True, "prune": 0.25}
    options["pictures"] = write_image(tmp_path / "wall.tif", texture(0))
    result = lithoscope.pack(tmp_path / "old.onnx", output=tmp_path / "p", **options)
    assert result.change.agreement > 0.9
    with pytest.raises(lithoscope.LithoscopeError, match="half precision"):
        lithoscope.pack(tmp_path / "half.onnx", output=tmp_path / "p", **options)


def test_a_copy_keeps_its_licence_and_tells_deepness_its_scale(tmp_path, colour_model):
    first = lithoscope.pack(colour_model, output=tmp_path / "first").output
    (first / "LICENSE").write_text("terms")
    copy = lithoscope.pack(first, output=tmp_path / "copy", pixel_size_mm=3).output
    assert (copy / "LICENSE").read_text() == "terms"
    alone = shutil.copy(copy / "model.onnx", tmp_path / "alone.onnx")
    assert load_pack(alone).pixel_size_mm == pytest.approx(3)


def test_a_model_that_is_still_needed_is_never_replaced(tmp_path, colour_model):
    heavy = lithoscope.pack(colour_model, output=tmp_path / "heavy").output
    with pytest.raises(lithoscope.LithoscopeError, match="holds the model to start from"):
        lithoscope.train(tmp_path / "photos", output=heavy, teacher=heavy)
    # The model is missing, so that the starter stays whole even if this check fails.
    with pytest.raises(lithoscope.LithoscopeError, match="starter pack itself"):
        lithoscope.pack(tmp_path / "none.onnx", output=shipped_pack("starter"))


def test_a_smaller_starter_still_finds_cracks_and_says_what_changed(tmp_path, data):
    for kind in ("images", "masks"):
        (tmp_path / "set" / kind).mkdir(parents=True)
        for path in sorted((data / "damage/dais-masonry/val" / kind).iterdir())[::4]:
            shutil.copy(path, tmp_path / "set" / kind)
    result = lithoscope.pack(
        "starter", output=tmp_path / "small", quantize=True, prune=20, pictures=tmp_path / "set",
        rename="damage=crack",
    )  # fmt: skip
    (large, small), (before, after) = result.change.megabytes, result.change.score
    assert small == (result.output / "model.onnx").stat().st_size / 1e6 < 0.4 * large
    assert before - 0.1 < after != before
    assert "quantized" in (result.output / "card.md").read_text("utf-8")
    assert load_pack(result.output).foundation == load_pack().foundation
