import numpy as np
import pye57
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from synthetic_scans import wall, write_las

from lithoscope import LithoscopeError
from lithoscope.clouds.reading import read_cloud
from lithoscope.clouds.tree import ball_moments, nearest, tree_of

SIMPLE = [(635619.85, 848899.70, 406.59), (638982.55, 853535.43, 586.38)]
US_FOOT = 1200 / 3937


@pytest.fixture
def read(data):
    return lambda name: read_cloud(next((data / "clouds").glob(f"*/{name}")))


@pytest.mark.parametrize(
    ("name", "count", "bounds"),
    [
        ("simple.las", 1065, SIMPLE),
        ("simple.laz", 1065, SIMPLE),
        ("simple.copc.laz", 1065, SIMPLE),
        ("1.2-with-color.ptx", 1065, SIMPLE),
        (
            "pumpAVisualReferenceImage.e57",
            155_201,
            [(-2.9038, -5.3011, -1.8997), (1.7216, -0.7926, 1.8430)],
        ),
        ("translationWithoutRotation.e57", 4, [(4, 5, 6), (5, 6, 6)]),
        ("simple_binary.ply", 3, [(-1, 0, 0), (1, 1, 0)]),
        ("lion_takanawa.copc.laz", 341_989, [(-4.99, 1.04, -3.45), (-0.79, 6.72, 1.12)]),
    ],
)
def test_counts_and_bounds(read, name, count, bounds):
    points = read(name).points
    assert len(points) == count
    assert np.array([points.min(0), points.max(0)]) == pytest.approx(np.array(bounds), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "count", "heights", "across", "up"),
    [
        ("autzen-bmx-2010.las", 829, (422.93, 434.51), 1, US_FOOT),
        ("autzen-bmx-2023.las", 687, (423.62, 439.11), 1, US_FOOT),
        ("simple.copc.laz", 1065, (406.59, 586.38), 1, US_FOOT),
        ("test1_4.las", 1000, (5592.75, 5599.07), US_FOOT, US_FOOT),
        ("autzen_trim.laz", 110_000, (406.26, 520.51), 0.3048, 0.3048),
    ],
)
def test_declared_units(read, name, count, heights, across, up):
    cloud = read(name)
    assert len(cloud) == count
    assert np.quantile(cloud.points[:, 2], [0, 1]) == pytest.approx(heights, abs=1e-3)
    assert (cloud.system.across, cloud.system.up) == pytest.approx((across, up), rel=1e-9)


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("multiple-and-transform.ptx", 8, (637012.24, 849028.31, 431.66)),
        ("test.pts", 19, (3.980972, -2.006119, -0.010086)),
        ("utm17_1.txt", 10, (289814.15, 4320978.61, 170.76)),
        ("utm17_2.txt", 10, (289814.15, 4320978.61, 170.76)),
        ("text_extradim.ply", 1, (-2.64944, -13.0955, 0.00640115)),
    ],
)
def test_first_points(read, name, count, first):
    points = read(name).points
    assert len(points) == count
    assert points[0] == pytest.approx(first, abs=1e-6)


def test_every_scan_of_a_file(read):
    assert [len(read(name)) for name in ("A_B.e57", "A_B_different_dims.e57")] == [6, 2]
    points = read("multiple-and-transform.ptx").points
    assert points[:4] == pytest.approx(points[4:], abs=1e-6)
    spherical = read("tiny_spherical.e57")
    assert (len(spherical), spherical.dropped) == (180, 180)
    assert np.linalg.norm(spherical.points, axis=1) == pytest.approx(1, abs=1e-6)


