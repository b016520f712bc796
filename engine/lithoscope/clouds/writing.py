"""A check's results as files that open styled in QGIS."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from lithoscope.clouds.checking import Check
from lithoscope.clouds.cloud import chunks
from lithoscope.clouds.surface_map import Patch
from lithoscope.clouds.tree import in_batches
from lithoscope.frames.frame import Floats
from lithoscope.frames.placing import map_system
from lithoscope.survey import ramps
from lithoscope.survey.geopackage import GeoPackage
from lithoscope.survey.results import DEVIATION_SHADES, shaded_style, store_layer
from lithoscope.tables.writing import Sheet

LOSS, GAIN = (shade.colour for shade in DEVIATION_SHADES)
RAMP = (LOSS, "#ef8a62", "#f7f7f7", "#67a9cf", GAIN)
POINT_SUFFIXES = (".laz", ".las", ".ply", ".csv", ".txt", ".xyz")
FINEST_STEP = 1e-5


def store_patches(
    package: GeoPackage, check: Check, patches: Sequence[Patch], figures: Mapping[str, Any]
) -> None:
    names = [one.name for one in fields(Patch) if one.name != "shape"]
    rows = [[getattr(patch, name) for name in names] for patch in patches]
    shapes = [patch.shape for patch in patches]
    store_layer(package, "deviation", Sheet("", names, rows), shapes, map_system(check.frame))
    package.store_style("deviation", "Lithoscope", shaded_style('"change"', DEVIATION_SHADES))
    store_layer(package, "statistics", Sheet("", list(figures), [list(figures.values())]))


def ramp_limit(distances: Floats) -> float:
    """A round figure that holds nearly all distances."""
    return float(f"{max(np.nanquantile(np.abs(distances), 0.998), 1e-4):.2g}")


def _stops(limit: float) -> list[ramps.Stop]:
    return [
        ramps.Stop(value, colour, f"{1000 * value:+.4g} mm")
        for value, colour in zip(np.linspace(-limit, limit, 5).tolist(), RAMP, strict=True)
    ]


def raster_style(limit: float) -> str:
    return ramps.raster_style(_stops(limit))


def cloud_style(limit: float) -> str:
    return ramps.cloud_style(_stops(limit), "distance")


def write_raster(path: Path, check: Check) -> None:
    found = check.map
    height, width = found.depth.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, map_system(check.frame), found.transform, "float32",
        np.nan, tiled=True, compress="deflate", zlevel=1, predictor=3,
    ) as raster:  # fmt: skip
        raster.write(found.depth, 1)
        raster.set_band_description(1, "distance")
        raster.set_band_unit(1, "m")


def write_histogram(path: Path, distances: Floats, limit: float) -> None:
    """Drawn by hand, since importing a charting library takes as long as M3C2 itself."""
    from PIL import Image, ImageDraw, ImageFont

    left, right, top, bottom, bins = 80, 880, 50, 390, 80
    counts = np.histogram(distances.clip(-limit, limit), bins, (-limit, limit))[0]
    picture = Image.new("RGB", (920, 460), "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    tallest = 10 ** np.ceil(np.log10(counts.max() + 1))

    def level(count: float) -> float:
        return bottom - (bottom - top) * np.log10(2 * count) / np.log10(2 * tallest)

    for power in range(round(np.log10(tallest)) + 1):
        pen.line([left, level(10**power), right, level(10**power)], "#dddddd")
        pen.text((left - 8, level(10**power)), f"{10**power:,}", "black", font, "rm")
    edges = np.linspace(left, right, bins + 1)
    for at in np.flatnonzero(counts):
        colour = LOSS if 2 * at < bins else GAIN
        pen.rectangle([edges[at], level(counts[at]), edges[at + 1] - 2, bottom], colour)
    for x, value in zip(np.linspace(left, right, 5), np.linspace(-limit, limit, 5), strict=True):
        pen.text((x, bottom + 8), f"{1000 * value:.4g}", "black", font, "mt")
    caption = "Distance in mm. Loss is negative, and the end bars hold all beyond them."
    pen.text(((left + right) / 2, bottom + 40), caption, "black", font, "mt")
    pen.text((left, top - 32), "Points, on a logarithmic scale", "black", font)
    picture.save(path, "PNG", compress_level=1)


def write_points(path: Path, check: Check) -> None:
    """In the order of the compared or core points, and in the reference's system."""
    columns = _all_readings(check)
    assert check.cores.order is not None
    place = np.empty_like(check.cores.order)
    for part in chunks(len(place)):
        place[check.cores.order[part]] = np.arange(part.start, part.stop)
    layout = np.dtype([(name, "<f8") for name in ("x", "y", "z", *columns)])

    def blocks() -> Iterator[Floats]:
        for part in chunks(len(place)):
            stored = check.site.stored(check.cores.tree.columns.take(place[part], axis=1).T)
            yield np.column_stack([stored, *(one[place[part]] for one in columns.values())])

    suffix, names = path.suffix.lower(), layout.names or ()
    if suffix in (".las", ".laz"):
        _write_las(path, check, names[3:], blocks())
        return
    with path.open("wb") as file:
        if suffix == ".ply":
            listed = "".join(f"property double {name}\n" for name in names)
            start = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(place)}\n"
            file.write(f"{start}{listed}end_header\n".encode())
            file.writelines(block.astype("<f8").tobytes() for block in blocks())
        else:
            gap = "," if suffix == ".csv" else " "
            file.write(f"{gap.join(names)}\n".encode())
            for block in blocks():
                np.savetxt(file, block, "%.7f", gap)


def _all_readings(check: Check) -> dict[str, Any]:
    readings, points = check.readings, check.cores.points
    names = ["distance"] + ["lod95"] * (readings.lod95 is not None)
    if len(readings.distance) == len(points):
        return {name: getattr(readings, name) for name in names}
    columns = {name: np.empty(len(points), np.float32) for name in names}

    def work(part: slice) -> None:
        measured = check.gauge.measure(points[part])
        for name, column in columns.items():
            column[part] = getattr(measured, name)

    in_batches(len(points), work)
    return columns


def _write_las(path: Path, check: Check, names: Sequence[str], blocks: Iterator[Floats]) -> None:
    import laspy

    header = laspy.LasHeader(version="1.4", point_format=6)
    header.global_encoding.wkt = True  # LAS 1.4 requires it of this point format.
    header.add_extra_dims([laspy.ExtraBytesParams(name, np.float32, "metres") for name in names])
    low, high = check.site.stored(check.cores.tree.boxes[0].reshape(2, 3))
    header.offsets = np.round((low + high) / 2)
    # Coordinates are 32-bit integers, so a cloud of many kilometres needs a coarser step.
    step = max(FINEST_STEP, 10 ** np.ceil(np.log10(((high - low).max() + 1) / 4e9)))
    header.scales = np.full(3, step)
    if check.site.system.crs is not None:
        header.add_crs(check.site.system.crs)
    with laspy.open(path, "w", header=header, do_compress=path.suffix.lower() == ".laz") as writer:
        for block in blocks:
            record = laspy.ScaleAwarePointRecord.zeros(len(block), header=header)
            record.x, record.y, record.z = block.T[:3]
            record.return_number[:] = record.number_of_returns[:] = 1
            for name, values in zip(names, block.T[3:], strict=True):
                record[name] = values
            writer.write_points(record)
