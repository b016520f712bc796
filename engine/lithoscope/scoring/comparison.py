"""Found masks beside reference masks, and the counts that add up over pictures."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lithoscope.scoring.counts import CentreLineCounts, Mask, PixelCounts, count
from lithoscope.scoring.scores import BACKGROUND, ClassScores, Confusion, Scores, kappa, mean, ratio


class Verdict(IntEnum):
    """The values of an agreement map."""

    NOT_SCORED = 0
    SOUND = 1
    AGREED = 2
    EXTRA = 3
    MISSED = 4
    CONFUSED = 5


@dataclass(frozen=True)
class Pair:
    """One class on one picture. Only the `known` pixels are scored."""

    found: Mask
    reference: Mask
    known: Mask


@dataclass
class Tally:
    """`confusion` is by reference class and found class, with None for the background."""

    pixels: dict[str, PixelCounts] = field(default_factory=lambda: defaultdict(PixelCounts))
    lines: dict[str, CentreLineCounts] = field(
        default_factory=lambda: defaultdict(CentreLineCounts)
    )
    background: PixelCounts = field(default_factory=PixelCounts)
    confusion: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)
    right: int = 0

    def add(self, other: "Tally") -> None:
        for name, pixels in other.pixels.items():
            self.pixels[name] += pixels
        for name, lines in other.lines.items():
            self.lines[name] += lines
        self.background += other.background
        self.confusion += other.confusion
        self.right += other.right

    @property
    def wrong(self) -> int:
        return self.background.total - self.right

    def scores(self, classes: Sequence[str]) -> Scores:
        damage = {name: _scores(self.pixels[name], self.lines.get(name)) for name in classes}
        background = _scores(self.background, None)
        everything = [*damage.values(), background]
        order = [None, *classes]
        return Scores(
            miou=mean(one.iou for one in everything),
            miou_damage=mean(one.iou for one in damage.values()),
            macc=mean(one.recall for one in everything),
            accuracy=ratio(self.right, self.background.total),
            kappa=kappa(
                [
                    (one.agreed, one.agreed + one.extra, one.agreed + one.missed, one.total)
                    for one in (*(self.pixels[name] for name in classes), self.background)
                ]
            ),
            classes=damage,
            background=background,
            confusion=Confusion(
                [BACKGROUND, *classes],
                [[self.confusion[row, column] for column in order] for row in order],
            ),
        )


def _scores(pixels: PixelCounts, lines: CentreLineCounts | None) -> ClassScores:
    lines = lines or CentreLineCounts()
    return ClassScores(
        iou=pixels.iou,
        accuracy=pixels.accuracy,
        precision=pixels.precision,
        recall=pixels.recall,
        f1=pixels.f1,
        centre_line_precision=lines.precision,
        centre_line_recall=lines.recall,
        centre_line_f1=lines.f1,
        found_percent=pixels.found_percent,
        reference_percent=pixels.reference_percent,
        agreed_px=pixels.agreed,
        extra_px=pixels.extra,
        missed_px=pixels.missed,
        known_px=pixels.total,
    )


@dataclass(frozen=True)
class Comparison:
    """The classes of one picture. Centre lines are compared for those in `linear`."""

    pairs: Mapping[str, Pair]
    linear: frozenset[str]
    tolerance: int

    @cached_property
    def known(self) -> Mask:
        return self._any(pair.known for pair in self.pairs.values())

    @cached_property
    def found(self) -> dict[str, Mask]:
        return {name: pair.found & pair.known for name, pair in self.pairs.items()}

    @cached_property
    def reference(self) -> dict[str, Mask]:
        return {name: pair.reference & pair.known for name, pair in self.pairs.items()}

    @cached_property
    def _extra(self) -> dict[str, Mask]:
        return self._beyond(self.found, self.reference)

    @cached_property
    def _missed(self) -> dict[str, Mask]:
        return self._beyond(self.reference, self.found)

    def tally(self) -> Tally:
        tally = Tally()
        for name, pair in self.pairs.items():
            tally.pixels[name] = PixelCounts.of(pair.found, pair.reference, pair.known)
            tally.confusion[name, name] = tally.pixels[name].agreed
            if name in self.linear:
                tally.lines[name] = CentreLineCounts.of(
                    pair.found, pair.reference, pair.known, self.tolerance
                )
        tally.background = PixelCounts.of(
            ~self._any(self.found.values()), ~self._any(self.reference.values()), self.known
        )
        tally.confusion[None, None] = tally.background.agreed
        # Classes overlap, so one is taken for another only where it is missed and that is extra.
        any_missed, any_extra = self._any(self._missed.values()), self._any(self._extra.values())
        for name, missed in self._missed.items():
            tally.confusion[name, None] = count(missed, ~any_extra)
            for other, extra in self._extra.items():
                tally.confusion[name, other] += count(missed, extra)
        for name, extra in self._extra.items():
            tally.confusion[None, name] = count(extra, ~any_missed)
        tally.right = tally.background.total - count(any_missed | any_extra)
        return tally

    @cached_property
    def verdicts(self) -> NDArray[np.uint8]:
        """A pixel has agreed only if all its classes have."""
        missed, extra = self._any(self._missed.values()), self._any(self._extra.values())
        verdicts = self.known * np.uint8(Verdict.SOUND)
        verdicts[self._any(self.found.values())] = Verdict.AGREED
        verdicts[extra] = Verdict.EXTRA
        verdicts[missed] = Verdict.MISSED
        verdicts[extra & missed] = Verdict.CONFUSED
        return verdicts

    def _any(self, masks: Iterable[Mask]) -> Mask:
        union = np.zeros_like(next(iter(self.pairs.values())).known)
        for mask in masks:
            union |= mask
        return union

    @staticmethod
    def _beyond(masks: dict[str, Mask], others: dict[str, Mask]) -> dict[str, Mask]:
        return {name: rest for name in masks if (rest := masks[name] & ~others[name]).any()}
