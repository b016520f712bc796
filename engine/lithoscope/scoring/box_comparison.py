"""Found boxes beside a reference's, and the scores that pool over pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from lithoscope.datasets.shapes import Shape
from lithoscope.packs.manifest import GRADES
from lithoscope.quantities.rules import level_of
from lithoscope.scoring.box_pairs import (
    LEAST_IOU,
    UNPAIRED,
    Floats,
    Indices,
    Overlaps,
    rectangles,
    share_in_crowd,
)
from lithoscope.scoring.box_scores import Ranking, box_scores, rank_boxes
from lithoscope.scoring.comparison import Verdict
from lithoscope.scoring.scores import BACKGROUND, BoxConfusion, DetectionScores, kappa


@dataclass(frozen=True)
class Marks:
    """The boxes on one picture. `levels` are grades from 1 to 3, or 0 for none."""

    corners: Floats
    labels: Indices
    scores: Floats
    levels: Indices

    @classmethod
    def around(cls, shapes: Sequence[Shape], labels: Sequence[int], scores: Any = None) -> Self:
        return cls(
            shapely.bounds([one.stated_box or one.footprint for one in shapes]).reshape(-1, 4),
            np.array(labels, np.intp),
            np.array([one.confidence for one in shapes] if scores is None else scores, float),
            np.array([level_of(str(one.grade)) or 0 for one in shapes], np.intp),
        )

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def middles(self) -> Floats:
        return (self.corners[:, :2] + self.corners[:, 2:]) / 2


@dataclass(frozen=True)
class BoxComparison:
    """One picture, of which the `ground` was scored. `thresholds` has each class's."""

    candidates: Marks
    reference: Marks
    thresholds: Sequence[float]
    ground: shapely.Geometry
    crowds: Marks = field(default_factory=lambda: Marks.around([], []))

    @cached_property
    def found(self) -> Marks:
        """The candidates that a user would be shown, but for those that only a crowd explains."""
        least = np.asarray(self.thresholds)[self.candidates.labels]
        shown = self.candidates[self.candidates.scores >= least]
        pairs = Overlaps.of(shown, self.reference)
        right = pairs.partners(pairs.same_label) != UNPAIRED
        return shown[right | (share_in_crowd(shown, self.crowds) < LEAST_IOU)]

    @cached_property
    def partners(self) -> Indices:
        """Boxes pair within their class first, and what is left over pairs across classes."""
        pairs = Overlaps.of(self.found, self.reference)
        return pairs.partners(pairs.same_label, ~pairs.same_label)

    @cached_property
    def paired(self) -> tuple[Marks, Marks]:
        has = self.partners != UNPAIRED
        return self.found[has], self.reference[self.partners[has]]

    @cached_property
    def missed(self) -> Marks:
        return self.reference[~np.isin(np.arange(len(self.reference.labels)), self.partners)]

    @cached_property
    def judged(self) -> dict[Verdict, Marks]:
        ours, theirs = self.paired
        return {
            Verdict.MISSED: self.missed,
            Verdict.EXTRA: self.found[self.partners == UNPAIRED],
            Verdict.CONFUSED: ours[ours.labels != theirs.labels],
            Verdict.AGREED: ours[ours.labels == theirs.labels],
        }

    def counts(self) -> dict[str, int]:
        return {one.name.lower(): len(marks.labels) for one, marks in self.judged.items()}

    def areas(self) -> Floats:
        """For each class and then the background: what both, the found and the reference cover."""
        found, reference = (self._covers(marks) for marks in (self.found, self.reference))
        both = shapely.intersection(found, reference)
        areas = shapely.area(np.stack([both, found, reference], axis=1))
        shared, ours, theirs = areas[-1]
        areas[-1] = self.ground.area - np.array([ours + theirs - shared, ours, theirs])
        return areas

    def _covers(self, marks: Marks) -> Any:
        boxes = rectangles(marks.corners)
        chosen = [boxes[marks.labels == label] for label in range(len(self.thresholds))]
        covers = [shapely.disjoint_subset_union_all(some) for some in (*chosen, boxes)]
        return shapely.intersection(covers, self.ground)


def score_boxes(
    pictures: Sequence[BoxComparison], classes: Sequence[str]
) -> tuple[DetectionScores, list[Ranking]]:
    """With each class's ranking, from which its curves are drawn."""
    rankings = _ranked(pictures)
    by_grade = {
        grade: box_scores(_ranked([_of_level(one, level) for one in pictures]))
        for level, grade in enumerate(GRADES, 1)
    }
    graded = all(
        any(getattr(one, side).levels.any() for one in pictures)
        for side in ("candidates", "reference")
    )
    labels = np.zeros((len(classes) + 1,) * 2, int)
    levels = np.zeros((len(GRADES) + 1,) * 2, int)
    for one in pictures:
        ours, theirs = one.paired
        np.add.at(labels, (theirs.labels + 1, ours.labels + 1), 1)
        np.add.at(labels[:, 0], one.missed.labels + 1, 1)
        np.add.at(labels[0], one.judged[Verdict.EXTRA].labels + 1, 1)
        np.add.at(levels, (theirs.levels, ours.levels), 1)
    areas = np.sum([one.areas() for one in pictures], axis=0)
    ground = sum(one.ground.area for one in pictures)
    scores = DetectionScores(
        **vars(box_scores(rankings)),
        kappa=kappa([(*row, ground) for row in areas.tolist()]),
        class_kappa=_kappa_of(labels[1:, 1:]),
        grade_kappa=_kappa_of(levels[1:, 1:]),
        classes={name: box_scores([one]) for name, one in zip(classes, rankings, strict=True)},
        grades={
            grade: one for grade, one in by_grade.items() if graded and (one.found or one.reference)
        },
        confusion=BoxConfusion([BACKGROUND, *classes], labels.tolist()),
    )
    return scores, rankings


def _ranked(pictures: Sequence[BoxComparison]) -> list[Ranking]:
    found, true = [one.candidates for one in pictures], [one.reference for one in pictures]
    return rank_boxes(found, true, pictures[0].thresholds, [one.crowds for one in pictures])


def _of_level(picture: BoxComparison, level: int) -> BoxComparison:
    found, true = (
        marks[marks.levels == level] for marks in (picture.candidates, picture.reference)
    )
    return replace(picture, candidates=found, reference=true)


def _kappa_of(table: NDArray[Any]) -> float | None:
    sums = np.column_stack([table.diagonal(), table.sum(axis=0), table.sum(axis=1)])
    return kappa([(*row, int(table.sum())) for row in sums.tolist()])
