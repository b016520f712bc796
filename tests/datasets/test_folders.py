"""Labelled folders as people save them."""

import json
import math

import numpy as np
import pytest
from PIL import Image, ImageOps
from pytest import approx

from labelled_files import patch, save, texture, write_labelme, write_masks
from lithoscope import LithoscopeError
from lithoscope.datasets.folder import read_labelled_folder
from synthetic import write_image

PATCH = patch(16, 8, 48, 32)


def masks_of(folder):
    (picture,) = read_labelled_folder(folder).pictures
    return picture.read_labels().masks


def yolo(folder, text, names="crack\nloss\n", names_file="classes.txt"):
    save(folder / "images/a.png", texture(0))
    (folder / "labels").mkdir(exist_ok=True)
    (folder / "labels/a.txt").write_bytes(text.encode())
    (folder / names_file).write_bytes(names.encode())
    return folder


def dark_box(image):
    return list(Image.fromarray(np.asarray(image)[..., 0] < 100).getbbox())


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("labels", ["labelme", "yolo", "upright mask", "stored mask"])
def test_the_mask_lies_on_the_patch_under_every_exif_orientation(tmp_path, orientation, labels):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = np.where(PATCH[..., None], 20, 200).astype(np.uint8).repeat(3, axis=2)
    photo = save(tmp_path / "images/a.jpg", stored, exif=exif, quality=95)
    upright = ImageOps.exif_transpose(Image.open(photo))
    left, top, right, bottom = dark_box(upright)
    if labels == "labelme":
        write_labelme(photo, [("loss", "rectangle", [[left, top], [right, bottom]])])
    elif labels == "yolo":
        box = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        fractions = np.divide(box, upright.size * 2)
        photo.with_suffix(".txt").write_text("0 " + " ".join(map(str, fractions)))
        (tmp_path / "classes.txt").write_text("loss")
    else:
        shown = np.asarray(upright) if labels == "upright mask" else stored
        save(tmp_path / "masks/a.png", (shown[..., 0] < 100).astype(np.uint8) * 255)
    (picture,) = read_labelled_folder(tmp_path).pictures
    (mask,) = picture.read_labels().masks.values()
    assert np.array_equal(picture.read_rgb(), upright)
    assert np.array_equal(mask, picture.read_rgb()[..., 0] < 100)


@pytest.mark.parametrize("orientation", range(5, 9))
def test_labels_that_record_the_stored_size_are_turned_with_the_photo(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo = save(tmp_path / "a.jpg", np.where(PATCH, 20, 200).astype(np.uint8), exif=exif)
    write_labelme(photo, [("loss", "rectangle", [[16, 8], [48, 32]])], size=PATCH.shape)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(photo)))
    assert np.array_equal(masks_of(tmp_path)["loss"], upright < 100)


def test_labelme_linestrip_circle_and_rectangle(tmp_path):
    shapes = [
        ("crack", "linestrip", [[10.5, 10.5], [10.5, 60.5], [60.5, 60.5]]),
        ("disc", "circle", [[90, 30], [90, 50]]),
        ("box", "rectangle", [[48, 32], [16, 8]]),
    ]
    masks = masks_of(write_labelme(save(tmp_path / "a.png", texture(0)), shapes))
    assert masks["crack"].sum() == approx(3 * 100, abs=10)
    assert not masks["crack"][20:55, 15:55].any()
    assert masks["disc"].sum() == approx(math.pi * 20**2, rel=0.01)
    assert np.array_equal(masks["box"], PATCH)


def test_one_name_typed_in_several_ways_is_one_class(tmp_path):
    names = ["érosion  forte", "e\u0301rosion\nforte", " Érosion forte"]
    shapes = [(name, "rectangle", [[10 * n, 0], [10 * n + 5, "4"]]) for n, name in enumerate(names)]
    masks = masks_of(write_labelme(save(tmp_path / "a.png", texture(0)), shapes))
    assert {name.lower(): mask.sum() for name, mask in masks.items()} == {"érosion forte": 60}


