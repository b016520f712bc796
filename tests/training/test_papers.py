"""The papers' segmenters. What they achieve with real training is in docs/benchmarks.md."""

import cv2
import numpy as np
import pytest
import rasterio
import shapely
import timm
import torch
from safetensors.torch import load_file
from torch.nn import functional

import lithoscope
from labelled_files import texture, write_masks
from lithoscope.datasets.examples import NO, UNKNOWN, YES, Crop
from lithoscope.inference.downloads import fetch_weights
from lithoscope.inference.loading import load_segmenter
from lithoscope.inference.segmenter import NetworkSegmenter
from lithoscope.inference.tiling import picture_masks
from lithoscope.inference.torch_runtime import TorchRuntime
from lithoscope.networks.loading import load_network
from lithoscope.networks.papers.encoders import SWIN_TINY
from lithoscope.networks.papers.network import PaperNetwork, _Pooling
from lithoscope.packs.loading import load_pack
from lithoscope.packs.manifest import Preprocessing
from lithoscope.training.distillation import Teacher
from lithoscope.training.lessons import Lesson
from lithoscope.training.paper_lessons import possible_classes, weighted_cross_entropy
from lithoscope.training.recipes import choose_recipe, inverse_area_weights
from surveyed import review
from synthetic import RED, features, on_map, wall, write_image, write_model, write_polygons


def stained(seed, size=64):
    rgb, mask = texture(seed, size, size) // 4 + 120, np.zeros((size, size), np.uint8)
    centre = np.random.default_rng(seed).integers(size // 4, size - size // 4, 2).tolist()
    cv2.circle(mask, centre, size // 4, 1, -1)
    rgb[mask > 0] = RED
    return rgb, mask


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pictures = {f"wall {seed}": stained(seed) for seed in range(6)}
    return write_masks(tmp_path_factory.mktemp("site"), pictures, ["loss"])


def test_the_leshan_shares_give_the_leshan_weights():
    weights = inverse_area_weights([28.2, 64.7, 7.2])
    assert weights == pytest.approx([0.187, 0.081, 0.732], abs=1e-3)


def test_with_every_label_known_the_loss_is_torchs_weighted_cross_entropy():
    torch.manual_seed(0)
    logits, labels = torch.randn(2, 3, 5, 7), torch.randint(3, (2, 5, 7))
    weights = torch.tensor([0.187, 0.081, 0.732])
    possible = functional.one_hot(labels).permute(0, 3, 1, 2).bool()
    possible[0, :, 0], labels[0, 0] = True, -100
    expected = functional.cross_entropy(logits, labels, weights)
    assert float(weighted_cross_entropy(logits, possible, weights)) == pytest.approx(expected)


def test_a_crack_through_moss_is_a_crack_and_the_unlabelled_stays_open():
    crack, moss = [YES, NO, NO, NO], [YES, YES, NO, UNKNOWN]
    possible = possible_classes(np.array([[crack], [moss]], np.uint8), areas=[900, 10, 90])
    assert possible[:, 0].T.tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0], [1, 0, 1]]


@pytest.mark.parametrize("bins", [1, 2, 3, 6])
def test_exportable_pooling_is_adaptive_pooling(bins):
    features = torch.randn(1, 2, 4, 17)
    expected = functional.adaptive_avg_pool2d(features, bins)
    assert torch.allclose(_Pooling(bins)(features), expected, atol=1e-6)


@torch.no_grad()
def test_swin_starts_as_the_published_network():
    published = timm.create_model("swin_tiny_patch4_window7_224").eval()
    state = load_file(fetch_weights(SWIN_TINY, "", ""))
    published.load_state_dict(timm.models.swin_transformer.checkpoint_filter_fn(state, published))
    image = torch.randn(1, 3, 224, 224)
    # The last stage is left out: at this size timm does not shift its one window.
    expected = published.layers[:3](published.patch_embed(image))
    found = PaperNetwork.named("swin", 2, pretrained=True).eval().model.backbone(image)[2]
    assert torch.allclose(
        found.permute(0, 2, 3, 1), functional.layer_norm(expected, (384,)), atol=1e-3
    )


