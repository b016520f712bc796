import csv
import runpy
from pathlib import Path

import imagehash
import numpy as np
import pytest
import shapely
import synthetic_statues as carver
from PIL import Image
from scipy.spatial.transform import Rotation
from synthetic_scans import write_las

import lithoscope
from lithoscope.statues import ranking
from synthetic import RED, features, on_map, write_image, write_model, write_polygons


@pytest.fixture(scope="module")
def designs(data):
    return carver.designs(128, yaws=2)


@pytest.fixture
def photos(designs, tmp_path):
    """Three synthetic siblings of each design, the last with a third missing."""
    folder, random = tmp_path / "photos", np.random.default_rng(5)
    folder.mkdir()
    for number, design in enumerate(designs):
        for name, missing in (("a", 0), ("b", 0), ("c", 1 / 3)):
            rgb = carver.sibling(design, random, carver.Variation(missing=missing))
            Image.fromarray(rgb).save(folder / f"{number}{name}.png")
    return folder


def rows_of(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


def matrix_of(folder, **options):
    result = lithoscope.similarity(folder, output=folder.with_name("out"), **options)
    (_, *names), *rows = rows_of(result.output / "matrix.csv")
    assert [row[0] for row in rows] == names
    return {row[0]: dict(zip(names, map(float, row[1:]), strict=True)) for row in rows}


@pytest.mark.parametrize("most_in_matrix", [100, 10])
def test_siblings_rank_first_and_form_the_groups(photos, tmp_path, monkeypatch, most_in_matrix):
    monkeypatch.setattr(ranking, "MOST_IN_MATRIX", most_in_matrix)
    result = lithoscope.similarity(photos, output=tmp_path / "out")
    firsts = [row for row in rows_of(result.references) if row[1] == "1"]
    wrong = [row[0] for row in firsts if row[2][0] != row[0][0]]
    # What is left of a bust may be the same from the front and from behind.
    assert (len(firsts), [name for name in wrong if name[1] != "c"]) == (24, [])
    assert len(wrong) <= 2
    groups = dict(rows_of(result.output / "groups.csv")[1:])
    assert len({groups[f"{n}a"] for n in range(8)} - {""}) == 8
    assert all(groups[f"{n}a"] == groups[f"{n}b"] for n in range(8))
    assert (result.output / "matrix.csv").exists() == (most_in_matrix == 100)


@pytest.mark.parametrize(
    ("method", "peer"),
    [("phash", imagehash.phash), ("ahash", imagehash.average_hash), ("dhash", imagehash.dhash)],
)
def test_the_papers_index_is_that_of_imagehash(photos, method, peer):
    hashes = {path.stem: peer(Image.open(path)) for path in photos.iterdir()}
    for name, row in matrix_of(photos, method=method).items():
        expected = {other: (64 - (hashes[name] - hashes[other])) / 64 * 100 for other in row}
        assert row == pytest.approx(expected, abs=6e-4)


@pytest.mark.parametrize("method", ["fused", "phash", "phash-mean", "sift"])
def test_turned_hidden_and_blank_pictures(designs, tmp_path, method):
    folder, random = tmp_path / "photos", np.random.default_rng(0)
    folder.mkdir()
    rgb = carver.sibling(designs[0], random)
    Image.fromarray(rgb).save(folder / "upright.png")
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(rgb)).save(folder / "turned.png", exif=exif)
    for name in ("cut 1", "cut 2"):
        rgba = np.dstack([rgb, np.uint8(255) * (designs[0] > 0)])
        rgba[designs[0] == 0, :3] = random.integers(0, 255, 3)
        Image.fromarray(rgba).save(folder / f"{name}.png")
    for colour in ("blue", "white"):
        Image.new("RGB", (60, 80), colour).save(folder / f"{colour}.jpg")
    scores = matrix_of(folder, method=method)
    least = 70 if method == "sift" else 99.99
    assert min(scores["upright"]["turned"], scores["cut 1"]["cut 2"]) > least
    assert scores["blue"]["white"] == scores["blue"]["upright"] == 0


def test_mirrored_twins_are_an_option_and_a_bad_file_is_reported(photos, tmp_path):
    Image.open(photos / "4a.png").transpose(Image.FLIP_LEFT_RIGHT).save(photos / "=twin.png")
    assert matrix_of(photos)["4a"]["'=twin"] < 90
    assert matrix_of(photos, mirror=True)["4a"]["'=twin"] > 99
    (photos / "torn.png").write_bytes((photos / "4a.png").read_bytes()[:900])
    result = lithoscope.similarity(photos, output=tmp_path / "out")
    assert (result.count, list(result.failed)) == (25, ["torn"])