def test_an_outline_that_crosses_itself_keeps_both_halves(tmp_path):
    bow_tie = [("loss", "polygon", [[0, 0], [80, 80], [80, 0], [0, 80]])]
    masks = masks_of(write_labelme(save(tmp_path / "a.png", texture(0)), bow_tie))
    assert masks["loss"].sum() == approx(3200, rel=0.03)


def test_yolo_labels_past_the_edge_are_clipped(tmp_path):
    folder = yolo(tmp_path, "0 0.895 0.5 0.29 0.5\n1 -0.04 -0.04 0.25 -0.04 0.25 0.5 -0.04 0.5")
    masks = masks_of(folder)
    assert np.array_equal(masks["crack"], patch(96, 24, 128, 72))
    assert np.array_equal(masks["loss"], patch(0, 0, 32, 48))
    (picture,) = read_labelled_folder(folder).pictures
    assert picture.read_shapes()[0].geometry.bounds == approx((96, 24, 128, 72))


BOX = "1 0.25 0.25 0.25 0.25"


@pytest.mark.parametrize(
    ("text", "names", "names_file"),
    [
        (f"\ufeff{BOX}\r\n\r\n", "\ufeffcrack\r\nloss\r\n\r\n", "classes.txt"),
        (BOX.replace(" ", "\t"), " crack \n loss ", "Classes.TXT"),
        (BOX.replace("1 ", "1.0 ") + " 0.87", "crack\nloss", "obj.names"),
        (BOX.replace(".", ","), "crack\n\nloss", "classes.txt"),
        (BOX.replace(" ", ","), "0 crack\n1 loss", "classes.txt"),
        (BOX.replace(" ", "; "), "1: loss\n0: crack", "classes.txt"),
        (f"# drawn on Monday\n{BOX}", "# our classes\ncrack\nloss", "classes.txt"),
        (BOX, "crack, loss", "classes.txt"),
        (BOX, '"crack"\n"loss"', "classes.txt"),
        (BOX, "names: [crack, loss]", "data.yaml"),
        (BOX, "nc: 2\nNames:\n  1: loss\n  0: crack", "walls.yml"),
    ],
)
def test_yolo_as_it_is_typed(tmp_path, text, names, names_file):
    masks = masks_of(yolo(tmp_path, text, names, names_file))
    assert list(masks) in (["crack", "loss"], ["loss", "crack"])
    assert np.array_equal(masks["loss"], patch(16, 12, 48, 36))
    assert not masks["crack"].any()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{BOX}\n2 0.5 0.5 0.1 0.1", "line 2: class 2 has no name"),
        ("0 40 30 20 10", "fractions"),
        ("0 0.5 0.5", "four numbers"),
        ("0 0.5 nan 0.1 0.1", "not pairs of numbers"),
    ],
)
def test_faulty_yolo_is_refused(tmp_path, text, cause):
    with pytest.raises(LithoscopeError, match=rf"a\.txt.*{cause}"):
        read_labelled_folder(yolo(tmp_path, text))


def test_yolo_names_that_disagree_with_their_count_are_refused(tmp_path):
    with pytest.raises(LithoscopeError, match="nc is 3"):
        read_labelled_folder(yolo(tmp_path, BOX, "nc: 3\nnames: [crack, loss]", "data.yaml"))


@pytest.mark.parametrize(
    ("value", "classes", "name"),
    [
        (255, None, "damage"),
        (1, None, "damage"),
        (255, ["crack"], "crack"),
        (2, ["crack", "loss"], "loss"),
        (2, ["background", "crack", "loss"], "loss"),
        (2, ["1 crack", "2 loss"], "loss"),
        (2, ["0,background", "2,loss", "1,crack"], "loss"),
        (100, ["50 = crack", "100 = loss"], "loss"),
        (2, ["crack;loss"], "loss"),
        (2, ["Classes:", "crack", "loss"], "loss"),
        (2, ["id\tname", "1\tcrack", "2\tloss"], "loss"),
        ((255, 0, 0), ["crack #00ff00", "loss 255,0,0"], "loss"),
    ],
)
def test_masks_and_their_class_names(tmp_path, value, classes, name):
    mask = np.multiply.outer(PATCH, value)
    masks = masks_of(write_masks(tmp_path, {"a": (texture(0), mask)}, classes))
    assert np.array_equal(masks[name], PATCH)
    assert sum(mask.sum() for mask in masks.values()) == PATCH.sum()


