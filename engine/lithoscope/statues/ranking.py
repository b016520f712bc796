"""Every statue's best references, and the groups that they form."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.inference.runtime import core_count
from lithoscope.statues.fused import FusedIndex, Indices, thumbnails
from lithoscope.statues.hashes import HashIndex, hashed
from lithoscope.statues.keypoints import Keypoints, SiftIndex
from lithoscope.statues.pictures import Statue
from lithoscope.statues.preparing import WORKING_SIDE, Preparation, prepare
from lithoscope.statues.windows import Floats
from lithoscope.threads import thread_pool

MOST_IN_MATRIX = 10_000
MOST_STATUES, MOST_FOR_SIFT = 200_000, 1000
SHORTLIST = 100
PREVIEW_SIDE = 112
# What each percent of damage takes off a reference's score, for its rank alone.
DAMAGE_COST = 0.3
# The least score that counts as alike. Unrelated hashes agree in half their bits.
LEAST_ALIKE, LEAST_ALIKE_HASH = {"fused": 35, "sift": 30}, 75
# A statue is linked to those that are this share of the way from the usual score to its best.
LINK_SHARE, LINKS = 0.7, 20


class Index(Protocol):
    def between(self, rows: Indices, columns: Indices) -> Floats: ...


@dataclass(frozen=True)
class Catalogue:
    """The statues that could be read. `previews` are JPEG files, and `kept` their places."""

    statues: list[Statue]
    kept: list[int]
    previews: list[bytes]
    blank: Floats
    index: Index
    failed: dict[str, str]

    def scores(self, rows: Indices, columns: Indices) -> Floats:
        scores = self.index.between(rows, columns)
        scores[self.blank[rows]] = 0
        scores[:, self.blank[columns]] = 0
        _, down, across = np.intersect1d(rows, columns, return_indices=True)
        scores[down, across] = 100
        return scores


@dataclass(frozen=True)
class Ranking:
    """For each statue, its references from the best down, their scores, and its group or 0."""

    references: list[Indices]
    scores: list[Floats]
    groups: Indices
    matrix: Floats | None


def catalogue(
    statues: Sequence[Statue], method: str, preparation: Preparation, mirror: bool, outlined: bool
) -> Catalogue:
    most = MOST_FOR_SIFT if method == "sift" else MOST_STATUES
    if len(statues) > most:
        raise LithoscopeError(
            f"{len(statues):,} statues are past the limit of {most:,} for the method {method}. "
            "Compare them in parts, or use the method fused."
        )

    def described(statue: Statue) -> tuple[Any, bytes, bool] | str:
        try:
            picture = statue.read(2 * WORKING_SIDE if method != "fused" else WORKING_SIDE)
        except LithoscopeError as error:
            return str(error)
        framings = prepare(picture, preparation, outlined)
        description: Any
        if method == "fused":
            description = thumbnails(framings)
        elif method == "sift":
            fitted = framings.framed.fitted(WORKING_SIDE)
            views = (fitted, fitted.mirrored()) if mirror else (fitted,)
            description = [Keypoints.of(view, 300) for view in views]
        else:
            description = hashed(framings.prepared, method, mirror)
        # A little larger is left as it is, since shrinking would cost as much as hashing.
        shown = picture if max(picture.size) <= 2 * PREVIEW_SIDE else picture.fitted(PREVIEW_SIDE)
        preview = cv2.imencode(".jpg", shown.rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[
            1
        ].tobytes()
        return description, preview, picture.is_blank

    kept, rows, failed = [], [], {}
    with thread_pool(core_count()) as pool:
        for place, row in enumerate(pool.map(described, statues)):
            if isinstance(row, str):
                failed[statues[place].name] = row
                progress.warn(row)
            else:
                kept.append(place)
                rows.append(row)
            progress.advance((place + 1) / len(statues))
    if len(rows) < 2:
        raise LithoscopeError(f"Comparing needs two statues, and {len(rows)} could be read.")
    descriptions, previews, blank = zip(*rows, strict=True)
    index: Index
    if method == "fused":
        index = FusedIndex(descriptions, mirror)
    else:
        index = SiftIndex(descriptions) if method == "sift" else HashIndex(descriptions)
    chosen = [statues[place] for place in kept]
    return Catalogue(chosen, kept, list(previews), np.array(blank), index, failed)


def rank(found: Catalogue, method: str, top: int) -> Ranking:
    everyone = np.arange(len(found.statues))
    matrix = found.scores(everyone, everyone) if len(everyone) <= MOST_IN_MATRIX else None
    cost = DAMAGE_COST * np.array([one.damaged_percent or 0 for one in found.statues])
    references, scores, links = [], [], []
    for row, (others, values) in enumerate(_candidates(found, matrix, max(top, SHORTLIST))):
        usable = (others != row) & (values > 0) & ~found.blank[others] & ~found.blank[row]
        others, values = others[usable], values[usable]
        order = np.lexsort((others, cost[others] - values))[:top]
        references.append(others[order])
        scores.append(values[order])
        links.append(_links(others, values, LEAST_ALIKE.get(method, LEAST_ALIKE_HASH)))
    return Ranking(references, scores, _groups(links), matrix)


def score_rows(found: Catalogue, matrix: Floats | None) -> Iterator[Floats]:
    """The whole matrix, row by row, whether or not it fits in memory."""
    everyone = np.arange(len(found.statues))
    if matrix is not None:
        yield from matrix
        return
    for start in range(0, len(everyone), 2000):
        with progress.step(start / len(everyone), min(1, (start + 2000) / len(everyone))):
            block = found.scores(everyone[start : start + 2000], everyone)
        yield from block


def _candidates(
    found: Catalogue, matrix: Floats | None, length: int
) -> Iterator[tuple[Indices, Floats]]:
    if matrix is None and isinstance(found.index, FusedIndex):
        yield from found.index.shortlisted(length)
        return
    for values in score_rows(found, matrix):
        others = np.argpartition(-values, min(length, len(values) - 1))[: length + 1]
        yield others, values[others]


def _links(others: Indices, scores: Floats, least: float) -> dict[int, float]:
    """The statues that stand out among one's candidates, and by how much."""
    if not len(scores):
        return {}
    usual = np.median(scores) if len(scores) > LINKS // 2 else min(least, scores.min())
    lead = scores - usual
    best = np.argsort(-lead, kind="stable")[:LINKS]
    best = best[(lead[best] >= LINK_SHARE * lead.max()) & (scores[best] >= least)]
    return dict(zip(others[best].tolist(), lead[best].tolist(), strict=True))


def _groups(links: list[dict[int, float]]) -> Indices:
    """Each statue joins the group that it has most links to. Group 1 is the largest."""
    labels = list(range(len(links)))
    for _ in range(10):
        before = labels.copy()
        for statue, row in enumerate(links):
            pull: dict[int, float] = {}
            for other, weight in row.items():
                pull[labels[other]] = pull.get(labels[other], 0) + weight
            labels[statue] = max(pull, key=pull.__getitem__, default=labels[statue])
        if labels == before:
            break
    sizes = Counter(labels).most_common()
    numbers = {label: number * (size > 1) for number, (label, size) in enumerate(sizes, 1)}
    return np.array([numbers[label] for label in labels])
