"""The tool `dataset`."""

import json
import shutil
from collections import Counter, defaultdict

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image

import lithoscope
from labelled_files import contents, patch, save, texture, write_labelme, write_masks
from lithoscope import LithoscopeError
from lithoscope.cli import main
from lithoscope.datasets import shapes
from lithoscope.datasets.exports import one_ring
from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.datasets.splitting import split_pictures
from synthetic import on_map, write_image, write_polygons

PATCH = patch(16, 8, 48, 32)


def photos(folder, count, name="crack", first=0):
    pictures = {f"p{seed}": (texture(seed), PATCH) for seed in range(first, first + count)}
    return write_masks(folder, pictures, [name])


def reassembled(folder, size=(96, 128)):
    """The masks of a dataset made from one picture."""
    origins = json.loads((folder / "dataset.json").read_text())["tiles"]
    whole = defaultdict(lambda: np.zeros(size, bool))
    for tile in read_labelled_folder(folder).pictures:
        left, top, right, bottom = origins[tile.stem]["box"]
        for name, mask in tile.read_labels().masks.items():
            whole[name][top:bottom, left:right] = mask
    return whole


def sides(folder):
    found = defaultdict(set)
    origins = json.loads((folder / "dataset.json").read_text())["tiles"]
    for path in folder.glob("*/images/*"):
        found[origins[path.stem]["picture"]].add(path.parts[-3])
    return found


@pytest.mark.parametrize("format_name", ["masks", "yolo", "coco"])
def test_overlapping_shapes_cut_by_tile_borders_come_back_whole(tmp_path, format_name):
    drawn = [
        ("loss", "polygon", [[20, 10], [110, 10], [110, 80], [90, 80], [90, 30], [20, 30]]),
        ("crack", "linestrip", [[5.5, 20.5], [120.5, 20.5], [120.5, 90.5]]),
    ]
    source = write_labelme(save(tmp_path / "in/a.png", texture(0)), drawn)
    result = lithoscope.dataset(source, output=tmp_path / "out", format=format_name, tile_size=64)
    masks = reassembled(result.output)
    assert result.tiles == 4
    assert np.array_equal(masks["loss"], patch(20, 10, 110, 30) | patch(90, 30, 110, 80))
    assert masks["crack"][19:22, 6:120].all()
    assert masks["crack"].sum() == pytest.approx(3 * 185, abs=10)
    loss = result.splits["train"].classes["loss"]
    assert (loss.pixels, loss.percent) == (2800, pytest.approx(100 * 2800 / 96 / 128))


@pytest.mark.parametrize("format_name", ["yolo", "coco"])
def test_holes_and_diagonal_hairlines_survive_as_polygons(tmp_path, format_name):
    mask = (patch(70, 10, 120, 60) & ~patch(80, 20, 100, 40)) | np.eye(96, 128, -30, dtype=bool)
    source = write_masks(tmp_path / "in", {"a": (texture(0), mask)}, ["loss"])
    output = lithoscope.dataset(source, output=tmp_path / "out", format=format_name).output
    assert np.array_equal(reassembled(output)["loss"], mask)
    assert len(read_labelled_folder(output).pictures[0].read_shapes()) == 2


@given(arrays(bool, (7, 9)))
def test_any_mask_survives_as_single_outlines(mask):
    rings = [one_ring(shape.geometry) for shape in shapes.patches_of("loss", mask)]
    read = [shapes.area("loss", ring).geometry for ring in rings]
    assert np.array_equal(shapes.burn(read, mask.shape), mask)


def test_masks_are_class_numbers_for_any_program(tmp_path):
    numbers = PATCH + 2 * patch(60, 50, 90, 70)
    source = write_masks(tmp_path / "in", {"a": (texture(0), numbers)}, ["crack", "loss"])
    output = lithoscope.dataset(source, output=tmp_path / "out").output
    assert np.array_equal(Image.open(output / "train/masks/a.png"), numbers)
    assert np.array_equal(cv2.imread(output / "train/masks/a.png", cv2.IMREAD_UNCHANGED), numbers)
    assert np.array_equal(Image.open(output / "train/images/a.png"), texture(0))
    assert (output / "classes.txt").read_text() == "crack\nloss\n"