@pytest.mark.parametrize(
    ("mask", "classes", "cause"),
    [
        (PATCH * 3, ["crack", "loss"], "has the value 3"),
        (PATCH * 255, ["crack", "loss"], "black and white"),
        (PATCH * 1 + patch(0, 40, 9, 50) * 2, ["crack"], "has the value 2"),
        (np.multiply.outer(PATCH, (9, 0, 0)), ["crack", "loss"], "which colour is which"),
        (PATCH * 2, ["North wall", "", "crack", "loss"], "may be a title"),
        (PATCH * 2, ["0 crack", "1 moss", "2 loss"], "0 is the background"),
        (PATCH[:50], ["crack"], "128 x 50 px"),
    ],
)
def test_ambiguous_masks_are_refused(tmp_path, mask, classes, cause):
    with pytest.raises(LithoscopeError, match=cause):
        masks_of(write_masks(tmp_path, {"a": (texture(0), mask)}, classes))


def test_255_among_class_numbers_is_unknown(tmp_path):
    unknown = patch(60, 60, 90, 90)
    write_masks(tmp_path, {"a": (texture(0), PATCH + 255 * unknown)}, ["crack"])
    labels = read_labelled_folder(tmp_path).pictures[0].read_labels()
    assert np.array_equal(labels.masks["crack"], PATCH)
    assert np.array_equal(labels.ignore["crack"], unknown)


def test_twelve_bits_stored_in_sixteen_give_the_same_colours(tmp_path):
    write_labelme(tmp_path / "a.tif", [("loss", "rectangle", [[16, 8], [48, 32]])])
    write_image(tmp_path / "a.tif", texture(0).astype(np.uint16) * 16, photometric="rgb")
    assert np.array_equal(read_labelled_folder(tmp_path).pictures[0].read_rgb(), texture(0))


def test_packed_coco_run_lengths(tmp_path):
    save(tmp_path / "a.png", texture(0))
    # What pycocotools encodes PATCH as.
    mask = {
        "size": [96.0, "128"],
        "counts": "X`1h0X20000000000000000000000000000000000000000000000000000000000000h_7",
    }
    document = {
        "images": [{"id": 1.0, "file_name": "C:\\photos\\A.PNG"}],
        "categories": [{"id": 7, "name": "loss"}],
        "annotations": [{"image_id": 1, "category_id": 7, "segmentation": mask}],
    }
    (tmp_path / "labels.json").write_text(json.dumps(document))
    assert np.array_equal(masks_of(tmp_path)["loss"], PATCH)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{"shapes": [', "not valid JSON"),
        ("a.json", '{"shapes": [{"points": []}]}', "'label' is missing"),
        ("a.json", '{"shapes": [{"label": " ", "points": [[1, 1]]}]}', "class has no name"),
        ("a.xml", "<annotation><object>", "not valid XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "not valid XML"),
        ("a.xml", "<annotations><track/></annotations>", "video tracks"),
        ("notes.md", "", "has no labels"),
    ],
)
def test_faulty_label_files_are_named(tmp_path, name, text, cause):
    save(tmp_path / "a.png", texture(0))
    (tmp_path / name).write_text(text)
    with pytest.raises(LithoscopeError, match=cause):
        read_labelled_folder(tmp_path)


def test_labels_of_a_picture_that_was_cropped_since_are_refused(tmp_path):
    shapes = [("loss", "rectangle", [[16, 8], [48, 32]])]
    write_labelme(save(tmp_path / "a.png", texture(0)), shapes, size=(96, 200))
    with pytest.raises(LithoscopeError, match="drawn on a picture of 200 x 96"):
        masks_of(tmp_path)
