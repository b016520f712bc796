"""Two statues' correspondences as a table and as pictures."""

from pathlib import Path

import cv2
import numpy as np
from affine import Affine
from scipy.ndimage import binary_fill_holes

from lithoscope.drawings.charts import new_figure
from lithoscope.statues.keypoints import Keypoints, Matches
from lithoscope.statues.pictures import Picture
from lithoscope.statues.windows import Floats, gradients
from lithoscope.tables.writing import Sheet, write_table

MARKER = "matches.csv"
# Where the two pictures' edges correlate less than this, the form is not the same.
AGREEMENT = 0.25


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
    shift = a.size[0] + 16
    both = np.full((max(a.size[1], b.size[1]), shift + b.size[0], 3), 255, np.uint8)
    both[: a.size[1], : a.size[0]], both[: b.size[1], shift:] = a.rgb, b.rgb
    figure = new_figure(10, 0.5 + 10 * min(both.shape[0] / both.shape[1], 1.2))
    axes = figure.subplots()
    axes.imshow(both)
    for keypoints, left in zip(found, (0, shift), strict=True):
        axes.plot(keypoints.places[:, 0] + left, keypoints.places[:, 1], ".", c="#0072b2", ms=2)
    one, other = matches.in_a[matches.verified].T, matches.in_b[matches.verified].T
    axes.plot([one[0], other[0] + shift], [one[1], other[1]], "o-", c="#d55e00", lw=0.6, ms=3)
    axes.set_axis_off()
    axes.set_title(title)
    figure.savefig(path)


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
    figure = new_figure(12, 0.5 + 4 * min(a.size[1] / a.size[0], 2.5))
    panels = {
        "The statue": a.rgb,
        "The reference, laid over it": laid.rgb,
        "The statue, with what it lacks": restored.astype(np.uint8),
    }
    for axes, (title, rgb) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(rgb)
        if differs.any():
            axes.contour(differs, [0.5], colors="#d55e00", linewidths=1.2)
        axes.set_axis_off()
        axes.set_title(title)
    figure.savefig(path)
    return 100 * float((differs & carved).sum() / max(carved.sum(), 1))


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
    return binary_fill_holes(
        cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, brush)
    ), carved
