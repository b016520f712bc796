"""Objects lifted from their boxes by GrabCut, to be set on other ground."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from lithoscope.datasets.examples import Pixels, log_uniform
from lithoscope.detectors.pictures import BoxedPicture, Corners, Pictures

MOST_FOREGROUNDS = 100
# GrabCut's time goes with the pixels, and an outline this coarse serves.
WORKING_SIDE = 80
CONTEXT = 0.25
LEAST_SIDE = 8
MOST_COVERED = 0.3


@dataclass(frozen=True)
class Foreground:
    """`rgba` is cut to the labelled box."""

    rgba: Pixels
    label: int


def lift(rgb: Pixels, corners: Corners) -> Pixels | None:
    """The box as RGBA; None if GrabCut finds no object that fills it from side to side."""
    limits = np.tile(rgb.shape[1::-1], 2)
    box = np.clip(corners.round(), 0, limits).astype(int)
    size = box[2:] - box[:2]
    around = np.clip(box + CONTEXT * np.concatenate([-size, size]), 0, limits).astype(int)
    if size.min() < LEAST_SIDE or np.prod(around[2:] - around[:2]) < 1.15 * size.prod():
        return None
    context = rgb[around[1] : around[3], around[0] : around[2]]
    zoom = min(1, WORKING_SIDE / (context.shape[0] * context.shape[1]) ** 0.5)
    small = cv2.resize(context, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    left, top, right, bottom = ((box - np.tile(around[:2], 2)) * zoom).round().astype(int)
    mask = np.full(small.shape[:2], cv2.GC_BGD, np.uint8)
    mask[top:bottom, left:right] = cv2.GC_PR_FGD
    if mask.all() or not mask.any():
        return None
    cv2.setRNGSeed(0)
    cv2.grabCut(small, mask, None, None, None, 2, cv2.GC_INIT_WITH_MASK)
    inside = mask[top:bottom, left:right] == cv2.GC_PR_FGD
    if min(inside.any(axis=0).mean(), inside.any(axis=1).mean()) < 0.75:
        return None
    alpha = cv2.resize(inside * np.uint8(255), size.tolist())
    return np.dstack([rgb[box[1] : box[3], box[0] : box[2]], alpha])


def gather_foregrounds(pictures: Pictures, rng: np.random.Generator) -> list[Foreground]:
    """At most one object from a picture, so that they vary."""
    found = []
    for index in rng.permutation(len(pictures))[:MOST_FOREGROUNDS]:
        picture = pictures[int(index)]
        for chosen in rng.permutation(len(picture.labels))[:1]:
            if (rgba := lift(picture.rgb, picture.corners[chosen])) is not None:
                found.append(Foreground(rgba, int(picture.labels[chosen])))
    return found


def paste(crop: BoxedPicture, one: Foreground, rng: np.random.Generator) -> BoxedPicture:
    """The crop with the object at a random place, unless it would hide another there."""
    side = len(crop.rgb)
    zoom = min(log_uniform(rng, 0.6, 1.3), 0.7 * side / max(one.rgba.shape))
    size = np.maximum(2, np.multiply(one.rgba.shape[1::-1], zoom)).astype(int)
    start = rng.integers(side - size + 1)
    box = np.concatenate([start, start + size])
    shared = np.minimum(crop.corners[:, 2:], box[2:]) - np.maximum(crop.corners[:, :2], box[:2])
    areas = (crop.corners[:, 2:] - crop.corners[:, :2]).prod(axis=1)
    if (shared.clip(0).prod(axis=1) > MOST_COVERED * areas).any():
        return crop
    rgb = crop.rgb.copy()
    lay_over(rgb[box[1] : box[3], box[0] : box[2]], cv2.resize(one.rgba, size.tolist()))
    corners, labels = np.vstack([crop.corners, box]), np.append(crop.labels, one.label)
    return replace(crop, rgb=rgb, corners=corners, labels=labels)


def lay_over(ground: Pixels, rgba: Pixels) -> None:
    alpha = rgba[..., 3] / np.float32(255)
    ground[:] = cv2.blendLinear(np.ascontiguousarray(rgba[..., :3]), ground, alpha, 1 - alpha)
