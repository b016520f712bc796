import cv2
import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from affine import Affine
from PIL import Image

import lithoscope
from lithoscope.background import overview
from lithoscope.background.finders import KINDS, by_colour, by_model
from lithoscope.background.region import Building
from lithoscope.datasets.folder import read_labelled_folder
from lithoscope.imagery.orthophoto import open_orthophoto
from lithoscope.packs.loading import shipped_pack
from lithoscope.photos.files import as_stored, turned_upright


def kept(path, finder=by_model):
    with open_orthophoto(path) as image:
        return Building(image, finder).mask(image.box)


def skyline():
    rgb = np.full((120, 200, 3), (190, 170, 150), np.uint8)
    rgb[:40, :150] = (120, 170, 235)
    return rgb, rgb[..., 0] == 190


@pytest.fixture(scope="module")
def streets(data):
    return read_labelled_folder(data / "damage/facades/test").pictures[::3]


def test_the_model_is_small():
    assert sum(one.stat().st_size for one in shipped_pack("background").glob("*.*")) < 2e6


def test_on_unseen_streets_windows_go_and_walls_and_plants_stay(streets):
    gone = {"window": [], "vegetation": [], "wall": []}
    for picture in streets:
        masks = dict(picture.read_labels().masks)
        masks["wall"] = masks.pop("facade") & ~np.any(list(masks.values()), axis=0)
        masks["window"] = masks["window"] & ~masks["vegetation"]
        removed = ~kept(picture.path)
        for key, found in gone.items():
            found.append(removed[masks[key]])
    share = {key: np.concatenate(found).mean() for key, found in gone.items()}
    assert share["window"] > 0.5
    assert share["wall"] < 0.1
    assert share["vegetation"] < 0.15


@pytest.mark.parametrize("name", ["black_painted_planks", "brick_wall_005", "plastered_wall"])
def test_a_bare_wall_is_kept_whole(data, name):
    assert kept(data / f"walls/photos/{name}.jpg").mean() > 0.995


@pytest.mark.parametrize(
    ("kind", "behind", "tint"),
    [
        ("sky", (140, 180, 235), (1, 1, 1)),
        ("sky", (240, 240, 240), (1, 0.8, 0.6)),
        ("window", (40, 45, 55), (0.7, 1, 0.6)),
    ],
)
def test_a_plant_stays_even_if_the_model_misses_it(data, tmp_path, kind, behind, tint):
    rgb = np.full((900, 900, 3), behind, np.uint8)
    plant = np.zeros(rgb.shape[:2], bool)
    tuft = np.array(Image.open(sorted((data / "walls/cutouts").glob("grass*.png"))[0]))
    tuft = cv2.resize(tuft, (60, 60), interpolation=cv2.INTER_AREA)
    plant[400:460, 400:460] = solid = tuft[..., 3] > 127
    rgb[plant] = tuft[solid][:, :3] * tint
    Image.fromarray(rgb).save(tmp_path / "parapet.bmp")
    everything = np.full(plant.shape, KINDS.index(kind) + 1, np.uint8)
    mask = kept(tmp_path / "parapet.bmp", lambda _: everything)
    assert plant.sum() > 100
    assert mask[plant].all()
    assert mask.mean() < 0.01


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_sky_is_found_however_the_camera_was_held(tmp_path, orientation):
    rgb, building = skyline()
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo = Image.fromarray(as_stored(rgb, orientation))
    photo.save(tmp_path / "a.jpg", exif=exif, quality=100, subsampling=0)
    found = turned_upright(kept(tmp_path / "a.jpg", by_colour), orientation)
    assert (found == building).mean() > 0.999


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(("east", "north"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_up_is_where_the_map_has_it(tmp_path, monkeypatch, swapped, east, north):
    monkeypatch.setattr(overview, "MOST_PIXELS", 6000)
    monkeypatch.setattr(overview, "BLOCK", 50)
    rgb, building = (one[::-north, ::east] for one in skyline())
    place = Affine(0.01 * east, 0, 5, 0, 0.01 * north, 5)
    if swapped:
        rgb, building, place = rgb.swapaxes(0, 1), building.T, place @ Affine.permutation()
    size = {"height": len(rgb), "width": rgb.shape[1], "count": 3, "dtype": "uint8"}
    with rasterio.open(tmp_path / "a.tif", "w", transform=place, **size) as file:
        file.write(rgb.transpose(2, 0, 1))
    assert (kept(tmp_path / "a.tif", by_colour) == building).mean() > 0.999


def test_segment_shows_exactly_what_it_left_out(streets, tmp_path, caplog):
    def union(survey, layer):
        return shapely.union_all(shapely.from_wkb(pyogrio.raw.read(survey, layer=layer)[2]))

    photo, survey, plain = streets[0].path, tmp_path / "s.gpkg", tmp_path / "plain.gpkg"
    result = lithoscope.segment(photo, output=survey, fast=True, clean_background=True)
    seen, left_out = union(survey, "coverage"), union(survey, "left_out")
    assert left_out.area == sum(result.left_out_px.values()) > 0.05 * 768**2
    assert seen.area + left_out.area == seen.union(left_out).area == 768**2
    assert union(survey, "damage").intersection(left_out).area == 0
    assert "Left out" in result.summary()

    assert lithoscope.segment(photo, output=plain, fast=True).seen_px == 768**2
    assert "left_out" not in pyogrio.list_layers(plain)[:, 0]
    lithoscope.segment(photo, output=plain, fast=True, clean_background=True)
    assert "An earlier run" in caplog.text
