"""Model-labelled regions: the small files in `labels/`, turned into dense planes.

A file maps a class to how it is marked; a class that it leaves out is absent from the picture.
Shapes are flat lists in thousandths of the picture: four numbers are a box, more are a polygon.
The keys, in the order they are applied:

- `rest`: "unknown" where what is left unmarked cannot be trusted as a negative.
- `like`, `unlike`: samples for a classifier of colour and texture, fitted to this picture alone.
- `colour`: a CIELab `measure` ("a" or "hue") with the values where it means `no` and `yes`.
- `only_doubt`: what those two find is unknown instead of positive.
- `ridges`: thin lines darker than their surroundings by this much are unknown.
- `unknown`, `no`, `yes`: shapes. `lines`: cracks, snapped to the darkest path nearby.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from skimage.graph import route_through_array

from lithoscope.datasets.examples import NO, UNKNOWN, YES, Pixels

from .fields import Field, Mask, blur, grow, lab, line_depth

LABELS = Path(__file__).parent / "labels"
Shapes = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Marking:
    rest: str = "no"
    like: Shapes = ()
    unlike: Shapes = ()
    colour: dict[str, Any] | None = None
    blur: float = 2
    only_doubt: bool = False
    ridges: float = 0
    unknown: Shapes = ()
    no: Shapes = ()
    yes: Shapes = ()
    lines: Shapes = ()


def marked_planes(name: str, rgb: Pixels) -> dict[str, Pixels]:
    """The planes that `labels/<name>.json` describes, by class; none if there is no such file."""
    path = LABELS / f"{name}.json"
    markings = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    return {key: paint(Marking(**marking), rgb) for key, marking in markings.items()}


def paint(marking: Marking, rgb: Pixels) -> Pixels:
    plane = np.full(rgb.shape[:2], UNKNOWN if marking.rest == "unknown" else NO, np.uint8)
    if (score := _score(marking, rgb)) is not None:
        plane[score > 0] = UNKNOWN
        plane[score > 1] = UNKNOWN if marking.only_doubt else YES
    if marking.ridges:
        depth = line_depth(rgb)
        plane[grow(depth > np.median(depth) + marking.ridges, 2)] = UNKNOWN
    plane[_fill(marking.unknown, rgb)] = UNKNOWN
    plane[_fill(marking.no, rgb)] = NO
    for sure in (_fill(marking.yes, rgb), _trace(marking.lines, rgb)):
        plane[grow(sure, 4) & (plane == NO)] = UNKNOWN  # Outlines are rough.
        plane[sure] = YES
    return plane


def _score(marking: Marking, rgb: Pixels) -> Field | None:
    """Below 0 is surely not, above 1 is surely so."""
    if not marking.colour and not marking.like:
        return None
    colour = lab(rgb)
    smooth = blur(colour, marking.blur)
    if marking.colour:
        a, b = smooth[..., 1], smooth[..., 2]
        measure = {"a": a, "hue": np.degrees(np.arctan2(b, a))}[marking.colour["measure"]]
        low, high = marking.colour["no"], marking.colour["yes"]
        return np.asarray((measure - low) / (high - low), np.float32)
    roughness = blur(np.abs(colour[..., 0] - smooth[..., 0]), 3 * marking.blur)
    features = np.dstack([smooth, np.log(roughness + 0.1)])
    odds = _log_likelihood(features, _fill(marking.like, rgb)) - _log_likelihood(
        features, _fill(marking.unlike, rgb)
    )
    return blur(np.clip(odds, -6, 6), marking.blur) / 3 + 1 / 3


def _log_likelihood(features: Field, sample: Mask) -> Field:
    """Of each pixel, under a Gaussian fitted to the sample."""
    covariance = np.cov(features[sample].T) + 0.01 * np.eye(features.shape[2])
    whitening = np.linalg.cholesky(np.linalg.inv(covariance)).astype(np.float32)
    whitened = (features - features[sample].mean(axis=0)) @ whitening
    return np.asarray(-0.5 * ((whitened**2).sum(2) + np.linalg.slogdet(covariance)[1]), np.float32)


def _points(shape: Sequence[int], rgb: Pixels) -> np.ndarray:
    extent = np.array(rgb.shape[1::-1])
    return np.minimum(np.reshape(shape, (-1, 2)) * extent // 1000, extent - 1).astype(np.int32)


def _fill(shapes: Shapes, rgb: Pixels) -> Mask:
    canvas = np.zeros(rgb.shape[:2], np.uint8)
    for shape in shapes:
        points = _points(shape, rgb)
        if len(points) == 2:
            cv2.rectangle(canvas, points[0].tolist(), points[1].tolist(), 1, cv2.FILLED)
        else:
            cv2.fillPoly(canvas, [points], 1)
    return canvas > 0


def _trace(lines: Shapes, rgb: Pixels) -> Mask:
    found = np.zeros(rgb.shape[:2], bool)
    if not lines:
        return found
    cost = 1 / (2 + line_depth(rgb))
    for line in lines:
        points = _points(line, rgb)
        corridor = np.zeros(rgb.shape[:2], np.uint8)
        cv2.polylines(corridor, [points], False, 1, 16)
        left, top, width, height = cv2.boundingRect(corridor)
        box = np.s_[top : top + height, left : left + width]
        start, end = (points[[0, -1]] - (left, top))[:, ::-1].tolist()
        path, _ = route_through_array(np.where(corridor[box], cost[box], -1), start, end)
        found[box][tuple(np.transpose(path))] = True
    return grow(found, 1)
