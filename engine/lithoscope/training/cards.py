"""The card and the curves that go with a pack made by `teach` or `train`."""

from collections.abc import Sequence
from pathlib import Path

from lithoscope.packs.cards import CARD, markdown_table, write_paragraphs
from lithoscope.packs.manifest import Pack
from lithoscope.training.checkpoints import Point
from lithoscope.training.exams import Mark
from lithoscope.training.results import ClassScore, Scores, score_table

CURVES = "curves.png"

Marks = tuple[Mark, Mark]
"""One class's marks by default and with `--fast`."""


def class_score(linear: bool, before: Marks | None, after: Marks) -> ClassScore:
    if after[0].score is not None:
        measure = "centre-line F1" if linear else "IoU"
    elif after[0].pixels.total:
        measure = "share of sound ground left alone"
    else:
        return ClassScore("not measured", None, None, None, None)
    was, fast_was = (mark.merit for mark in before) if before else (None, None)
    return ClassScore(measure, was, after[0].merit, fast_was, after[1].merit)


def write_card(pack: Pack, origin: str, method: str, scores: Scores, *terms: str) -> None:
    size = pack.pixel_size_mm
    paragraphs = [
        f"# {pack.name}",
        origin,
        f"Classes: {', '.join(pack.keys)}.",
        f"It learned at {size:.3g} mm a pixel, and images of known scale are resampled to that."
        if size
        else "Its pictures had no known scale, so it runs at each image's own resolution.",
        "## Scores",
        method,
        markdown_table(score_table(scores)),
        "## Licence",
        "The terms of your pictures apply, with those of the weights that it started from.",
        *terms,
    ]
    write_paragraphs(pack.folder / CARD, paragraphs)


def draw_curves(curve: Sequence[Point], path: Path, measure: str = "mean of F1 or IoU") -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    for stage in dict.fromkeys(point.stage for point in curve):
        points = [point for point in curve if point.stage == stage]
        steps = [point.step for point in points]
        losses.plot(steps, [point.loss for point in points], "o-", label=f"{stage} stage")
        scores.plot(steps, [float("nan") if p.score is None else p.score for p in points], "o-")
    losses.set(xlabel="Step", title="Training loss")
    scores.set(xlabel="Step", title=f"Validation score ({measure})", ylim=(0, 1))
    losses.legend()
    figure.savefig(path, dpi=110)
