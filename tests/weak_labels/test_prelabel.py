import cv2
import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

import lithoscope
from lithoscope.clustering import superpixels
from lithoscope.clustering.naming import read_names
from lithoscope.clustering.palette import fit_palette, to_lab
from lithoscope.inference.tiling import picture_masks
from lithoscope.survey.geopackage import open_geopackage

STONE, DAMP, ALGAE, SKY = (205, 195, 175), (85, 75, 65), (110, 145, 70), (120, 170, 235)
PLACE = Affine(0.002, 0, 500_000, 0, -0.002, 5_000_000)


def wall(height=400, width=600):
    """A damp disc of radius 70 and a green band 60 high."""
    rgb = np.full((height, width, 3), STONE, np.uint8)
    cv2.circle(rgb, (200, 200), 70, DAMP, cv2.FILLED)
    rgb[-60:] = ALGAE
    return (rgb + np.random.default_rng(0).normal(0, 5, rgb.shape)).clip(0, 255).astype(np.uint8)


def save(path, rgb, **more):
    height, width, count = rgb.shape
    size = {"height": height, "width": width, "count": count, "dtype": "uint8"}
    with rasterio.open(path, "w", crs="EPSG:32633", transform=PLACE, **size, **more) as file:
        file.write(rgb.transpose(2, 0, 1))
    return path


def shapes(survey, layer="damage", field="class"):
    _, _, geometries, (keys,) = pyogrio.raw.read(survey, layer=layer, columns=[field])
    return {key: shapely.union_all(shapely.from_wkb(geometries[keys == key])) for key in set(keys)}


def test_clusters_go_from_dark_to_light_and_have_the_drawn_shapes(tmp_path):
    image = save(tmp_path / "wall.tif", wall())
    result = lithoscope.prelabel(image, output=tmp_path / "s.gpkg", clusters=3)
    found = shapes(result.output)
    disc = shapely.Point(500_000.401, 4_999_999.599).buffer(0.14)
    assert found["cluster_1"].symmetric_difference(disc).area < 0.04 * disc.area
    assert result.classes["cluster_2"].area_m2 == pytest.approx(1.2 * 0.12, rel=0.02)
    for cluster, colour in zip(result.clusters, (DAMP, ALGAE, STONE), strict=True):
        assert list(bytes.fromhex(cluster.colour[1:])) == pytest.approx(colour, abs=3)


def test_tiles_divide_a_real_wall_exactly_and_leave_no_seams(data, monkeypatch):
    rgb = cv2.imread(str(data / "walls/photos/rough_plaster_broken.jpg"), cv2.IMREAD_COLOR_RGB)
    rgb = rgb[:701, :650]
    palette = fit_palette(to_lab(rgb[::9, ::9]).reshape(-1, 3), 4)

    def masks():
        return picture_masks(superpixels.ClusterSegmenter(palette, "abcd", 16, 8), rgb)

    whole = masks()
    monkeypatch.setattr(superpixels, "TILE_SIDE", 256)
    tiled = masks()
    assert (tiled.sum(axis=0) == 1).all()
    assert (tiled.argmax(axis=0) == whole.argmax(axis=0)).mean() > 0.99


def test_names_replace_the_clusters_and_keep_a_persons_work(tmp_path):
    image, survey = save(tmp_path / "wall.tif", wall()), tmp_path / "s.gpkg"
    first = lithoscope.prelabel(image, output=survey, clusters=3)
    with open_geopackage(survey, write=True) as package:
        package.execute("UPDATE damage SET class = 'biological' WHERE class = 'cluster_2'")
    named = lithoscope.prelabel(image, output=survey, clusters=3, names="1 = Moisture")
    assert set(shapes(survey)) == set(named.classes) == {"moisture", "biological"}
    assert named.classes["moisture"].area_px == first.classes["cluster_1"].area_px
    assert [one.key for one in named.clusters] == ["moisture", None, None]