@pytest.mark.parametrize("arch", ["pspnet", "knet"])
def test_the_pack_equals_its_torch_network_and_repeats_its_preprocessing(folder, tmp_path, arch):
    result = lithoscope.train(
        folder, output=tmp_path / "pack", arch=arch, recipe="leshan", crop=64, steps=1, minutes=1,
        brightness=40,
    )  # fmt: skip
    pack, rgb = load_pack(result.output), stained(9)[0]
    assert pack.preprocessing == Preprocessing(denoise=12, contrast=1.15, brightness=40)
    (found,) = load_segmenter(pack, "cpu").predict([rgb])
    twin = NetworkSegmenter(pack, TorchRuntime(load_network(pack), "cpu", 64))
    assert found == pytest.approx(twin.predict([rgb])[0], abs=0.02)
    image = write_image(tmp_path / "wall.tif", rgb)
    assert lithoscope.explain(image, output=tmp_path / "heat.tif", model=pack.folder).peak > 0


def test_segment_repeats_the_preprocessing_in_a_pack(tmp_path, colour_model):
    made = lithoscope.pack(colour_model, output=tmp_path / "pack")
    manifest = made.output / "pack.json"
    darkened = '"preprocessing": {"brightness": -120, "contrast": 1.2, "denoise": 5}'
    manifest.write_text(manifest.read_text().replace('"preprocessing": null', darkened))
    image = write_image(tmp_path / "wall.tif", wall(60, 80))
    lithoscope.segment(image, output=tmp_path / "s.gpkg", model=made.output)
    assert [(f["class"], f["area_px"]) for f in features(tmp_path / "s.gpkg")] == [("crack", 4800)]


def test_options_that_an_architecture_would_ignore_are_refused():
    with pytest.raises(lithoscope.LithoscopeError, match="small has its own"):
        choose_recipe("none", "small", "two-stage", "weighted", None, {})


def test_the_arequipa_route_from_a_facade_under_a_sky_to_scores_against_a_plan(tmp_path):
    rgb = texture(1, 256, 384) // 8 + 170
    rgb[:48] = (110, 160, 235)
    stains = [(30 + 90 * i, 70 + 95 * j, 80 + 90 * i, 125 + 95 * j) for i, j in np.ndindex(4, 2)]
    for left, top, right, bottom in stains:
        rgb[top:bottom, left:right] = (70, 60, 45)
    image, weak = write_image(tmp_path / "facade.tif", rgb), tmp_path / "weak.gpkg"
    named = lithoscope.prelabel(image, output=weak, clusters=2, names="1=moisture")
    assert named.left_out_px["sky"] > 0.8 * 48 * 384
    review(weak, "status = 'accepted'")
    pack = lithoscope.train(weak, output=tmp_path / "swin", recipe="arequipa", crop=64, steps=14)
    shapes = [on_map(*stain) for stain in stains]
    plan = write_polygons(tmp_path / "plan.gpkg", shapes, **{"class": ["moisture"] * 8})
    part = write_polygons(tmp_path / "part.gpkg", [on_map(10, 60, 100, 140)])
    scores = lithoscope.evaluate(
        image, output=tmp_path / "scores", model=pack.output, reference=plan, aoi=part
    )
    assert scores.classes["moisture"].iou > 0.6
    heat = lithoscope.explain(image, output=tmp_path / "heat.tif", model=pack.output, aoi=part)
    with rasterio.open(heat.output) as raster:
        inside = ~rasterio.features.geometry_mask(
            [shapely.union_all(shapes)], raster.shape, raster.transform
        )
        values = raster.read(1)
    assert values[inside].mean() > 3 * values[~inside].mean()


@pytest.mark.parametrize("side", [None, 40])
def test_a_pupil_learns_from_its_teacher_what_no_label_says(tmp_path, side):
    teacher = load_segmenter(load_pack(write_model(tmp_path / "teacher.onnx", side=side)), "cpu")
    pupil, (rgb, mask) = load_pack(), stained(0)
    labels = np.full((len(pupil.keys), 64, 64), UNKNOWN, np.uint8)
    lesson = Teacher(teacher, pupil).annotated(Lesson.of(Crop(rgb, labels)))
    loss = pupil.keys.index("loss")
    assert lesson.truth[loss].sum() * 4 / 255 == pytest.approx(mask.sum(), rel=0.02)
    assert lesson.known.any(axis=(1, 2)).tolist() == [k in ("crack", "loss") for k in pupil.keys]


def test_a_teacher_gives_a_small_pack(folder, tmp_path, colour_model):
    result = lithoscope.train(
        folder, output=tmp_path / "p", teacher=colour_model, steps=20, minutes=1
    )
    pack, (rgb, mask) = load_pack(result.output), stained(9, 192)
    assert pack.foundation is None
    assert (picture_masks(load_segmenter(pack, "cpu"), rgb)[0] == (mask > 0)).mean() > 0.9
