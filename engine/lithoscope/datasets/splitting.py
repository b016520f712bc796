"""Split pictures so that no ground is both learned from and tested on."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from lithoscope import progress
from lithoscope.datasets.duplicates import Fingerprint, fingerprint, near_duplicates
from lithoscope.datasets.layout import listed
from lithoscope.datasets.pictures import SPLITS, LabelledPicture, Split
from lithoscope.threads import each_in_parallel

_A_SERIES = 5
_NEARLY_ALL = 0.8
_COPY = 0.97


def split_pictures(
    pictures: Sequence[LabelledPicture], *, val: float = 0.2, test: float = 0.0, seed: int = 0
) -> list[LabelledPicture]:
    """Give every picture a side, keeping each group and its near-duplicates together.

    `val` and `test` are shares of the pictures that have no side yet, met class by class. A
    picture that has a side keeps it, but is left out if a later side shows the same ground.
    """
    looks = list(each_in_parallel(_look_at, pictures))
    groups = _same_ground(pictures, [look for look, _ in looks])
    shares: dict[Split, float] = {"train": 1 - val - test, "val": val, "test": test}
    sides: dict[int, Split] = {}
    free = []
    for group in groups:
        if given := [side for index in group if (side := pictures[index].split)]:
            sides |= dict.fromkeys(group, max(given, key=SPLITS.index))
        else:
            free.append(group)
    sides |= _deal(free, [classes for _, classes in looks], shares, random.Random(seed))
    leaking = {i for i, picture in enumerate(pictures) if picture.split not in (None, sides[i])}
    if leaking:
        progress.warn(
            f"Left out {len(leaking)} of the pictures, because a validation or test picture "
            f"shows the same ground: {listed(pictures[i].name for i in sorted(leaking))}."
        )
    leaders = {index: pictures[group[0]].group for group in groups for index in group}
    return [
        replace(picture, split=sides[index], group=leaders[index])
        for index, picture in enumerate(pictures)
        if index not in leaking
    ]


def joined(keys: Sequence[Hashable], pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Indices in groups: those with equal keys, and the two of each pair, are in one."""
    sets = DisjointSet(range(len(keys)))
    first: dict[Hashable, int] = {}
    for index, key in enumerate(keys):
        sets.merge(first.setdefault(key, index), index)
    for one, other in pairs:
        sets.merge(one, other)
    return sorted(sorted(group) for group in sets.subsets())


def _look_at(picture: LabelledPicture) -> tuple[Fingerprint, set[str]]:
    if (shapes := picture.read_shapes()) is not None:
        present = {shape.class_name for shape in shapes}
    else:
        present = {name for name, mask in picture.read_labels().masks.items() if mask.any()}
    return fingerprint(picture.read_rgb()), present


def _same_ground(
    pictures: Sequence[LabelledPicture], prints: Sequence[Fingerprint]
) -> list[list[int]]:
    keys = [picture.group for picture in pictures]
    # Windows of one orthophoto never overlap, however much its tiles or bricks repeat.
    pairs = {
        (one, other): likeness
        for (one, other), likeness in near_duplicates(prints).items()
        if pictures[one].path != pictures[other].path
    }
    groups = joined(keys, pairs)
    if len(pictures) < _A_SERIES or max(map(len, groups)) <= _NEARLY_ALL * len(pictures):
        return groups
    stricter = joined(keys, [pair for pair, likeness in pairs.items() if likeness >= _COPY])
    if stricter != groups:
        progress.warn(
            "Nearly all the pictures overlap or look alike, so only copies were kept together. "
            "Scores on this split will flatter a model; add pictures of other walls."
        )
    return stricter


def _deal(
    groups: list[list[int]],
    classes: Sequence[set[str]],
    shares: dict[Split, float],
    rng: random.Random,
) -> dict[int, Split]:
    """Rare classes first; each group goes to the side that is furthest short of its rarest one."""
    contents = [Counter(name for index in g for name in classes[index] or {""}) for g in groups]
    totals = sum(contents, Counter[str]())
    rarest = [min(content, key=lambda name: (totals[name], name)) for content in contents]
    order = rng.sample(range(len(groups)), len(groups))
    order.sort(key=lambda number: (totals[rarest[number]], -len(groups[number])))
    held: dict[Split, Counter[str]] = defaultdict(Counter)
    sizes = Counter[Split]()
    open_sides = [side for side in SPLITS if shares[side] > 0]
    sides: dict[int, Split] = {}
    for number in order:
        name = rarest[number]
        side = min(
            open_sides,
            key=lambda side: (
                # Training gets the first example of every class, and then no side stays empty.
                held[side][name] > 0 or side != "train",
                sizes[side] > 0,
                (held[side][name] + 0.5) / shares[side],
            ),
        )
        held[side] += contents[number]
        sizes[side] += len(groups[number])
        sides |= dict.fromkeys(groups[number], side)
    return sides
