"""The figures of an evaluation. One that would be 0 divided by 0 is None."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

BACKGROUND = "background"


@dataclass(frozen=True)
class ClassScores:
    """Of one class against everything else, on the pixels where it is known."""

    iou: float | None
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    centre_line_precision: float | None
    centre_line_recall: float | None
    centre_line_f1: float | None
    found_percent: float | None
    reference_percent: float | None
    agreed_px: int
    extra_px: int
    missed_px: int
    known_px: int


@dataclass(frozen=True)
class Confusion:
    """Pixels, with a row for each class of the reference and a column for each class found."""

    classes: list[str]
    pixels: list[list[int]]


@dataclass(frozen=True)
class Scores:
    """`miou` and `macc` count the background as a class, and `miou_damage` does not."""

    miou: float | None
    miou_damage: float | None
    macc: float | None
    accuracy: float | None
    classes: dict[str, ClassScores]
    background: ClassScores
    confusion: Confusion


@dataclass(frozen=True)
class BoxScores:
    """`found`, `reference` and `right` count boxes. A right one has an IoU of at least 0.5."""

    precision: float | None
    recall: float | None
    f1: float | None
    map50: float | None
    map50_95: float | None
    found: int
    reference: int
    right: int


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None


def figure(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def scores_table(classes: dict[str, ClassScores]) -> list[list[str]]:
    heads = ["IoU", "Precision", "Recall", "F1", "Centre-line F1", "Found %", "Reference %"]
    return [["", *heads]] + [
        [
            name,
            *map(figure, (one.iou, one.precision, one.recall, one.f1, one.centre_line_f1)),
            figure(one.found_percent, 2),
            figure(one.reference_percent, 2),
        ]
        for name, one in classes.items()
    ]