def test_a_rotated_pose(tmp_path):
    columns = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), np.eye(3), strict=True))
    quarter_turn = np.array([1, 0, 0, 1]) / np.sqrt(2)
    with pye57.E57(str(tmp_path / "two.e57"), "w") as file:
        file.write_scan_raw(columns)
        file.write_scan_raw(columns, rotation=quarter_turn, translation=np.array([10.0, 0, 0]))
    expected = np.array([[10, 1, 0], [9, 0, 0], [10, 0, 1]])
    assert read_cloud(tmp_path / "two.e57").points[3:] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "vertices", "faces", "area"),
    [
        ("mesh.ply", 4, 2, 2),
        ("lionstatue.obj", 31_825, 63_338, 7.8898),
        ("demosthenes-low-res.obj", 8394, 16_719, 11.5972),
        ("nefertiti-lowres.obj", 35_002, 70_000, 362_866),
        ("goathead.obj", 2763, 5522, 381.41),
    ],
)
def test_meshes(read, name, vertices, faces, area):
    mesh = read(name)
    a, b, c = mesh.points[mesh.faces.T]
    assert (len(mesh), len(mesh.faces)) == (vertices, faces)
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(area, rel=1e-4)


@pytest.mark.parametrize("text", [True, False])
def test_stl_as_open3d_writes_it(read, tmp_path, text):
    import open3d

    mesh = open3d.geometry.TriangleMesh.create_box(1, 2, 3).compute_triangle_normals()
    corners = np.asarray(mesh.vertices)[np.asarray(mesh.triangles)]
    if text:
        loops = ("".join(f"vertex {x} {y} {z}\n" for x, y, z in face) for face in corners)
        body = "".join(f"facet normal 0 0 0\nouter loop\n{one}endloop\nendfacet\n" for one in loops)
        (tmp_path / "box.stl").write_text(f"solid box\n{body}endsolid box\n")
    else:
        open3d.io.write_triangle_mesh(str(tmp_path / "box.stl"), mesh)
    ours = read_cloud(tmp_path / "box.stl")
    assert np.array_equal(ours.points[ours.faces], corners)


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 3\nnan nan nan\n4 5 6.25\n",
        "North wall\n\nX;Y;Z\n1,5;2;3\n;;\n4;5;6,25\n",
        "//Z,Y,X\r\n3,2,1.5\r\n6.25,5,4\r\n",
        "name\teasting\tnorthing\theight\nA\t1.5\t2\t3\nB\t4\t5\t6.25\n",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "points.txt").write_bytes(text.encode())
    assert read_cloud(tmp_path / "points.txt").points.tolist() == [[1.5, 2, 3], [4, 5, 6.25]]


@pytest.mark.parametrize(
    "name", ["simple.las", "autzen_trim.laz", "A_B.e57", "1.2-with-color.ptx", "test.pts"]
)
def test_a_truncated_file_is_an_error(data, tmp_path, name):
    whole = (data / "clouds/formats" / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(LithoscopeError, match="truncated"):
        read_cloud(tmp_path / name)


@pytest.mark.parametrize("line", ['"1,000.5","2,000.5",3', "#DIV/0!,2,3"])
def test_a_cell_that_is_no_plain_number_is_named(tmp_path, line):
    (tmp_path / "points.csv").write_text(f"x,y,z\n1,2,3\n{line}\n")
    with pytest.raises(LithoscopeError, match="line 3"):
        read_cloud(tmp_path / "points.csv")


def test_empty_files_and_false_promises(tmp_path):
    (tmp_path / "none.xyz").touch()
    with pytest.raises(LithoscopeError, match="empty"):
        read_cloud(tmp_path / "none.xyz")
    path = write_las(tmp_path / "short.las", wall(100, 0))
    path.write_bytes(path.read_bytes()[: -30 * 10])
    with pytest.raises(LithoscopeError, match="promises 100 points and it holds 90"):
        read_cloud(path)


@given(st.integers(1, 600), st.integers(0, 3), st.integers(0, 99))
def test_the_tree_finds_what_scipy_finds(count, decimals, seed):
    random = np.random.default_rng(seed)
    points, queries = random.random((count, 3)).round(decimals), random.random((40, 3))
    tree, order = tree_of(points)
    peer = KDTree(points)
    assert np.array_equal(tree.points, points[order])
    gaps = np.linalg.norm(tree.points[nearest(tree, queries)] - queries, axis=1)
    assert gaps == pytest.approx(peer.query(queries)[0])
    counts = peer.query_ball_point(queries, 0.4, return_length=True)
    assert np.array_equal(ball_moments(tree, queries, 0.4)[:, 0], counts)
