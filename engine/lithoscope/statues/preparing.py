"""What the paper does by hand: cut out, drop the background, level the pose, even the light."""

import math
import threading
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np
from affine import Affine

from lithoscope.statues.pictures import Mask, Picture, Pixels, resized, without_holes

Preparation = Literal["auto", "always", "never"]

WORKING_SIDE = 256
CUT_SIDE = 128
# A smaller picture is taken to be a crop, whatever its border looks like.
SMALLEST_LOOSE_PHOTO = 96
# The share of the frame's height or width that the statue spans.
TIGHT_SPAN = 0.8
LOST_SPAN = 0.5
CUT_SPAN = 0.9
# How far, in grey levels, a plain backdrop strays from an even slope of light.
PLAIN_ROUGHNESS = 5
LEAST_SUBJECT_SHARE = 0.01
# A rounder outline has no axis to level by.
LEAST_ELONGATION = 1.2
LEAST_TILT_DEG = 2

# GrabCut draws on OpenCV's one random generator.
_grab_cut_lock = threading.Lock()


@dataclass(frozen=True)
class Framings:
    """`prepared` is the statue as the paper would hash it.

    A cut-out of a broken statue frames only what is left, and the axis of its outline leans.
    So the fused method compares `framed` and `cut`, and takes whichever agrees better.
    """

    prepared: Picture
    framed: Picture
    cut: Picture


def prepare(picture: Picture, preparation: Preparation, outlined: bool = False) -> Framings:
    """A statue `outlined` by a polygon fills its frame, but nobody has chosen its pose."""
    as_given = Framings(picture, picture, picture)
    if preparation == "never":
        return as_given
    small = picture.at_most(WORKING_SIDE)
    subject = small.subject
    if subject is None and not outlined:
        subject = _find_subject(small, preparation)
    if subject is None or subject.mean() < LEAST_SUBJECT_SHARE / 10:
        evened = _evenly_lit(small) if preparation == "always" else picture
        return Framings(evened, evened, evened)
    small = small.without_background(subject)
    _, _, width, height = cv2.boundingRect(subject.view(np.uint8))
    span = max(width / small.size[0], height / small.size[1])
    if span >= TIGHT_SPAN and preparation == "auto" and not outlined:
        return Framings(picture, picture, _cut_out(small, subject, 0))
    cut = _cut_out(small, subject, _tilt_deg(subject))
    return Framings(cut, picture if span >= LOST_SPAN else _cut_out(small, subject, 0), cut)


def _find_subject(picture: Picture, preparation: Preparation) -> Mask | None:
    if preparation == "auto":
        return _on_plain_backdrop(picture) if min(picture.size) >= SMALLEST_LOOSE_PHOTO else None
    if min(picture.size) < 16 or picture.is_blank:
        return None
    subject = _on_plain_backdrop(picture)
    return _on_any_background(picture) if subject is None else subject


def _on_plain_backdrop(picture: Picture) -> Mask | None:
    width, height = picture.size
    rgb = cv2.blur(picture.rgb, (3, 3))
    border = np.ones((height, width), bool)
    border[3:-3, 3:-3] = False
    rows, columns = np.nonzero(border)
    places = np.stack([columns, rows, np.ones(len(rows))], axis=1)
    colours = rgb[rows, columns].astype(float)
    # The statue may stand on the frame's edge, so the slope is fitted to the usual colour only.
    strays = np.abs(colours - np.median(colours, axis=0)).max(axis=1)
    usual = strays <= np.quantile(strays, 0.8)
    slope = np.linalg.lstsq(places[usual], colours[usual])[0].astype(np.float32)
    roughness = np.quantile(np.abs(colours - places @ slope).max(axis=1), 0.8)
    if roughness > PLAIN_ROUGHNESS:
        return None
    y, x = np.ogrid[:height, :width]
    backdrop = x[..., None] * slope[0] + y[..., None] * slope[1] + slope[2]
    differs = np.abs(rgb - backdrop).max(axis=2) > 8 + 3 * roughness
    return _solid(differs)


def _on_any_background(picture: Picture) -> Mask | None:
    """By colour, taking the frame's border for background."""
    small = picture.at_most(CUT_SIDE)
    (width, height), margin = small.size, max(1, min(small.size) // 30)
    labels = np.zeros((height, width), np.uint8)
    inside = (margin, margin, width - 2 * margin, height - 2 * margin)
    models = np.zeros((2, 1, 65))
    with _grab_cut_lock:
        cv2.setRNGSeed(0)
        cv2.grabCut(small.rgb, labels, inside, models[0], models[1], 3, cv2.GC_INIT_WITH_RECT)
    return _solid(resized((labels == cv2.GC_PR_FGD) * np.uint8(255), picture.size) > 127)


def _solid(differs: Mask) -> Mask | None:
    """The larger pieces, with their holes filled."""
    closed = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    _, pieces, facts, _ = cv2.connectedComponentsWithStats(without_holes(closed).view(np.uint8))
    areas = np.r_[0, facts[1:, cv2.CC_STAT_AREA]]
    if areas.max() < LEAST_SUBJECT_SHARE * differs.size:
        return None
    return np.asarray(areas >= areas.max() / 10)[pieces]


def _tilt_deg(subject: Mask) -> float:
    """Of the outline's long axis, from the nearer of upright and level."""
    moments = cv2.moments(subject.view(np.uint8))
    across, down, both = moments["mu20"], moments["mu02"], moments["mu11"]
    spread = math.hypot(across - down, 2 * both)
    if across + down + spread <= LEAST_ELONGATION**2 * (across + down - spread):
        return 0.0
    tilt = (math.degrees(math.atan2(2 * both, across - down) / 2) + 45) % 90 - 45
    return tilt if abs(tilt) >= LEAST_TILT_DEG else 0.0


def _cut_out(picture: Picture, subject: Mask, tilt_deg: float) -> Picture:
    """Centred in a square, with its proportions kept."""
    turn = Affine.rotation(-tilt_deg)
    rows, columns = np.nonzero(subject)
    points = np.array(turn @ (columns + 0.5, rows + 0.5))
    low, high = points.min(axis=1), points.max(axis=1)
    side = math.ceil(((high - low).max() + 1) / CUT_SPAN)
    centring = Affine.translation(*(side / 2 - (low + high) / 2))
    return _evenly_lit(picture.warped(centring @ turn, (side, side)).fitted(CUT_SIDE))


def _evenly_lit(picture: Picture) -> Picture:
    """Divided by the light on the statue, which is whatever varies slowly across it."""
    subject = np.ones(picture.rgb.shape[:2], bool) if picture.subject is None else picture.subject
    weight = subject.astype(np.float32)

    def smooth(plane: Pixels) -> Pixels:
        return resized(cv2.GaussianBlur(resized(plane, (32, 32)), (0, 0), 6), picture.size)

    light = smooth(picture.grey * weight) / (smooth(weight) + 1e-6)
    rgb = (picture.rgb * (128 / (light + 2))[..., None]).clip(0, 255).astype(np.uint8)
    return replace(picture, rgb=rgb).without_background(subject)
