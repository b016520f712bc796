import json

import laspy
import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from synthetic_scans import bowl, masonry, wall, write_las

from lithoscope import LithoscopeError, deviation
from lithoscope.cli import main

FAR = np.array([500_000, 5_500_000, 100])
HOLLOW_M3 = np.pi * 0.15**2 * 0.02 / 2


def hollowed(u, v):
    return masonry(u, v) + bowl(u, v, (0.5, 0.6), 0.15, 0.02)


def write_ply(path, points, kind="double"):
    listed = "".join(f"property {kind} {axis}\n" for axis in "xyz")
    start = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n{listed}"
    body = points.astype("<f8" if kind == "double" else "<f4").tobytes()
    path.write_bytes(f"{start}end_header\n".encode() + body)
    return path


@pytest.fixture
def check(tmp_path):
    def run(later, earlier=None, write=write_las, suffix=".las", **options):
        clouds = {"later": later, "earlier": earlier}
        paths = [write(tmp_path / f"{n}{suffix}", p) for n, p in clouds.items() if p is not None]
        options.setdefault("points", tmp_path / "points.las")
        return deviation(*paths, output=tmp_path / "d.gpkg", **options)

    return run


def polygons(result):
    meta, _, shapes, columns = pyogrio.raw.read(result.output, layer="deviation")
    return shapely.from_wkb(shapes), dict(zip(meta["fields"], columns, strict=True))


@pytest.mark.parametrize("method", ["m3c2", "c2c"])
@pytest.mark.parametrize("bearing", [0, 115, 180])
def test_a_hollow_is_loss_with_its_volume_whichever_way_the_wall_faces(check, method, bearing):
    turn = Rotation.from_euler("z", bearing, degrees=True).apply
    later, earlier = turn(wall(120_000, 1, hollowed)) + FAR, turn(wall(120_000, 2)) + FAR
    result = check(later, earlier, method=method, viewpoint=tuple(turn([0.7, -5, 1]) + FAR))
    # The nearest point is nearer than the surface, by the noise.
    assert result.volume_lost_m3 == pytest.approx(HOLLOW_M3, rel=0.08 if method == "c2c" else 0.03)
    assert (result.volume_gained_m3, result.drawing) == (0, "elevation")
    (shape,), fields = polygons(result)
    assert shape.centroid.coords[0] == pytest.approx((0.5, 100.6), abs=0.01)
    assert fields["max_depth_mm"][0] == pytest.approx(20, abs=2)


@pytest.mark.parametrize("method", ["m3c2", "c2c"])
@pytest.mark.parametrize("noise", [0.0005, 0.003])
def test_an_unchanged_wall_gives_no_polygons(check, method, noise):
    scans = (wall(120_000, seed, noise=noise) for seed in (1, 2))
    assert check(*scans, method=method, threshold=0).patches == 0


@pytest.mark.parametrize(("write", "suffix"), [(write_las, ".laz"), (write_ply, ".ply")])
def test_a_ramp_survives_far_from_the_origin_point_by_point(check, tmp_path, write, suffix):
    later = wall(30_000, 1, lambda u, v: 0.01 * u / 1.5, noise=0)
    earlier = wall(30_000, 2, lambda u, v: 0, noise=0)
    result = check(later + FAR, earlier + FAR, write, suffix, raster=tmp_path / "d.tif")
    cloud = laspy.read(result.points)
    assert np.abs(cloud.xyz - later - FAR).max() < 1e-4
    assert np.abs(cloud.distance + later[:, 1]).max() < 2e-4
    assert "south" in result.outside
    with rasterio.open(result.raster) as raster:
        assert next(raster.sample([(0.3, 100.5)]))[0] == pytest.approx(0.002, abs=1e-4)


@pytest.mark.parametrize("kind", ["float", "double"])
def test_a_ply_rounded_to_singles_is_refused(check, kind):
    def write(path, points):
        return write_ply(path, points.astype(np.float32), kind)

    with pytest.raises(LithoscopeError, match=r"lost precision.*32-bit"):
        check(wall(999, 1) + FAR, wall(999, 2) + FAR, write, ".ply")


