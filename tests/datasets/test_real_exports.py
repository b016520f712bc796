"""Files as labelling tools wrote them, against the facts in their READMEs."""

import json
import math
from collections import Counter

import numpy as np
import pytest
import shapely
from PIL import Image
from pytest import approx

from lithoscope import LithoscopeError
from lithoscope.datasets.folder import parse_label_file, read_labelled_folder


def pictures_of(path):
    return {picture.stem: picture for picture in read_labelled_folder(path).pictures}


def shapes_in(file):
    """As drawn, before they are clipped to their picture."""
    ((_, drawings),) = parse_label_file(file)
    return drawings


def vertices(shape):
    return shapely.get_num_coordinates(shape.geometry) - (shape.kind != "line")


def of_kind(shapes, kind):
    return [shape for shape in shapes if shape.kind == kind]


def radius(shape):
    left, _, right, _ = shape.geometry.bounds
    return (right - left) / 2


def test_cvat(data):
    labelled = read_labelled_folder(data / "labels/cvat")
    assert labelled.format == "CVAT"
    shapes = {picture.stem: picture.read_shapes() for picture in labelled.pictures}
    (crack,) = shapes["crack"]
    assert (crack.kind, vertices(crack)) == ("line", 25)
    assert crack.geometry.length == approx(1168.41, abs=0.01)
    assert Counter(shape.kind for shape in shapes["shapes"]) == {"box": 1, "area": 3, "line": 1}
    (line,) = of_kind(shapes["shapes"], "line")
    assert (vertices(line), line.geometry.length) == (11, approx(487.75, abs=0.01))
    areas = of_kind(shapes["shapes"], "area")
    fills = [shape.geometry.area / shape.geometry.envelope.area for shape in areas]
    assert fills.count(approx(math.pi / 4, abs=0.001)) == 2
    assert [shape.kind for shape in shapes["birds"]] == ["area"] * 2
    assert [shape.kind for shape in shapes["strawberry"]] == ["box"] * 17


def test_a_line_is_drawn_at_its_width(data):
    labelled = read_labelled_folder(data / "labels/cvat", line_width=5)
    (picture,) = [picture for picture in labelled.pictures if picture.stem == "crack"]
    assert picture.read_labels().masks["crack"].sum() == approx(5 * 1168.41, rel=0.02)


def test_coco_export(data):
    labelled = read_labelled_folder(data / "labels/cvat/coco_export.json")
    counts = {picture.stem: len(picture.read_shapes()) for picture in labelled.pictures}
    assert (labelled.format, len(counts), len(labelled.classes)) == ("COCO", 4, 8)
    assert (sum(counts.values()), counts["crack"]) == (23, 0)


def test_coco_run_lengths_are_the_ellipses_that_cvat_drew(data):
    coco, cvat = (
        pictures_of(data / "labels/cvat" / name)["shapes"].read_labels().masks["ellipse"]
        for name in ("coco_export.json", "annotations.xml")
    )
    assert (coco & cvat).sum() / (coco | cvat).sum() > 0.97


def test_labelme(data):
    (crack,) = shapes_in(data / "labels/labelme/crack.json")[0].shapes
    assert (crack.kind, vertices(crack)) == ("line", 25)
    assert crack.geometry.length == approx(1183.87, abs=0.01)
    shapes = pictures_of(data / "labels/labelme")["shapes"].read_shapes()
    assert Counter(shape.kind for shape in shapes) == {"box": 1, "area": 3, "line": 1}
    (line,) = of_kind(shapes, "line")
    assert (vertices(line), line.geometry.length) == (12, approx(489.47, abs=0.01))
    *polygons, circle = sorted(of_kind(shapes, "area"), key=vertices)
    assert [vertices(polygon) for polygon in polygons] == [3, 13]
    assert radius(circle) == approx(81.26, abs=0.01)


def test_pascal_voc(data):
    pictures = pictures_of(data / "labels/voc")
    assert [s.geometry.bounds for s in pictures["crack"].read_shapes()] == [(561, 7, 1075, 720)]
    boxes = pictures["shapes"].read_shapes()
    assert [shape.kind for shape in boxes] == ["box"] * 5
    assert [s.geometry.bounds for s in boxes if s.class_name == "rectangle"] == [(42, 43, 233, 189)]


