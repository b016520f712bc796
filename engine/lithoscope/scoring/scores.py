"""The figures of an evaluation. One that would be 0 divided by 0 is None."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

BACKGROUND = "background"
# The scores by which models are compared, and those of each model on each set.
Headline = dict[str, float | None]
CrossTable = dict[str, dict[str, Headline | None]]
TITLES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "map50": "mAP50",
    "map50_95": "mAP50-95",
    "miou_damage": "mIoU of the damage",
}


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
    kappa: float | None
    classes: dict[str, ClassScores]
    background: ClassScores
    confusion: Confusion

    def headline(self) -> Headline:
        means = {
            name: mean(getattr(one, name) for one in self.classes.values())
            for name in ("precision", "recall", "f1")
        }
        return {"miou_damage": self.miou_damage, **means}

    def table(self) -> list[list[str]]:
        heads = ["IoU", "Precision", "Recall", "F1", "Centre-line F1", "Found %", "Reference %"]
        return [["", *heads]] + [
            [
                name,
                *map(figure, (one.iou, one.precision, one.recall, one.f1, one.centre_line_f1)),
                figure(one.found_percent, 2),
                figure(one.reference_percent, 2),
            ]
            for name, one in self.classes.items()
        ]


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


@dataclass(frozen=True)
class BoxConfusion:
    """As `Confusion`, in boxes."""

    classes: list[str]
    boxes: list[list[int]]


@dataclass(frozen=True)
class DetectionScores(BoxScores):
    """`kappa` is of the ground that boxes cover, and the other two of objects that both marked."""

    kappa: float | None
    class_kappa: float | None
    grade_kappa: float | None
    classes: dict[str, BoxScores]
    grades: dict[str, BoxScores]
    confusion: BoxConfusion

    def headline(self) -> Headline:
        names = ("map50", "precision", "recall", "f1", "map50_95")
        return {name: getattr(self, name) for name in names}

    def table(self) -> list[list[str]]:
        names = ("precision", "recall", "f1", "map50", "map50_95")
        graded = ((f"Grade {grade}", one) for grade, one in self.grades.items())
        return [["", *(TITLES[name] for name in names), "Found", "Reference"]] + [
            [
                title,
                *(figure(getattr(one, n)) for n in names),
                f"{one.found:,}",
                f"{one.reference:,}",
            ]
            for title, one in (*self.classes.items(), *graded, ("All", self))
        ]


def kappa(classes: Sequence[Sequence[float]]) -> float | None:
    """Cohen's, from how much of each class both sides chose, each side chose, and there was in all.

    Summing disagreement class by class gives the usual figure, and also serves where they overlap.
    """
    observed = sum(one + other - 2 * both for both, one, other, _ in classes)
    by_chance = sum(
        one + other - 2 * one * other / total for _, one, other, total in classes if total
    )
    return 1 - observed / by_chance if by_chance > 1e-9 else None


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None


def figure(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def cross_tables(cross: CrossTable) -> dict[str, list[list[str]]]:
    """For each score, a row for each model and a column for each set."""
    first = next(iter(cross.values()), {})
    return {
        TITLES[name]: [["", *first]]
        + [
            [model, *(figure(one[name] if one else None) for one in cells.values())]
            for model, cells in cross.items()
        ]
        for name in next(iter(first.values()), None) or ()
    }