def test_a_fitted_frame_is_never_replaced(check, tmp_path):
    (tmp_path / "d_frame.json").write_text("{}")
    with pytest.raises(LithoscopeError, match="would be replaced"):
        check(wall(999, 1))


@pytest.mark.parametrize("viewpoint", [None, "-4,1,0.5"])
def test_a_column_is_unrolled_and_every_recess_is_loss(check, viewpoint):
    def column(seed, recess):
        u, _, v = wall(120_000, seed, size=(2 * np.pi, 1)).T
        cut = (np.abs(u % (np.pi / 2) - 0.8) < 0.25) & (np.abs(v - 0.5) < 0.15)
        radius = 0.3 - recess * cut + np.random.default_rng(seed).normal(0, 0.0005, len(u))
        return np.column_stack([radius * np.cos(u), radius * np.sin(u), v])

    result = check(column(1, 0.005), column(2, 0), viewpoint=viewpoint)
    assert result.drawing == "unrolled"
    assert list(polygons(result)[1]["change"]) == ["loss"] * 4
    assert result.volume_lost_m3 == pytest.approx(4 * 0.15 * 0.3 * 0.005, rel=0.05)
    assert check(column(1, 0.005)).volume_lost_m3 == pytest.approx(result.volume_lost_m3, rel=0.1)


@pytest.mark.parametrize("method", ["m3c2", "c2c"])
def test_no_counterpart_is_not_seen(check, method):
    later, earlier = wall(40_000, 1), wall(40_000, 2)
    result = check(later, earlier[earlier[:, 0] < 0.7], method=method)
    distance = laspy.read(result.points).distance
    assert np.isnan(distance[later[:, 0] > 0.76]).all()
    assert np.isfinite(distance[later[:, 0] < 0.69]).all()
    assert result.patches == 0


def test_a_hollow_far_deeper_than_the_radii_is_measured(check):
    def deep(u, v):
        return -0.15 * ((np.abs(u - 0.7) < 0.2) & (np.abs(v - 0.5) < 0.2))

    result = check(wall(100_000, 1, deep), wall(100_000, 2, lambda u, v: 0))
    assert result.volume_lost_m3 == pytest.approx(0.16 * 0.15, rel=0.05)


def test_cloud_to_cloud_is_the_nearest_neighbour(check):
    later, earlier = wall(20_000, 1, hollowed), wall(20_000, 2)
    distance = laspy.read(check(later, earlier, write_ply, ".ply", method="c2c").points).distance
    assert np.abs(distance) == pytest.approx(KDTree(earlier).query(later)[0], abs=1e-7)


