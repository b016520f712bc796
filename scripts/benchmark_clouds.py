"""M3C2 beside py4dgeo and cloud to cloud beside Open3D, on a synthetic wall and a real scan."""

import argparse
import contextlib
import sys
from pathlib import Path

import numpy as np
from benchmarking import DATA, LITHOSCOPE, best_time, command_cost, print_table, scratch
from synthetic_scans import wall, write_las

from lithoscope.clouds import gauges
from lithoscope.clouds.checking import read_all, sorted_scans
from lithoscope.clouds.cloud import Cloud
from lithoscope.clouds.outside import Outside
from lithoscope.clouds.reading import read_cloud
from lithoscope.clouds.tree import tree_of
from lithoscope.frames.frame import Floats

SOUTH = Outside(lambda points: np.broadcast_to([0.0, -1, 0], points.shape), "south")
PEER_COMMAND = """
import sys, laspy, numpy, py4dgeo
later, earlier, cores, output = sys.argv[1:5]
normal, cylinder, reach = map(float, sys.argv[5:])
cloud = laspy.read(cores)
distance, rest = py4dgeo.M3C2(
    epochs=py4dgeo.read_from_las(earlier, later), corepoints=cloud.xyz, normal_radii=[normal],
    cyl_radius=cylinder, max_distance=reach).run()
cloud.add_extra_dims([laspy.ExtraBytesParams(name, "f4") for name in ("distance", "lod95")])
cloud.distance, cloud.lod95 = distance, rest["lodetection"]
cloud.write(output)
"""


def compare(
    name: str, later: Floats, earlier: Floats, radii: tuple[float, float, float], folder: Path
) -> list[list[str]]:
    import open3d
    import py4dgeo

    cores = earlier[::10].copy()

    def clouds() -> list[Cloud]:
        return [Cloud(Path(), np.array(one, order="F")) for one in (earlier, later)]

    def our_m3c2() -> None:
        reference, compared = sorted_scans(*clouds())
        gauge = gauges.M3C2(compared, reference, SOUTH, gauges.Radii(*radii, fixed=True))
        read_all(gauge, tree_of(cores)[0].points)

    def their_m3c2() -> None:
        py4dgeo.M3C2(
            epochs=(py4dgeo.Epoch(earlier), py4dgeo.Epoch(later)),
            corepoints=cores,
            normal_radii=[radii[0]],
            cyl_radius=radii[1],
            max_distance=radii[2],
        ).run()

    def our_c2c() -> None:
        reference, compared = sorted_scans(*clouds())
        read_all(gauges.CloudToCloud(reference, SOUTH, np.inf, np.inf), compared.points)

    def their_c2c() -> None:
        one, other = (
            open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
            for points in (later, earlier)
        )
        one.compute_point_cloud_distance(other)

    files = [write_las(folder / f"{n}.las", one) for n, one in enumerate((later, earlier, cores))]
    options = ("--normal-radius", "--cylinder-radius", "--max-distance")
    ours: list[str | Path] = [
        *LITHOSCOPE,
        "deviation",
        *files[:2],
        "--core-points",
        files[2],
        "-o",
        "d.gpkg",
    ]
    ours += ["--points", "p.las", *(f"{o}={r}" for o, r in zip(options, radii, strict=True))]
    theirs: list[str | Path] = [
        sys.executable,
        "-c",
        PEER_COMMAND,
        *files,
        "q.las",
        *map(str, radii),
    ]
    times = {
        "M3C2 in memory (py4dgeo)": [best_time(one, 2) for one in (our_m3c2, their_m3c2)],
        "M3C2, file to file (py4dgeo)": [
            min(command_cost(*one).seconds for _ in range(2)) for one in (ours, theirs)
        ],
        "Cloud to cloud in memory (Open3D)": [best_time(one, 2) for one in (our_c2c, their_c2c)],
    }
    return [
        [name, work, f"{one:.2f} s", f"{other:.2f} s", f"{other / one:.1f}×"]
        for work, (one, other) in times.items()
    ]


def growth(millions: list[int]) -> list[list[str]]:
    rows = [["Points a side", "Default run"]]
    for count in millions:
        size = (5 * count**0.5, 2.5 * count**0.5)
        files = [write_las(Path(f"{n}.las"), wall(count * 10**6, n, size=size)) for n in (1, 2)]
        cost = command_cost(*LITHOSCOPE, "deviation", *files, "-o", "d.gpkg")
        rows.append([f"{count} million", str(cost)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, nargs="*", help="time these sizes instead")
    given = parser.parse_args()
    with scratch() as name, contextlib.chdir(name):
        if given.millions:
            print_table(growth(given.millions))
            return
        walls = [wall(2_000_000, seed, size=(10, 5)) for seed in (1, 2)]
        lion = read_cloud(DATA / "clouds/statues/lion_takanawa.copc.laz").points
        halves = np.array_split(np.random.default_rng(0).permutation(lion), 2)
        rows = compare("Synthetic wall", walls[0], walls[1], (0.05, 0.025, 0.1), Path(name))
        rows += compare("Lion scan", halves[0], halves[1], (0.15, 0.08, 0.3), Path(name))
        print_table([["Clouds", "Work (peer)", "Ours", "Peer", "Ratio"], *rows])


if __name__ == "__main__":
    main()
