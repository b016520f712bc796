import laspy
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from synthetic_scans import masonry, wall, write_las

from lithoscope import LithoscopeError, deviation
from lithoscope.clouds.alignment import moved
from lithoscope.clouds.reading import read_cloud

FAR = np.array([500_000, 5_500_000, 100])


def aligned(folder, compared, reference, **options):
    paths = [write_las(folder / f"{n}.las", p) for n, p in enumerate((compared, reference))]
    return deviation(*paths, output=folder / "d.gpkg", align=True, **options)


def test_partly_overlapping_halves_of_a_real_scan(data, tmp_path):
    points = read_cloud(data / "clouds/statues/lion_takanawa.copc.laz").points
    one, other = np.array_split(np.random.default_rng(0).permutation(points), 2)
    low, high = np.quantile(points[:, 1], [0.3, 0.7])
    truth, reference = one[one[:, 1] > low] + FAR, other[other[:, 1] < high] + FAR
    turned = Rotation.from_rotvec([20, 10, 45], degrees=True).apply(truth - FAR) + 7
    result = aligned(tmp_path, turned, reference, method="c2c", points=tmp_path / "p.las")
    # The points are about 0.02 apart.
    assert np.abs(moved(turned, np.array(result.transform)) - truth).max() < 0.004
    assert np.abs(laspy.read(result.points).xyz - truth).max() < 0.004


def test_a_changed_area_does_not_drag_the_fit(tmp_path):
    truth = wall(60_000, 1, lambda u, v: 2 * masonry(u, v) - 0.004 * (u < 0.45), noise=0.0003)
    reference = wall(60_000, 2, lambda u, v: 2 * masonry(u, v), noise=0.0003)
    turned = Rotation.from_rotvec([0, 1, 2], degrees=True).apply(truth) + 0.01
    result = aligned(tmp_path, turned, reference)
    assert np.abs(moved(turned, np.array(result.transform)) - truth).max() < 0.0005
    assert result.volume_lost_m3 == pytest.approx(0.45 * 0.004, rel=0.06)


def test_a_flat_wall_can_slide(tmp_path):
    with pytest.raises(LithoscopeError, match="unconstrained"):
        aligned(tmp_path, *(wall(20_000, seed, lambda u, v: 0, noise=0.002) for seed in (1, 2)))


def test_different_things_are_refused(data, tmp_path):
    lion, bust = (
        read_cloud(data / f"clouds/statues/{name}.obj").points
        for name in ("lionstatue", "demosthenes-low-res")
    )
    with pytest.raises(LithoscopeError, match="could not be aligned"):
        aligned(tmp_path, bust, lion)
    assert not (tmp_path / "d.gpkg").exists()