def test_one_outline_proposes_the_rest_and_intact_ones_are_preferred(designs, tmp_path):
    random = np.random.default_rng(1)
    rows = [[carver.carved(designs[0], random, carver.Variation()) for _ in "1234"] for _ in "12"]
    rows[1][3] = 0 * designs[0]
    rgb, boxes = carver.wall(rows, random, gap=30)
    # The second is a copy of the first but for its damage, so that it would be the best.
    first, second = (np.s_[top:bottom, left:right] for left, top, right, bottom in boxes[:2])
    rgb[second] = rgb[first]
    rgb[second][:30] = RED
    image = write_image(tmp_path / "wall.tif", rgb)
    outline = write_polygons(tmp_path / "one.gpkg", [on_map(*boxes[0])], id=["A"])
    result = lithoscope.similarity(image, units=outline, output=tmp_path / "out")
    found = [row["shape"] for row in features(result.statues, "statues")]
    assert len(found) == 7
    for shape, box in zip(found, boxes, strict=False):
        assert shape.centroid.distance(on_map(*box).centroid) < 0.012

    shapes = [on_map(*box) for box in boxes[:7]]
    units = write_polygons(tmp_path / "all.gpkg", shapes, id=list("ABCDEFG"))
    model = write_model(tmp_path / "red.onnx", ("background", "loss"), "Softmax")
    survey = lithoscope.segment(image, output=tmp_path / "s.gpkg", model=model).output
    result = lithoscope.similarity(image, units=units, survey=survey, output=tmp_path / "out")
    damaged = features(result.statues, "statues")[1]
    assert damaged["damaged_percent"] == pytest.approx(100 * 30 / 128, abs=2)
    assert damaged["reference"] == "A"
    assert damaged["similarity"] > 95
    links = features(result.statues, "links")
    assert [row["reference"] for row in links[2:]].count("B") == 0
    assert shapely.equals(links[1]["shape"], shapely.LineString(shapely.centroid(shapes[1::-1])))


def test_match_recovers_a_known_turn_and_shows_what_is_missing(data, tmp_path):
    random = np.random.default_rng(2)
    rgb = carver.sibling(carver.designs(384, meshes=("demosthenes-low-res",))[0], random)
    Image.fromarray(rgb).save(tmp_path / "b.png")
    whole = Image.fromarray(rgb).rotate(10, Image.BICUBIC, fillcolor=(150, 135, 115))
    whole.save(tmp_path / "whole.png")
    whole.paste((150, 135, 115), (0, 0, 384, 150))
    whole.save(tmp_path / "a.png")

    def match(name):
        return lithoscope.match(tmp_path / name, tmp_path / "b.png", output=tmp_path / "out")

    assert match("whole.png").missing_percent < 3
    result = match("a.png")
    assert 20 < result.missing_percent < 55
    table = np.array([row[:4] for row in rows_of(result.table) if row[5] == "True"], float) - 192
    turned = (table[:, 2] + 1j * table[:, 3]) * np.exp(-1j * np.radians(10))
    assert np.median(np.abs(table[:, 0] + 1j * table[:, 1] - turned)) < 1
    Image.new("RGB", (90, 90), "#eeeae4").save(tmp_path / "marble.png")
    assert not match("marble.png").matched
    assert not (tmp_path / "out/overlay.png").exists()


def test_the_example_confirms_a_pair_in_3d(photos, data, tmp_path, capsys):
    points = carver.surface_points("goathead", 20_000).astype(float)
    scan = write_las(tmp_path / "scan.las", Rotation.from_rotvec([0.5, 0, 1]).apply(points))
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/confirm_statues_in_3d.py"))
    mesh = data / "clouds/statues/goathead.obj"
    example["confirm"](photos / "0a.png", photos / "0a.png", scan, mesh, tmp_path)
    assert "c2m: 20,000 points measured" in capsys.readouterr().out
    (figures,) = features(tmp_path / "deviation.gpkg", "statistics")
    assert figures["rmse"] < 0.005  # The head is 15 units long.


def test_marble_with_next_to_no_keypoints_matches_nothing_and_the_batch_finishes(photos):
    for path in photos.glob("[2-7]*"):
        path.unlink()
    for specks in range(4):
        grey = np.tile(np.linspace(200, 240, 128).astype(np.uint8), (128, 1))
        for at in range(specks):
            grey[40 + 20 * at : 46 + 20 * at, 60:66] = 90
        Image.fromarray(grey).save(photos / f"marble {specks}.png")
    scores = matrix_of(photos, method="sift")
    assert len(scores) == 10
    marbles = [name for name in scores if "marble" in name]
    assert {scores[one][other] for one in marbles for other in scores if other != one} == {0}
    pair = photos / "marble 3.png", photos / "marble 2.png"
    assert not lithoscope.match(*pair, output=photos.with_name("pair")).matched
