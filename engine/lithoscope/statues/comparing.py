"""Two statues' correspondences as a table and as pictures."""

import math
from pathlib import Path

import cv2
import numpy as np
from affine import Affine
from PIL import Image, ImageDraw, ImageFont

from lithoscope.drawings.fonts import cjk_font
from lithoscope.statues.keypoints import Keypoints, Matches
from lithoscope.statues.pictures import Picture, Pixels, without_holes
from lithoscope.statues.windows import Floats, gradients
from lithoscope.tables.writing import Sheet, write_table

MARKER = "matches.csv"
# Where the two pictures' edges correlate less than this, the form is not the same.
AGREEMENT = 0.25
BLUE, ORANGE = (0, 114, 178), (213, 94, 0)
GAP_PX, TITLE_PX = 16, 40
# More would hide the statues. Every match still has its dots.
MOST_LINES = 40


def write_matches(path: Path, a: Picture, b: Picture, matches: Matches) -> None:
    """In the pixels of the upright photos."""
    places = [
        np.array(picture.to_source @ tuple(points.T.astype(float) + 0.5)).round(2)
        for picture, points in ((a, matches.in_a), (b, matches.in_b))
    ]
    columns = (*places[0], *places[1], matches.ratios.astype(float).round(3), matches.verified)
    header = ("x_a", "y_a", "x_b", "y_b", "ratio", "verified")
    write_table(path, Sheet("", header, list(zip(*columns, strict=True))))


def draw_matches(
    path: Path, pictures: list[Picture], found: list[Keypoints], matches: Matches, title: str
) -> None:
    a, b = pictures
    shift = a.size[0] + GAP_PX
    both = np.full((max(a.size[1], b.size[1]), shift + b.size[0], 3), 255, np.uint8)
    both[: a.size[1], : a.size[0]], both[: b.size[1], shift:] = a.rgb, b.rgb
    for keypoints, left in zip(found, (0, shift), strict=True):
        for x, y in keypoints.places.round().astype(int).tolist():
            cv2.circle(both, (x + left, y), 1, BLUE, cv2.FILLED, cv2.LINE_AA)
    pairs = np.stack([matches.in_a, matches.in_b + np.array([shift, 0])], axis=1)
    verified = pairs[matches.verified].round().astype(int).tolist()
    for number, ends in enumerate(sorted(verified, key=lambda ends: ends[0][1])):
        if number % math.ceil(len(verified) / MOST_LINES) == 0:
            cv2.line(both, *ends, ORANGE, 1, cv2.LINE_AA)
        for end in ends:
            cv2.circle(both, end, 2, ORANGE, cv2.FILLED, cv2.LINE_AA)
    _write_panels(path, {title: both})


def draw_overlay(path: Path, a: Picture, b: Picture, motion: Floats) -> float:
    """Gives the percentage of the reference's carving that the statue does not show."""
    half = Affine.translation(0.5, 0.5)
    laid = b.warped(half @ Affine(*motion.ravel()) @ ~half, a.size)
    differs, carved = _differences(a, laid)
    restored = a.rgb.astype(np.float32)
    blend = cv2.GaussianBlur(differs.astype(np.float32), (0, 0), 3)[..., None]
    exposure = (
        a.rgb[carved].mean(axis=0) / (laid.rgb[carved].mean(axis=0) + 1) if carved.any() else 1
    )
    restored += ((laid.rgb * exposure).clip(0, 255) - restored) * blend
    panels = {
        "The statue": a.rgb,
        "The reference, laid over it": laid.rgb,
        "The statue, with what it lacks": restored.astype(np.uint8),
    }
    outlines, _ = cv2.findContours(differs.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    for title, rgb in panels.items():
        panels[title] = cv2.polylines(rgb.copy(), outlines, True, ORANGE, 2, cv2.LINE_AA)
    _write_panels(path, panels)
    return 100 * float((differs & carved).sum() / max(carved.sum(), 1))


def _write_panels(path: Path, panels: dict[str, Pixels]) -> None:
    """Pictures of one size side by side, each under its title."""
    font = ImageFont.truetype(cjk_font(), 18)
    height, width = next(iter(panels.values())).shape[:2]
    step = max(width, *(round(font.getlength(title)) for title in panels)) + GAP_PX
    sheet = Image.new("RGB", (len(panels) * step, TITLE_PX + height + GAP_PX // 2), "white")
    for number, (title, rgb) in enumerate(panels.items()):
        middle = number * step + step // 2
        ImageDraw.Draw(sheet).text((middle, TITLE_PX / 2), title, "black", font, "mm")
        sheet.paste(Image.fromarray(rgb), (middle - width // 2, TITLE_PX))
    sheet.save(path, compress_level=2)


def _differences(a: Picture, laid: Picture) -> tuple[Floats, Floats]:
    """Where the reference has a form that the statue lacks, and where it has any form."""
    side = max(a.size)

    def around(planes: Floats, share: float) -> Floats:
        return np.stack([cv2.GaussianBlur(one, (0, 0), side * share) for one in planes])

    ours, theirs = (around(gradients(one.grey, side / 130), 0.012) for one in (a, laid))
    ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
    products = np.stack([ours * theirs, ours**2, theirs**2]).sum(axis=1)
    both, own, other = around(products, 0.03)
    assert laid.subject is not None
    carved = laid.subject & (other > 0.15 * np.quantile(other, 0.9))
    differs = carved & (both < AGREEMENT * np.maximum(np.sqrt(own * other), other * 0.7))
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side // 14 | 1,) * 2)
    return without_holes(cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, brush)), carved