def test_boxes_stay_boxes_in_yolo(data, tmp_path):
    output = lithoscope.dataset(
        data / "labels/voc/crack.xml", output=tmp_path / "out", format="yolo", tile_size=2000
    ).output
    _, *box = map(float, (output / "train/labels/crack.txt").read_text().split())
    assert np.multiply(box, (1280, 720) * 2) == pytest.approx((818, 363.5, 514, 713), abs=0.01)
    described = yaml.safe_load((output / "data.yaml").read_text())
    assert described == {"train": "train/images", "names": {0: "crack"}}


def test_an_edited_mask_wins_over_the_stored_overlaps(tmp_path):
    drawn = [(name, "rectangle", [[16, 8], [48, 32]]) for name in ("crack", "moss")]
    source = write_labelme(save(tmp_path / "in/a.png", texture(0)), drawn)
    output = lithoscope.dataset(source, output=tmp_path / "out").output
    assert [mask.sum() for mask in reassembled(output).values()] == [768, 768]
    save(output / "train/masks/a.png", patch(0, 0, 10, 10).astype(np.uint8))
    assert [mask.sum() for mask in reassembled(output).values()] == [100, 0]


def test_tiles_and_near_duplicates_stay_on_one_side(tmp_path):
    pictures = {}
    for seed in range(5):
        rgb = texture(seed, 240, 320)
        copies = {
            "": rgb,
            "crop": rgb[20:, 40:],
            "mirror": rgb[:, ::-1],
            "turn": np.rot90(rgb // 2 + 30),
        }
        for name, copy in copies.items():
            pictures[f"{seed}{name}"] = (
                np.ascontiguousarray(copy),
                patch(9, 9, 30, 30, copy.shape[:2]),
            )
    source = write_masks(tmp_path / "in", pictures)
    lithoscope.dataset(source, output=tmp_path / "out", tile_size=200, val=20, test=20)
    by_wall = defaultdict(set)
    for name, found in sides(tmp_path / "out").items():
        by_wall[name.removeprefix("images/")[0]] |= found
    assert Counter(map(tuple, by_wall.values())) == {("train",): 3, ("val",): 1, ("test",): 1}


def test_real_photos_of_one_crack_are_grouped(data, tmp_path):
    twins = [{"2249", "1929"}, {"3578", "3447"}, {"3139", "3584"}]
    folder = data / "damage/crack-seg"
    others = [path.stem for path in sorted(folder.glob("test/images/*"))[:6]]
    for stem in set(others).union(*twins):
        for path in folder.glob(f"*/*/{stem}.*"):
            shutil.copy(path, tmp_path)
    shutil.copy(folder / "data.yaml", tmp_path)
    groups = defaultdict(set)
    for picture in split_pictures(read_labelled_folder(tmp_path).pictures):
        groups[picture.group].add(picture.stem)
    assert sorted(map(sorted, groups.values())) == sorted(
        map(sorted, twins + [{o} for o in others])
    )


def test_a_given_split_is_kept_but_its_leaks_are_not(tmp_path, caplog):
    photos(tmp_path / "in/train", 3)
    photos(tmp_path / "in/test", 2, first=2)
    lithoscope.dataset(tmp_path / "in", output=tmp_path / "out")
    assert sides(tmp_path / "out") == {
        "train/images/p0.png": {"train"},
        "train/images/p1.png": {"train"},
        "test/images/p2.png": {"test"},
        "test/images/p3.png": {"test"},
    }
    assert "shows the same ground: train/images/p2.png" in caplog.text


def test_the_seed_decides_the_split(tmp_path):
    pictures = read_labelled_folder(photos(tmp_path, 10)).pictures
    first, again, other = ([p.split for p in split_pictures(pictures, seed=s)] for s in (1, 1, 2))
    assert first == again != other
    assert Counter(first) == {"train": 8, "val": 2}


@pytest.mark.parametrize("format_name", ["masks", "yolo", "coco"])
def test_joined_sources_say_nothing_of_each_others_classes(tmp_path, format_name):
    sources = [photos(tmp_path / "a", 1, "Spalling"), photos(tmp_path / "b", 1, "moss", first=1)]
    (tmp_path / "b/images/p1.png").rename(tmp_path / "b/images/P0.png")
    (tmp_path / "b/masks/p1.png").rename(tmp_path / "b/masks/P0.png")
    result = lithoscope.dataset(
        sources, output=tmp_path / "out", rename="spalling=loss", format=format_name
    )
    tiles = read_labelled_folder(result.output).pictures
    assert {tile.stem: tile.classes for tile in tiles} == {"p0": ("loss",), "P0-2": ("moss",)}


def test_an_orthophoto_keeps_its_unknown_ground_and_its_scale(tmp_path):
    image = write_image(tmp_path / "wall.tif", texture(0, 400, 400))
    labels = write_polygons(tmp_path / "a.gpkg", [on_map(150, 150, 250, 250)], label=["loss"])
    lithoscope.dataset(image, labels=labels, output=tmp_path / "masks")
    (tile,) = read_labelled_folder(tmp_path / "masks").pictures
    read = tile.read_labels()
    assert (read.masks["loss"].sum(), read.ignore["loss"][0, 0]) == (10_000, True)
    assert tile.pixel_size_m == pytest.approx(0.001)
    lithoscope.dataset(image, labels=labels, output=tmp_path / "yolo", format="yolo")
    hidden = read_labelled_folder(tmp_path / "yolo").pictures[0].read_rgb()
    assert (hidden[:50] == 114).all()
    assert np.array_equal(hidden[~read.unknown], tile.read_rgb()[~read.unknown])


def test_a_second_run_leaves_nothing_of_the_first(tmp_path):
    source, output = photos(tmp_path / "in", 4), tmp_path / "out"
    lithoscope.dataset(source, output=output, format="yolo")
    assert (output / "test").is_dir()
    (output / "notes.md").write_text("mine")
    lithoscope.dataset(source, output=output, test=0)
    left = {"train", "val", "classes.txt", "dataset.json", "contact_sheet.jpg", "notes.md"}
    assert {path.name for path in output.iterdir()} == left
    assert len(read_labelled_folder(output).pictures) == 4


def test_a_failed_run_leaves_the_earlier_dataset_whole(tmp_path, capsys):
    source = write_labelme(save(tmp_path / "in/a.png", texture(0)), [("a", "point", [[5, 5]])])
    lithoscope.dataset(source, output=tmp_path / "out")
    before = contents(tmp_path / "out")
    save(source / "b.png", texture(1)).write_bytes((source / "b.png").read_bytes()[:300])
    shutil.copy(source / "a.json", source / "b.json")
    assert main(["dataset", str(source), "-o", str(tmp_path / "out")]) == 2
    assert "b.png cannot be read" in capsys.readouterr().err
    assert contents(tmp_path / "out") == before
    assert {path.name for path in tmp_path.iterdir()} == {"in", "out"}


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        ("mine/train", {}, "overlaps the source"),
        ("mine", {}, "overlaps the source"),
        ("other", {}, "did not write"),
        ("out", {"rename": "moss=plant"}, "no class 'moss'"),
        ("out", {"rename": "crack="}, "Every class was dropped"),
        ("out", {"val": 60, "test": 40}, "nothing to train on"),
    ],
)
def test_refusals_change_nothing(tmp_path, output, options, cause):
    source = photos(tmp_path / "mine/train", 1)
    photos(tmp_path / "other/test", 1)
    before = contents(tmp_path)
    with pytest.raises(LithoscopeError, match=cause):
        lithoscope.dataset(source, output=tmp_path / output, **options)
    assert contents(tmp_path) == before
