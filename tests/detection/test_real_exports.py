"""ultralytics' own ONNX files, with random weights, against its own reading of them."""

import numpy as np
import pytest
import rasterio
import shapely
import torch
from PIL import Image

import lithoscope
from lithoscope import sample
from lithoscope.detectors.upstream import DetectionModel
from lithoscope.imagery.layers import transformed
from synthetic import MILLIMETRES, features, write_image

SIDE = 192
pytestmark = pytest.mark.filterwarnings("ignore")


def exported(folder, name, rgb, **options):
    """Its norms and biases are fitted to the picture, so that a few places on it pass."""
    # Only now, when lithoscope's import has turned its use of the network off.
    from ultralytics import YOLO
    from ultralytics.nn.tasks import SegmentationModel

    torch.manual_seed(0)
    task, kind = ("segment", SegmentationModel) if "seg" in name else ("detect", DetectionModel)
    network = kind(f"{name}.yaml", nc=2, verbose=False)
    network.names = {0: "plant", 1: "moss"}

    def lift(scores, _, output):
        scores[-1].bias -= output[0].flatten(1).quantile(0.985, dim=1) + 1

    for layer in network.modules():
        layer.momentum = 1.0
    head, prefix = network.model[-1], "one2one_" * ("v10" in name)
    sizes, branches = (getattr(head, prefix + part) for part in ("cv2", "cv3"))
    for level in sizes:
        level[-1].bias.data.view(4, -1)[:, 1] += 8  # Small boxes, which the edge seldom cuts.
    picture = torch.from_numpy(rgb).permute(2, 0, 1)[None] / 255
    with torch.no_grad():
        network(torch.cat([picture, picture.flip(2)]))
        hooks = [scores.register_forward_hook(lift) for scores in branches]
        network.eval()(picture)
    for hook in hooks:
        hook.remove()
    torch.save({"model": network, "train_args": {"task": task}}, folder / "m.pt")
    model = YOLO(folder / "m.pt").export(format="onnx", imgsz=SIDE, simplify=False, **options)
    (result,) = YOLO(model, task).predict(
        Image.fromarray(rgb), imgsz=SIDE, iou=0.5, retina_masks=True
    )
    return model, result


@pytest.fixture
def rgb():
    return np.array(Image.open(sample.IMAGE))[:SIDE, :SIDE].copy()


def boxes_of(folder, rgb, model):
    survey = folder / f"{len(rgb)}.gpkg"
    lithoscope.detect(write_image(folder / "wall.tif", rgb), output=survey, model=model)
    return shapely.bounds([transformed(row["shape"], ~MILLIMETRES) for row in features(survey)])


def assert_same(ours, theirs):
    corners = theirs.boxes.xyxy.numpy()
    corners = corners[shapely.area(shapely.box(*corners.T)) >= 1]
    apart = np.abs(ours[:, None] - corners).max(axis=2)
    assert len(ours) > 5
    assert (apart.min(axis=1) < 0.1).mean() > 0.9
    assert (apart.min(axis=0) < 0.1).mean() > 0.9


def test_boxes_and_masks_are_those_of_ultralytics(tmp_path, rgb):
    model, theirs = exported(tmp_path, "yolov8n-seg", rgb)
    assert_same(boxes_of(tmp_path, rgb, model), theirs)
    mask = tmp_path / "mask.tif"
    lithoscope.detect(
        tmp_path / "wall.tif", output=tmp_path / "s.gpkg", model=model, outlines=True, mask=mask
    )
    with rasterio.open(mask) as raster:
        one, other = raster.read().any(axis=0), theirs.masks.data.numpy().any(axis=0) > 0
    assert (one & other).sum() > 0.9 * (one | other).sum()


def test_an_end_to_end_export_of_any_size_takes_a_tiny_picture(tmp_path, rgb):
    model, theirs = exported(tmp_path, "yolov10n", rgb, nms=False, dynamic=True)
    assert_same(boxes_of(tmp_path, rgb, model), theirs)
    assert (boxes_of(tmp_path, rgb[:40, :50], model) <= 50.01).all()
