"""Stones and bricks from the joints between them."""

import math
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from skimage.segmentation import watershed

from lithoscope import progress
from lithoscope.imagery.layers import Geometries, transformed
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.imagery.reducing import placing, reduced, reduced_with_mask
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.segmenter import NetworkSegmenter, Rgb
from lithoscope.inference.tiling import Box
from lithoscope.outlines.labels import outlines_of
from lithoscope.packs.loading import load_pack, shipped_pack

# The network sees units at about this height, in pixels.
UNIT_PX = 32
WINDOW_PX, MARGIN_PX, PROBE_PX = 1280, 256, 384
# A unit's core is this far from any joint, which closes gaps in a joint of twice the size.
CORE_SHARE = 0.14
# In squares of a unit's height. A larger area without joints is render, or an opening.
LARGEST_UNIT = 40

Plane = NDArray[np.float32]
Labels = NDArray[np.int32]


@cache
def _network() -> NetworkSegmenter:
    pack = load_pack(shipped_pack("joints"))
    return NetworkSegmenter(pack, OnnxRuntime(pack.network_file))


def _joints(image: Orthophoto, rgb: Rgb) -> Plane:
    view = image.view(1)
    ((logits,),) = _network().predict([view.show(rgb)])
    return 1 / (1 + np.exp(-view.restore(logits, Box(0, 0, *rgb.shape[1::-1])).clip(-20, 20)))


def _faces(joints: Plane) -> tuple[Labels, Plane]:
    """The areas between joints, and each pixel's distance from a joint."""
    face = (joints < 0.5).view(np.uint8)
    distance = cv2.distanceTransform(face, cv2.DIST_L2, 3).clip(max=WINDOW_PX)
    return np.asarray(cv2.connectedComponents(face, connectivity=4)[1], np.int32), distance


def unit_height(image: Orthophoto) -> float | None:
    """In the image's pixels, from the reduction at which joints are surest. None without any."""
    from scipy.ndimage import maximum

    trials = []
    for step in 2.0 ** np.arange(0, math.log2(max(min(image.box[2:]) / 100, 1.1)))[:7]:
        sureness, heights = [], []
        for box in _probes(image.box, round(PROBE_PX * step)):
            joints = _joints(image, reduced(image, box, round(max(box.width, box.height) / step)))
            labels, distance = _faces(joints)
            sizes = np.bincount(labels.ravel())[1:]
            across = 2 * np.asarray(maximum(distance, labels, np.arange(len(sizes)) + 1)) + 5
            usable = (sizes > 60) & (sizes < 8 * across**2) & (across < 3 * UNIT_PX)
            clear = np.mean(np.abs(2 * joints - 1)[joints > 0.15]) if usable.any() else 0
            sureness.append(clear**2 * sizes[usable].sum() / max(sizes.sum(), 1))
            heights += np.repeat(across[usable], sizes[usable] // 60).tolist()
        if heights:
            trials.append((float(np.mean(sureness)), step * float(np.median(heights))))
    best = max(trials, default=(0.0, 0.0))
    return best[1] if best[0] > 0.05 else None


def _probes(extent: Box, side: int) -> Iterator[Box]:
    for share in (0.5, 0.25, 0.75) if max(extent[2:]) > 2 * side else (0.5,):
        left, top = (round(length * share - side / 2) for length in extent[2:])
        yield Box(left, top, left + side, top + side).clipped(extent)


def outline_units(image: Orthophoto, height: float) -> Geometries:
    """In (column, row). Units meet in the middle of their joints, so none of the wall is lost."""
    zoom = min(1, UNIT_PX / height)
    cores, found = image.box.windows(round(WINDOW_PX / zoom)), []
    for done, core in enumerate(cores, 1):
        box = core.grown(round(MARGIN_PX / zoom)).clipped(image.box)
        rgb, seen = reduced_with_mask(image, box, math.ceil(max(box.width, box.height) * zoom))
        shapes = outlines_of(_units(_joints(image, rgb), seen, height * zoom))
        shapes = shapely.coverage_simplify(shapes, 1.5, simplify_boundary=False)
        shapes = transformed(shapes, placing(box, rgb.shape))
        x, y = shapely.get_coordinates(shapely.centroid(shapes)).T
        found.append(
            shapes[(core.left <= x) & (x < core.right) & (core.top <= y) & (y < core.bottom)]
        )
        progress.advance(done / len(cores))
    return np.concatenate(found)


def _units(joints: Plane, seen: NDArray[np.bool_], height: float) -> Labels:
    # Specks of nodata would riddle a unit with holes.
    seen = cv2.morphologyEx(seen.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0
    distance = _faces(joints)[1]
    count, cores = cv2.connectedComponents(((distance > CORE_SHARE * height) & seen).view(np.uint8))
    cores[np.bincount(cores.ravel())[cores] < 0.02 * height**2] = 0
    ridges = cv2.GaussianBlur(joints, (0, 0), 1.5) - 0.02 * distance.clip(max=height)
    # Only a core's rim can spread, and most of the wall is inside one.
    inside = cv2.erode((cores > 0).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    labels = np.where(inside, cores, watershed(ridges, cores, mask=seen & ~inside))
    sizes = np.bincount(labels.ravel(), minlength=count)
    kept = (sizes > 0) & (sizes < LARGEST_UNIT * height**2)
    kept[0] = False
    return (np.cumsum(kept) * kept).astype(np.int32)[labels]