def test_m3c2_agrees_with_py4dgeo(check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # It writes a log into the working folder.
    import py4dgeo

    later, earlier = wall(60_000, 1, hollowed), wall(60_000, 2)
    cores = write_ply(tmp_path / "cores.ply", earlier[:3000])
    radii = {"normal_radius": 0.04, "cylinder_radius": 0.02, "max_distance": 0.1}
    result = check(later, earlier, write_ply, ".ply", core_points=cores, **radii)
    theirs, details = py4dgeo.M3C2(
        epochs=(py4dgeo.Epoch(earlier), py4dgeo.Epoch(later)),
        corepoints=earlier[:3000],
        normal_radii=[0.04],
        cyl_radius=0.02,
        max_distance=0.1,
        orientation_vector=np.array([0.0, -1, 0]),
    ).run()
    ours = laspy.read(result.points)
    assert np.mean(np.abs(ours.distance - theirs) < 1e-6) > 0.99
    assert np.mean(np.abs(ours.lod95 - details["lodetection"]) < 1e-6) > 0.99


def test_the_published_distances(data, tmp_path):
    folder = data / "clouds/m3c2"

    def run(cores, normal_radius, cylinder_radius, max_distance, unit="m"):
        scans = (folder / f"autzen-bmx-{year}.las" for year in (2023, 2010))
        result = deviation(
            *scans, output=tmp_path / "d.gpkg", points=tmp_path / "p.csv", unit=unit,
            core_points=folder / f"autzen-bmx-{cores}.txt", normal_radius=normal_radius,
            cylinder_radius=cylinder_radius, max_distance=max_distance,
        )  # fmt: skip
        return np.genfromtxt(result.points, delimiter=",", names=True)["distance"]

    three = run("cores", 5.24414, 10.4882815, 2.763006)
    assert three == pytest.approx([1.396, 0.670, 1.246], abs=0.01)
    published = np.genfromtxt(folder / "autzen-bmx-m3c2.txt", delimiter=",", names=True)
    gaps = np.abs(run("largersample", 1.390432, 2.890432, 5.5) - published["m3c2_distance"])
    assert (np.isnan(gaps).sum(), (gaps < 0.01).sum()) == (12, 90)
    # The files' heights are in feet, which make the true lengths about a third.
    true, stored = (run("cores", 10, 3, 20, unit) for unit in (None, "m"))
    assert true.sum() / stored.sum() == pytest.approx(0.3048, abs=0.05)


def test_a_mesh_gives_signed_distances_and_nothing_past_its_rim(tmp_path):
    mesh = tmp_path / "wall.obj"
    mesh.write_text("v 0 0 0\nv 1 0 0\nv 1 0 1\nv 0 0 1\nf 1 2 3 4\n")
    later = wall(20_000, 1, lambda u, v: 0.01 * (v - 0.5), noise=0)
    scan = write_ply(tmp_path / "scan.ply", later)
    result = deviation(scan, mesh, output=tmp_path / "d.gpkg", points=tmp_path / "p.las")
    distance, over = laspy.read(result.points).distance, later[:, 0] < 1
    assert result.method == "c2m"
    assert distance[over] == pytest.approx(-later[over, 1], abs=1e-6)
    assert np.isnan(distance[later[:, 0] > 1.002]).all()


def test_bulge_and_lean_from_one_scan(check):
    scan = wall(50_000, 1, lambda u, v: 0.02 * v - bowl(u, v, (0.5, 0.6), 0.15, 0.02))
    fitted = check(scan)
    assert fitted.lean_deg == pytest.approx(np.degrees(np.arctan(0.02)), abs=0.01)
    assert fitted.volume_gained_m3 == pytest.approx(HOLLOW_M3, rel=0.05)
    distance = laspy.read(check(scan, plumb=True).points).distance
    assert distance[scan[:, 2] > 0.98].mean() == pytest.approx(0.02, abs=5e-4)


def test_two_systems_are_brought_together(tmp_path):
    import pyproj

    later, earlier = (
        wall(20_000, 1, lambda u, v: masonry(u, v) + 0.002) + FAR,
        wall(20_000, 2) + FAR,
    )
    way = pyproj.Transformer.from_crs(25832, 25833, always_xy=True)
    later[:, 0], later[:, 1] = way.transform(later[:, 0], later[:, 1])
    reference = write_las(tmp_path / "a.las", earlier, "EPSG:25832")
    compared = write_las(tmp_path / "b.las", later, "EPSG:25833")
    result = deviation(compared, reference, output=tmp_path / "d.gpkg")
    assert result.mean == pytest.approx(0.002, abs=1e-4)
    with pytest.raises(LithoscopeError, match="datums"):
        deviation(write_las(compared, later, "EPSG:31467"), reference, output=tmp_path / "d.gpkg")


@pytest.mark.parametrize("method", ["m3c2", "c2c"])
def test_clouds_that_do_not_overlap_leave_the_earlier_result(check, tmp_path, method):
    before = check(wall(2000, 1), wall(2000, 2)).output.read_bytes()
    with pytest.raises(LithoscopeError, match="do not overlap"):
        check(wall(2000, 1) + 50, wall(2000, 2), method=method)
    assert (tmp_path / "d.gpkg").read_bytes() == before


def test_the_command_takes_a_negative_viewpoint(tmp_path, capsys):
    later = write_las(tmp_path / "b.las", wall(9000, 1, lambda u, v: masonry(u, v) + 0.002))
    earlier = write_las(tmp_path / "a.las", wall(9000, 2))
    given = [later, earlier, "-o", tmp_path / "d.gpkg", "--viewpoint", "-1,5,0", "--json"]
    assert main(["deviation", *map(str, given)]) == 0
    assert json.loads(capsys.readouterr().out)["mean"] == pytest.approx(-0.002, abs=1e-4)
