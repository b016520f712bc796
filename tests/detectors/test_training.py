"""Short runs on synthetic pictures. scripts/benchmark_easy_detector.py makes a whole one."""

import json

import cv2
import numpy as np
import pytest
import rasterio
import torch

import lithoscope
from labelled_files import save, texture, write_masks
from lithoscope import LithoscopeError, progress
from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.detection.loading import load_detector
from lithoscope.detection.pictures import picture_boxes
from lithoscope.detectors import pictures
from lithoscope.detectors.loading import load_detector_network
from lithoscope.detectors.pictures import BLANK, boxed
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.packs.loading import load_pack
from lithoscope.training.full_training import checkpoint_path
from synthetic import features, write_image

LABEL = "brick-loss-II"
STEPS = 100


def spotted(seed, cells=1):
    """A violet disc in each cell of 128 px, and the discs' corners."""
    rng, side = np.random.default_rng(seed), 128 * cells
    rgb, boxes = texture(seed, side, side) // 4 + 120, []
    for cell in np.ndindex(cells, cells):
        radius = int(rng.integers(14, 22))
        centre = 128 * np.array(cell) + rng.integers(30, 98, 2)
        cv2.circle(rgb, centre.tolist(), radius, (130, 40, 200), -1)
        boxes.append([*(centre - radius), *(centre + radius + 1)])
    return rgb, np.array(boxes)


def as_voc(stem, box):
    corners = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    stem.with_suffix(".xml").write_text(
        f"<annotation><filename>{stem.name}.png</filename><object><name>{LABEL}</name><bndbox>"
        + "".join(f"<{name}>{value}</{name}>" for name, value in corners)
        + "</bndbox></object></annotation>"
    )


def as_yolo(stem, box):
    centred = np.concatenate([(box[:2] + box[2:]) / 2, box[2:] - box[:2]]) / 128
    stem.with_suffix(".txt").write_text(" ".join(map(str, [0, *centred])))
    stem.with_name("classes.txt").write_text(LABEL)