def test_yolo(data):
    labelled = read_labelled_folder(data / "labels/yolo")
    assert (len(labelled.classes), labelled.classes[1], labelled.notes) == (8, "crack", ())
    (crack,), boxes = (picture.read_shapes() for picture in labelled.pictures)
    assert crack.class_name == "crack"
    assert crack.geometry.bounds == approx((557, 7, 1077, 705), abs=0.01)
    by_number = {labelled.classes.index(box.class_name): box for box in boxes}
    assert (len(boxes), sorted(by_number)) == (5, [2, 3, 4, 5, 6])
    assert by_number[2].geometry.bounds == approx((44, 44, 234, 188), abs=0.01)


def test_labelme_primitives(data):
    picture = pictures_of(data / "labels/labelme_examples")["primitives"]
    shapes = picture.read_shapes()
    assert picture.size == (450, 560)
    assert Counter(shape.kind for shape in shapes) == {"box": 2, "area": 3, "line": 3}
    assert approx(50.80, abs=0.01) in [radius(shape) for shape in of_kind(shapes, "area")]
    point, line, strip = sorted(of_kind(shapes, "line"), key=vertices)
    assert (point.geometry.geom_type, vertices(line)) == ("Point", 2)
    assert strip.geometry.length == approx(242.47, abs=0.01)
    (mask,) = [shape for shape in shapes if shape.geometry.area == 7275]
    assert shapely.box(417, 305, 517, 405).covers(mask.geometry)


def test_labelme_with_only_an_embedded_picture(data):
    picture = pictures_of(data / "labels/labelme_examples")["apc2016_obj3"]
    assert picture.read_rgb().shape == (907, 1210, 3)
    drawn = shapes_in(picture.path)[0].shapes
    assert [vertices(shape) for shape in drawn] == [4, 10, 9, 28]


def test_labelme_groups_ignored_ground_and_a_missing_picture(data, tmp_path):
    file = data / "labels/labelme_examples/2011_000006.json"
    assert "2011_000006.jpg" in read_labelled_folder(file.parent).notes[0]
    with pytest.raises(LithoscopeError, match=r"not their pictures \(2011_000006.jpg"):
        read_labelled_folder(file)
    (tmp_path / file.name).write_bytes(file.read_bytes())
    Image.new("RGB", (500, 375)).save(tmp_path / "2011_000006.jpg")
    (picture,) = read_labelled_folder(tmp_path).pictures
    (drawing,) = shapes_in(file)
    assert (drawing.canvas, len(drawing.shapes)) == ((375, 500), 10 - 4 + 1)
    (sofa,) = [shape for shape in drawing.shapes if shape.class_name == "sofa"]
    parts = [s["points"] for s in json.loads(file.read_text())["shapes"] if s["label"] == "sofa"]
    assert len(parts) == 4
    assert sofa.geometry.area == approx(sum(shapely.Polygon(p).area for p in parts), rel=0.001)
    assert "__ignore__" not in picture.classes
    assert picture.read_labels().ignore["sofa"].any()


@pytest.mark.parametrize(
    ("name", "format_name", "sizes", "classes"),
    [
        ("crack-seg", "YOLO", [1238, 200, 111], 1),
        ("dais-masonry", "masks", [156, 22, 62], 1),
        ("concrete-spalling", "masks", [24, 0, 12], 4),
        ("tunnel", "Labelme", [12, 0, 6], 6),
        ("graffiti", "YOLO", [230, 55, 55], 1),
        ("weeds", "YOLO", [189, 40, 40], 2),
        ("facades", "COCO", [102, 21, 22], 10),
    ],
)
def test_public_sets_keep_their_split(data, name, format_name, sizes, classes):
    labelled = read_labelled_folder(data / "damage" / name)
    assert [len(labelled.in_split(split)) for split in ("train", "val", "test")] == sizes
    assert (labelled.format, len(labelled.classes)) == (format_name, classes)


def test_colour_masks_are_read_colour_by_colour(data):
    folder = data / "damage/concrete-spalling/test"
    picture = read_labelled_folder(folder).pictures[0]
    colours = np.asarray(Image.open(folder / "masks" / f"{picture.stem}.png").convert("RGB"))
    masks = picture.read_labels().masks
    assert np.array_equal(masks["colour_808080"], (colours == 128).all(axis=2))
    assert np.array_equal(sum(masks.values()), colours.any(axis=2))
