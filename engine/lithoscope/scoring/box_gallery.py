"""The pictures on the page of an evaluation of boxes."""

import base64
from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np

from lithoscope.datasets.overlays import Colour, class_colours, overlay
from lithoscope.datasets.pictures import Rgb
from lithoscope.drawings.charts import new_figure, picture_bytes
from lithoscope.inference.tiling import Box
from lithoscope.scoring.box_comparison import BoxComparison, Marks
from lithoscope.scoring.box_scores import RECALLS, Ranking
from lithoscope.scoring.gallery import PANEL_SIDE, VERDICT_PALETTE, Exhibit, data_url


def box_exhibit(
    name: str, rgb: Rgb, window: Box, comparison: BoxComparison, classes: Sequence[str]
) -> Exhibit:
    """`rgb` shows the `window` of the picture."""
    colours = list(class_colours(classes).values())
    small = overlay(rgb, [], PANEL_SIDE)
    panels = [
        _framed(small, window, ((marks[marks.labels == at], pen) for at, pen in enumerate(colours)))
        for marks in (comparison.reference, comparison.found)
    ]
    judged = {one: marks[_inside(marks, window)] for one, marks in comparison.judged.items()}
    pale = (small // 2 + 120).astype(np.uint8)
    panels.append(_framed(pale, window, ((judged[one], VERDICT_PALETTE[one]) for one in judged)))
    counts = [
        f"{len(marks.labels)} {one.name.lower()}"
        for one, marks in judged.items()
        if len(marks.labels)
    ]
    return Exhibit(name, ", ".join(counts) or "no box in either", tuple(map(data_url, panels)))


def _inside(marks: Marks, window: Box) -> Any:
    return ((marks.middles >= window[:2]) & (marks.middles < window[2:])).all(axis=1)


def _framed(rgb: Rgb, window: Box, layers: Iterable[tuple[Marks, Colour]]) -> Rgb:
    rgb, zoom = rgb.copy(), rgb.shape[1] / window.width
    for marks, colour in layers:
        near = (marks.corners[:, :2] < window[2:]) & (marks.corners[:, 2:] > window[:2])
        corners = (marks.corners[near.all(axis=1)] - np.tile(window[:2], 2)) * zoom
        for x0, y0, x1, y1 in corners.round().astype(int).tolist():
            for pen, width in (((255, 255, 255), 3), (colour, 2)):
                cv2.rectangle(rgb, (x0, y0), (x1, y1), pen, width)
    return rgb


def draw_curves(rankings: Sequence[Ranking], classes: Sequence[str]) -> str:
    """Precision by recall and F1 by confidence, as a data URL."""
    figure = new_figure(10, 4.2, 110)
    by_recall, by_score = figure.subplots(1, 2)
    steps, lines = np.linspace(0, 1, 201), {}
    for (name, colour), ranking in zip(class_colours(classes).items(), rankings, strict=True):
        if ranking.true_count:
            pen, used = np.divide(colour, 255), np.array([ranking.threshold])
            (lines[name],) = by_recall.plot(RECALLS, ranking.precision_by_recall(), color=pen)
            by_score.plot(steps, ranking.f1(steps), color=pen)
            by_score.plot(used, ranking.f1(used), "o", color=pen, clip_on=False)
    by_recall.set(xlabel="Recall", ylabel="Precision", title="Precision by recall, at IoU 0.5")
    by_score.set(
        xlabel="Least confidence", ylabel="F1", title="F1, with a dot at the threshold used"
    )
    for axes in (by_recall, by_score):
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(color="#e5e5e5")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=5, frameon=False)
    return "data:image/png;base64," + base64.b64encode(picture_bytes(figure)).decode()
