"""What `teach` and `train` are given, and what they report. It imports without torch."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from lithoscope.scoring.scores import BoxScores, figure

# A smaller change on a few pictures is chance.
LEAST_GAIN = 0.005


@dataclass(frozen=True)
class Budget:
    """The time for a whole run from now on or, with `steps`, that many steps for each stage."""

    seconds: float
    steps: int | None = None
    started: float = field(default_factory=time.monotonic)

    def left(self) -> float:
        """On a slow machine, loading must not eat all the time for learning."""
        return max(self.started + self.seconds - time.monotonic(), self.seconds / 2)


@dataclass(frozen=True)
class ClassScore:
    """`measure` names the figures. They are None where no picture was there to examine on."""

    measure: str
    before: float | None
    after: float | None
    fast_before: float | None
    fast_after: float | None

    @property
    def helped(self) -> bool | None:
        if self.before is None or self.after is None:
            return None
        # Measured against what was left to gain, so that 0.998 to 1 counts.
        return self.after - self.before > LEAST_GAIN * (1 - self.before)


Scores = Mapping[str, ClassScore | BoxScores]


def score_table(scores: Scores) -> list[list[str]]:
    heading = ["Class", "Measure", "Before", "After", "Fast, before", "Fast, after"]
    rows = []
    for key, one in scores.items():
        if isinstance(one, BoxScores):
            heading = ["Class", "Boxes", "Precision", "Recall", "mAP50", "mAP50-95"]
            label, figures = (
                str(one.reference),
                (one.precision, one.recall, one.map50, one.map50_95),
            )
        else:
            label, figures = one.measure, (one.before, one.after, one.fast_before, one.fast_after)
        rows.append([key, label, *map(figure, figures)])
    return [heading, *rows]