def test_two_clusters_of_one_name_merge(tmp_path):
    rgb = wall()
    rgb[270:340, 180:220] = ALGAE
    image = save(tmp_path / "wall.tif", rgb)
    result = lithoscope.prelabel(image, output=tmp_path / "s.gpkg", clusters=3, names="1=x;2=x")
    assert result.count == 1


def test_the_sky_is_neither_clustered_nor_seen(tmp_path):
    rgb = wall()
    rgb[:100] = SKY
    rgb[280:320, 400:500] = SKY  # Blue paint on the wall.
    image = save(tmp_path / "wall.tif", rgb)
    result = lithoscope.prelabel(image, output=tmp_path / "s.gpkg", clusters=4)
    assert result.left_out_px == {"sky": 100 * 600}
    assert result.seen_px == 300 * 600
    assert shapes(result.output, "left_out", "kind")["sky"].bounds[1] == pytest.approx(4_999_999.8)
    again = lithoscope.prelabel(image, output=result.output, building_mask="none")
    assert again.seen_px == 400 * 600
    assert shapes(result.output, "left_out", "kind") == {}


@pytest.mark.parametrize("colour", [SKY, (255, 255, 255), (0, 0, 0)])
def test_a_plain_painted_wall_is_one_cluster_and_no_sky(tmp_path, colour):
    image = save(tmp_path / "wall.tif", np.full((90, 70, 3), colour, np.uint8))
    result = lithoscope.prelabel(image, output=tmp_path / "s.gpkg")
    assert {key: one.area_px for key, one in result.classes.items()} == {"cluster_1": 6300}


def test_nodata_and_ground_outside_the_area_get_no_cluster(tmp_path):
    rgb = wall()
    rgb[:50, :300] = 0
    image, area = save(tmp_path / "wall.tif", rgb, nodata=0), tmp_path / "area.gpkg"
    box = shapely.to_wkb([shapely.box(500_000, 4_999_999.4, 500_001.2, 5_000_000)])
    pyogrio.raw.write(area, box, [], [], geometry_type="Polygon", crs="EPSG:32633")
    result = lithoscope.prelabel(image, output=tmp_path / "s.gpkg", clusters=2, aoi=area)
    assert result.seen_px == 300 * 600 - 50 * 300
    assert list(bytes.fromhex(result.clusters[0].colour[1:])) == pytest.approx(DAMP, abs=3)


def test_a_folder_shares_its_numbers_and_survives_a_bad_file(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    save(folder / "all.tif", wall())
    save(folder / "no_damp.tif", wall()[:, 300:])
    (folder / "broken.jpg").write_text("not a picture")
    result = lithoscope.prelabel(folder, output=tmp_path / "out", clusters=3)
    assert set(shapes(tmp_path / "out/no_damp.gpkg")) == {"cluster_2", "cluster_3"}
    assert list(result.failed) == ["broken.jpg"]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("all_nodata.tif", {}, "no pixel to cluster"),
        ("missing.tif", {}, "does not exist"),
        ("no_georef.jpg", {"names": "moisture"}, "does not name a cluster"),
        ("no_georef.jpg", {"names": "6=moisture"}, "no cluster 6"),
        ("no_georef.jpg", {"names": "1=a,1=b"}, "two names"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(data, tmp_path, name, options, cause):
    with pytest.raises(lithoscope.LithoscopeError, match=cause):
        lithoscope.prelabel(data / "orthos" / name, output=tmp_path / "s.gpkg", **options)
    assert not list(tmp_path.iterdir())


@given(
    st.sampled_from(["1", " 01", "Cluster 1", "cluster_1"]),
    st.sampled_from(["=", " = ", ": "]),
    st.sampled_from([",", " ; ", "\n", ",,"]),
)
def test_names_as_people_type_them(number, equals, separator):
    text = f"{number}{equals}MOISTURE{separator}4{equals}Salt crust {separator}"
    assert read_names(text) == {1: "moisture", 4: "Salt crust"}
