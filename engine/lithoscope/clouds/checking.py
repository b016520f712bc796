"""One deviation check, from files to readings and their map."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from lithoscope import progress
from lithoscope.clouds import gauges
from lithoscope.clouds.alignment import Alignment, Chooser, align, moved
from lithoscope.clouds.cloud import Cloud, sample, spread_over
from lithoscope.clouds.elevations import natural_frame
from lithoscope.clouds.gauges import Gauge, Readings
from lithoscope.clouds.mesh_gauge import CloudToMesh
from lithoscope.clouds.outside import LEVEL, Outside, Shape, find_outside
from lithoscope.clouds.reading import read_cloud
from lithoscope.clouds.scans import Scan
from lithoscope.clouds.site import Site, bring_together
from lithoscope.clouds.surface_map import SurfaceMap, draw_map
from lithoscope.clouds.tree import in_batches, nearest
from lithoscope.errors import LithoscopeError
from lithoscope.frames.frame import Floats, Frame
from lithoscope.frames.placing import frame_in, map_system, plan_frame
from lithoscope.imagery.layers import read_layer

# The statistics and the map take up to this many points, spread evenly over the cloud.
MOST_CORES = 3_000_000


@dataclass(frozen=True)
class Request:
    compared: Path
    reference: Path | None = None
    method: str | None = None
    core_points: Path | None = None
    unit: str | None = None
    frame: Frame | None = None
    viewpoint: Floats | None = None
    align: bool = False
    stable: Path | None = None
    plumb: bool = False
    normal_radius: float | None = None
    cylinder_radius: float | None = None
    max_distance: float | None = None
    registration_error: float = 0.0
    threshold: float = 0.001


@dataclass(frozen=True)
class Check:
    """`frame` is in the site's coordinates, and `kind` says what sort of drawing it makes.

    `cores` are the points that could be measured, and `readings` those of all or some of them.
    A `level` surface is ground, a roof or a vault.
    """

    method: str
    site: Site
    frame: Frame
    kind: str
    outside: Outside
    gauge: Gauge
    cores: Scan
    readings: Readings
    map: SurfaceMap
    alignment: Alignment | None
    dropped: int
    level: bool


def run_check(request: Request) -> Check:
    paths = [request.reference, request.compared, request.core_points]
    with progress.step(0, 0.25):
        site, clouds = bring_together(_read_all([path for path in paths if path]), request.unit)
    dropped = sum(cloud.dropped for cloud in clouds)
    given_cores = clouds.pop() if request.core_points else None
    base, later = clouds[0], clouds[-1]
    method = _method(request, base)
    reference, compared = sorted_scans(base, later)
    progress.advance(0.35)
    viewpoint = None if request.viewpoint is None else site.local(request.viewpoint)
    shape, kind = Shape.of(reference), "on the given frame"
    frame = request.frame and frame_in(request.frame, site.system).shifted(-site.origin)
    hints = reference.hints or (None if request.align else compared.hints)
    outside = find_outside(shape, viewpoint, frame, hints)
    if frame is None:
        frame, kind = natural_frame(shape, outside, viewpoint)
        if kind == "plan":
            frame = plan_frame(site.system).shifted(-site.origin)
        else:  # So that v is the site's own height.
            frame = frame.shifted(-site.origin[2] * frame.v_axis[2] * frame.v_axis)
    alignment = None
    if request.align:
        with progress.step(0.35, 0.55):
            surface = compared if later.faces is None else Scan.of_surface(later)
            alignment = align(surface, reference, _stable(request.stable, frame))
        compared = _aligned(compared, later, alignment.transform)
    cores = Scan.of(given_cores, keep_order=True) if given_cores else compared
    if method == "m3c2" and later.faces is not None:
        move = alignment.transform if alignment else np.eye(4)
        compared = Scan.of_surface(replace(later, points=moved(later.points, move)))
    if method == "plane":
        gauge = _best_fit(request, reference, shape, frame, outside)
    else:
        gauge = _gauge(method, request, compared, reference, base, outside)
    whole = len(cores.points) <= MOST_CORES
    points = cores.points if whole else cores.points[spread_over(len(cores.points), MOST_CORES)]
    with progress.step(0.55, 0.92):
        readings = read_all(gauge, points)
    _check_overlap(request, readings)
    cell = 2 * cores.spacing(0.7) * (len(cores.points) / len(points)) ** 0.5
    radius = gauge.radii.cylinder if isinstance(gauge, gauges.M3C2) else 0
    found = draw_map(frame, points, readings, cell, radius, request.threshold)
    crs = site.system.horizontal
    placed = replace(frame.shifted(site.origin), crs=crs.to_wkt() if crs else frame.crs)
    level = bool(np.abs(shape.normals[:, 2]).mean() > LEVEL)
    return Check(
        method, site, placed, kind, outside, gauge, cores, readings, found, alignment, dropped,
        level,
    )  # fmt: skip


def sorted_scans(reference: Cloud, compared: Cloud) -> tuple[Scan, Scan]:
    with ThreadPoolExecutor(1) as pool:
        sorting = pool.submit(Scan.of, compared, keep_order=True)
        first = sorting.result() if reference is compared else Scan.of_surface(reference)
        return first, sorting.result()


def read_all(gauge: Gauge, points: Floats) -> Readings:
    count, first = len(points), gauge.measure(points[:1])
    distance = np.empty(count)
    readings = Readings(
        distance,
        distance if first.depth is first.distance else np.empty(count),
        np.empty((count, 3), np.float32),
        None if first.lod95 is None else np.empty(count),
    )

    def work(part: slice) -> None:
        for whole, values in zip(readings, gauge.measure(points[part]), strict=True):
            if whole is not None:
                whole[part] = values

    in_batches(count, work)
    return readings


def _read_all(paths: list[Path]) -> list[Cloud]:
    clouds = []
    for index, path in enumerate(paths):
        with progress.step(index / len(paths), (index + 1) / len(paths)):
            clouds.append(read_cloud(path))
    return clouds


def _method(request: Request, reference: Cloud) -> str:
    if request.reference is None:
        if request.align or request.method not in (None, "plane"):
            raise LithoscopeError("Give a reference. Only the method plane works on one scan.")
        return "plane"
    if request.method == "c2m" and reference.faces is None:
        raise LithoscopeError(f"{reference.path} has no faces. Give a mesh, or use m3c2 or c2c.")
    return request.method or ("m3c2" if reference.faces is None else "c2m")


def _stable(layer: Path | None, frame: Frame) -> Chooser | None:
    if layer is None:
        return None
    areas = shapely.union_all(read_layer(layer).in_crs(map_system(frame)))
    shapely.prepare(areas)
    return lambda points: shapely.contains_xy(areas, frame.to_map(points)[:, :2])


def _aligned(scan: Scan, cloud: Cloud, transform: Floats) -> Scan:
    assert scan.order is not None
    there = replace(cloud, points=scan.points, faces=None).moved(lambda p: moved(p, transform))
    again = Scan.of(there, keep_order=True)
    return replace(again, order=scan.order[again.order])


def _best_fit(request: Request, scan: Scan, shape: Shape, frame: Frame, outside: Outside) -> Gauge:
    if frame.radius and not request.plumb:
        return gauges.Round(frame)
    if shape.normal is None:
        raise LithoscopeError(
            f"{scan.path} is not one flat face, so no plane fits it. Cut out one wall, or give a "
            "reference to compare it with."
        )
    plane = gauges.Plane.fitted(sample(scan.points, 100_000), outside, request.plumb)
    if request.plumb and abs(plane.lean_deg) > 45:
        raise LithoscopeError(f"{scan.path} is no wall, and has no plumb plane.")
    return plane


def _gauge(
    method: str, request: Request, compared: Scan, reference: Scan, base: Cloud, outside: Outside
) -> Gauge:
    if method == "m3c2":
        given = (request.normal_radius, request.cylinder_radius, request.max_distance)
        radii = gauges.Radii.suiting((reference, compared), *given)
        error, own = request.registration_error, request.core_points is None
        return gauges.M3C2(compared, reference, outside, radii, error, own)
    gap = gauges.GAP_SPACINGS * reference.spacing(0.9)
    reach = request.max_distance or gauges.default_reach(reference, gap)
    _require_near(request, compared, reference, reach + gap)
    if method == "c2c":
        return gauges.CloudToCloud(reference, outside, reach, gap)
    return CloudToMesh(base, outside, reach)


def _require_near(request: Request, compared: Scan, reference: Scan, reach: float) -> None:
    if (nearest(reference.tree, sample(compared.points, 50_000), reach) < 0).all():
        raise _apart(request)


def _check_overlap(request: Request, readings: Readings) -> None:
    if not np.isfinite(readings.depth).any():
        raise _apart(request)


def _apart(request: Request) -> LithoscopeError:
    cores = f" at the core points of {request.core_points}" if request.core_points else ""
    return LithoscopeError(
        f"{request.compared} and {request.reference} do not overlap{cores}: no point has a "
        "counterpart. Check their coordinates and units, align them (--align), or allow larger "
        "radii and a greater distance."
    )
