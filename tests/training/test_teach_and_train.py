"""Short runs on synthetic pictures. What real training achieves is in the starter's card."""

import cv2
import numpy as np
import pytest
import rasterio
import shapely

import lithoscope
from labelled_files import contents, texture, write_masks
from lithoscope import progress
from lithoscope.inference.loading import load_segmenter
from lithoscope.inference.tiling import picture_masks
from lithoscope.packs.loading import load_pack
from lithoscope.training.full_training import checkpoint_path
from synthetic import features, on_map, write_image, write_polygons


def painted(seed, size=256):
    """A violet patch, which no shipped class looks like."""
    rgb, mask = texture(seed, size, size) // 4 + 120, np.zeros((size, size), np.uint8)
    centre = np.random.default_rng(seed).integers(70, size - 70, 2).tolist()
    cv2.ellipse(mask, centre, (60, 40), 40 * seed, 0, 360, 1, -1)
    rgb[mask > 0] = (130, 60, 190)
    return rgb, mask


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pictures = {f"wall {seed}": painted(seed) for seed in range(6)}
    return write_masks(tmp_path_factory.mktemp("site"), pictures, ["limewash"])


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def test_teaching_adds_a_class_and_keeps_the_others(folder, data, tmp_path):
    result = lithoscope.teach(folder, output=tmp_path / "pack", steps=40)
    assert result.helped
    starter, taught = load_pack(), load_pack(result.output)
    assert taught.keys == (*starter.keys, "limewash")
    rgb, mask = painted(99)
    assert iou(picture_masks(load_segmenter(taught, "cpu"), rgb)[-1], mask > 0) > 0.7
    image, asked = write_image(tmp_path / "wall.tif", rgb), {"damage_class": "limewash"}
    why = lithoscope.explain(image, output=tmp_path / "heat.tif", model=result.output, **asked)
    with rasterio.open(why.output) as raster:
        heat = raster.read(1)
    assert heat[mask > 0].mean() > 3 * heat[mask == 0].mean()
    photo = sorted((data / "damage/crack-seg/val/images").iterdir())[0]
    cracked = cv2.imread(str(photo), cv2.IMREAD_COLOR_RGB)
    before, after = (picture_masks(load_segmenter(p, "cpu"), cracked)[0] for p in (starter, taught))
    assert iou(before, after) > 0.7


def test_a_pack_taught_on_an_orthophoto_keeps_its_scale(tmp_path, caplog):
    rgb = texture(0, 300, 300)
    image = write_image(tmp_path / "wall.tif", rgb)
    line = shapely.LineString(on_map(50, 50, 250, 250).exterior.coords[:2])
    labels = write_polygons(tmp_path / "labels.gpkg", [line], **{"class": ["open joint"]})
    result = lithoscope.teach(image, labels=labels, output=tmp_path / "pack", steps=2)
    pack = load_pack(result.output)
    assert (pack.pixel_size_mm, pack.classes[-1].linear) == (pytest.approx(1), True)
    assert result.helped is None
    assert "not known whether teaching helped" in caplog.text
    survey = lithoscope.segment(image, output=tmp_path / "s.gpkg", model=result.output, fast=True)
    assert "open" in features(survey.output, "runs")[0]["classes"]


def test_an_interrupted_run_goes_on_and_leaves_no_half_pack(folder, tmp_path, caplog):
    class Interrupting(progress.Listener):
        def say(self, message):
            if "step 16" in message:
                raise KeyboardInterrupt

    options = {"output": tmp_path / "pack", "arch": "small", "steps": 32, "minutes": 1}
    with progress.listening(Interrupting()), pytest.raises(KeyboardInterrupt):
        lithoscope.train(folder, **options)
    assert list(contents(tmp_path)) == [checkpoint_path(tmp_path / "pack")]
    caplog.set_level("INFO", "lithoscope")
    result = lithoscope.train(folder, **options)
    assert "Going on from" in caplog.text
    assert "step 8" not in caplog.text
    assert load_pack(result.output).keys == ("limewash",)
    assert result.classes["limewash"].after > 0.6
    assert result.curves.is_file()


def test_test_pictures_are_never_learned_from(tmp_path):
    write_masks(tmp_path / "set/test", {"wall": painted(0)})
    with pytest.raises(lithoscope.LithoscopeError, match="never learned"):
        lithoscope.train(tmp_path / "set", output=tmp_path / "pack", steps=1)
