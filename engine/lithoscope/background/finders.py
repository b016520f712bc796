"""Two ways to find what is not the building: a small network, and colour thresholds."""

import math
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from lithoscope.background.overview import Overview
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.segmenter import NetworkSegmenter, cuts
from lithoscope.packs.loading import load_pack, shipped_pack
from lithoscope.photos.files import as_stored, turned_upright

KINDS = ("sky", "window", "street")
SKY = 1
# For each pixel of an overview, 0 on the building, or else its place in KINDS, counted from 1.
Kinds = NDArray[np.uint8]
Finder = Callable[[Overview], Kinds]

LONGEST_SIDE = 4096
# As shares of the picture. Anything smaller is more likely a hole in the wall than a window.
LEAST_SHARE = 0.0003
# More than this of smooth blue or white is a painted wall.
MOST_SKY = 0.75


def by_model(overview: Overview) -> Kinds:
    """Sky, windows and street. Vegetation stays: a tree cannot be told from ivy in one photo."""
    segmenter = _network()
    pack = segmenter.pack
    rgb = turned_upright(overview.rgb, overview.orientation)
    (logits,) = segmenter.predict([_resized(rgb, pack.tile_size)])
    margins = {
        key: cv2.resize(plane, rgb.shape[1::-1]) - cut
        for key, plane, cut in zip(pack.keys, logits, cuts(pack), strict=True)
    }
    kinds = np.zeros(rgb.shape[:2], np.uint8)
    for number, key in enumerate(KINDS, 1):
        _, pieces, stats, _ = cv2.connectedComponentsWithStats((margins[key] > 0).view(np.uint8))
        large = stats[:, cv2.CC_STAT_AREA] >= LEAST_SHARE * kinds.size
        large[0] = False
        kinds[large[pieces]] = number
    kinds[margins["vegetation"] > 0] = 0
    return as_stored(kinds, overview.orientation)


def by_colour(overview: Overview) -> Kinds:
    """Sky alone: smooth blue or burnt-out white, open to the top. The rest is closed and filled."""
    rgb = turned_upright(overview.rgb, overview.orientation)
    valid = turned_upright(overview.valid, overview.orientation)
    lightness, _, yellowness = cv2.split(cv2.cvtColor(rgb / np.float32(255), cv2.COLOR_RGB2Lab))
    roughness = cv2.blur(np.abs(lightness - cv2.blur(lightness, (5, 5))), (5, 5))
    blue = (yellowness < -10) & (lightness > 40)
    # A skyline is rough itself, so smoothness picks the pieces and colour gives their outline.
    coloured = valid & (blue | (lightness > 97))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    building = cv2.morphologyEx((~coloured).view(np.uint8), cv2.MORPH_CLOSE, disc)
    count, pieces = cv2.connectedComponents(1 - building, connectivity=4)
    area = np.bincount(pieces.ravel(), minlength=count)
    smooth = np.bincount(pieces[roughness < 1], minlength=count) > 0.7 * area
    at_top = np.zeros(count, bool)
    at_top[pieces[valid.argmax(axis=0), np.arange(valid.shape[1])]] = True
    is_sky = at_top & smooth & (area >= 10 * LEAST_SHARE * valid.sum())
    is_sky[0] = False
    if area[is_sky].sum() > MOST_SKY * valid.sum():
        is_sky[:] = False
    return as_stored((is_sky[pieces] * SKY).astype(np.uint8), overview.orientation)


@cache
def _network() -> NetworkSegmenter:
    pack = load_pack(shipped_pack("background"))
    return NetworkSegmenter(pack, OnnxRuntime(pack.network_file))


def _resized(rgb: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    """To the area of the squares that the network learned on, but a long facade stays tall."""
    short, long = sorted(rgb.shape[:2])
    zoom = min(side / math.sqrt(short * min(long, 2 * short)), LONGEST_SIDE / long)
    size = [max(1, round(length * zoom)) for length in rgb.shape[1::-1]]
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(rgb, size, interpolation=method), np.uint8)