def as_coco(stem, box):
    bounds = [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()]
    described = {
        "images": [{"id": 1, "file_name": f"{stem.name}.png", "width": 128, "height": 128}],
        "categories": [{"id": 1, "name": LABEL}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": bounds}],
    }
    stem.with_suffix(".json").write_text(json.dumps(described))


def labelled(folder, write, count=24):
    for seed in range(count):
        rgb, (box,) = spotted(seed)
        stem = folder / ("train" if seed % 4 else "val") / f"wall{seed}"
        save(stem.with_suffix(".png"), rgb)
        write(stem, box)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return labelled(tmp_path_factory.mktemp("voc"), as_voc)


@pytest.fixture(scope="module")
def trained(folder, tmp_path_factory):
    output = tmp_path_factory.mktemp("trained") / "pack"
    return lithoscope.train(folder, output=output, arch="yolo-dense", steps=STEPS)


@pytest.fixture(scope="module")
def wall(tmp_path_factory):
    return write_image(tmp_path_factory.mktemp("wall") / "wall.tif", spotted(99, cells=3)[0])


def discs_found(pack):
    """Of the wall's nine, and the number of boxes."""
    rgb, true = spotted(99, cells=3)
    found = picture_boxes(load_detector(load_pack(pack), "cpu"), rgb).corners
    misses = np.abs(true[:, None] - found).max(axis=2)
    return int((misses < 8).any(axis=1).sum()), len(found)


def test_a_trained_detector_fills_a_survey_with_graded_boxes(trained, wall, tmp_path):
    assert trained.classes[LABEL].map50 > 0.8
    assert "AGPL" in (trained.output / "card.md").read_text()
    assert trained.curves.is_file()
    assert discs_found(trained.output) == (9, 9)
    lithoscope.detect(wall, output=tmp_path / "survey.gpkg", model=trained.output)
    found = features(tmp_path / "survey.gpkg")
    named = [(one["class"], one["material"], one["grade"]) for one in found]
    assert named == [("loss", "brick", "II")] * 9


@torch.no_grad()
def test_its_onnx_file_equals_its_weights(trained):
    pack = load_pack(trained.output)
    image = torch.from_numpy(spotted(98, cells=2)[0]).permute(2, 0, 1)[None] / 255
    found = OnnxRuntime(pack.network_file).run(image.numpy())
    np.testing.assert_allclose(found, load_detector_network(pack)(image), rtol=1e-3, atol=1e-3)


def test_one_box_is_explained_by_its_own_object(trained, wall, tmp_path):
    survey, output = tmp_path / "survey.gpkg", tmp_path / "heat.tif"
    lithoscope.detect(wall, output=survey, model=trained.output)
    lithoscope.explain(wall, output=output, survey=survey, defect=features(survey)[4]["id"])
    with rasterio.open(output) as heat, rasterio.open(wall) as image:
        values = heat.read(1)
        green = image.read(2, window=image.window(*heat.bounds).round())
    assert values.max() == pytest.approx(1, abs=0.01)
    assert (green[values > 0.5] == 40).mean() > 0.8


def test_a_pupil_goes_on_after_a_stop_and_can_be_pruned_and_quantized(trained, wall, tmp_path):
    class Stopper(progress.Listener):
        def say(self, message):
            said.append(message)
            if len(said) == 1:
                raise KeyboardInterrupt

    said, output = [], tmp_path / "pack"
    folder = labelled(tmp_path / "coco", as_coco, count=8)
    options = {"arch": "yolo11-swds", "shsa": False, "steps": 1}
    options |= {"model": trained.output, "teacher": trained.output}
    with progress.listening(Stopper()):
        with pytest.raises(KeyboardInterrupt):
            lithoscope.train(folder, output=output, **options)
        assert not output.exists()
        lithoscope.train(folder, output=output, **options)
    assert said[1].startswith("Going on from")
    assert not checkpoint_path(output).exists()
    design = load_pack(output).network["design"]
    assert (design["shsa"], design["routing_attention"]) == (False, True)

    small = lithoscope.pack(output, output=tmp_path / "s", prune=0.2, quantize=True, pictures=wall)
    sizes = [(one / "model.onnx").stat().st_size for one in (output, small.output)]
    assert sizes[1] < 0.4 * sizes[0]
    assert discs_found(small.output)[0] >= 8


@pytest.mark.parametrize("write", [as_voc, as_yolo, as_coco])
def test_each_format_gives_the_same_boxes(write, tmp_path):
    (picture,) = read_labelled_folder(labelled(tmp_path, write, count=2)).in_split("train")
    np.testing.assert_allclose(boxed(picture, [LABEL]).corners, spotted(1)[1], atol=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"arch": "yolo11", "graph_loss": False}, "choose yolo-dense"),
        ({"arch": "small", "mosaic": False}, "has no mosaic"),
        ({"arch": "yolo11", "contrast": 1.2}, "for segmenters"),
        ({"arch": "yolo11", "crop": 256}, "has its own"),
        ({"arch": "yolo11", "model": "starter", "from_scratch": True}, "Leave one out"),
        ({"arch": "yolo11", "teacher": "starter"}, "cannot teach"),
        ({"arch": "yolo11", "model": "yolo11n.pt"}, "does not exist"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, cause, folder, tmp_path):
    with pytest.raises(LithoscopeError, match=cause):
        lithoscope.train(folder, output=tmp_path / "pack", **options)
    assert not list(tmp_path.iterdir())


def test_a_detector_is_refused_where_it_cannot_serve(trained, folder, tmp_path):
    output = tmp_path / "pack"
    with pytest.raises(LithoscopeError, match="is a detector"):
        lithoscope.train(folder, output=output, arch="small", model=trained.output)
    with pytest.raises(LithoscopeError, match="knows none of the dataset's classes"):
        lithoscope.train(folder, output=output, teacher=trained.output, rename=f"{LABEL}=moss")


def test_masks_give_a_box_for_each_patch_and_unknown_ground_is_blanked(tmp_path):
    mask = np.zeros((96, 128), np.uint8)
    mask[10:20, 30:50], mask[40:70, 5:15], mask[80:] = 1, 1, 255
    write_masks(tmp_path, {"wall": (texture(0), mask)}, ["loss"])
    picture = boxed(read_labelled_folder(tmp_path).pictures[0], ["crack", "loss"])
    assert picture.corners.tolist() == [[30, 10, 50, 20], [5, 40, 15, 70]]
    assert (picture.labels.tolist(), picture.known.tolist()) == ([1, 1], [False, True])
    assert (picture.rgb[80:] == BLANK).all()


def test_pictures_that_do_not_fit_in_memory_take_turns(folder, monkeypatch):
    monkeypatch.setattr(pictures, "ALBUM_BYTES", 4 * 128 * 128 * 3)
    monkeypatch.setattr(pictures, "PIXELS_READ_A_DRAW", 128 * 128 // 8)
    reads = []
    monkeypatch.setattr(pictures, "boxed", lambda *given: reads.append(given) or boxed(*given))
    album = pictures.Album(read_labelled_folder(folder).pictures, [1] * 24, [LABEL])
    assert len(reads) == 5
    drawn = [album[index] for index in np.random.default_rng(0).integers(24, size=1600)]
    assert len({one.corners.tobytes() for one in drawn}) == 24
    assert len(reads) < 1600 / 8
