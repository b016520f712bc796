"""Which class of the reference each class that was found stands for."""

from collections.abc import Iterable, Sequence

from lithoscope import progress
from lithoscope.datasets.layout import folded, listed
from lithoscope.datasets.tracing import UNNAMED_CLASS
from lithoscope.errors import LithoscopeError
from lithoscope.packs.labels import class_named

Matches = dict[str, list[str]]


class NoSharedClassError(LithoscopeError):
    pass


def match_classes(
    labelled: Sequence[str], mapped: Sequence[str], subject: str, every: bool = False
) -> tuple[Matches, list[str]]:
    """For each labelled class that can be scored, the mapped classes it stands for; and notes.

    With `every`, a class that only one side has is scored as well.
    """
    by_name = {folded(name): name for name in mapped}
    matches = {name: [by_name[folded(name)]] for name in labelled if folded(name) in by_name}
    notes = []
    for key in (key for key in mapped if key not in labels_of(matches)):
        free = (name for name in labelled if folded(name) not in by_name)
        if not every and (name := next((one for one in free if _is_a(key, one)), None)):
            matches.setdefault(name, []).append(key)
            notes.append(f"{key} was scored as {name}.")
    if list(labelled) == [UNNAMED_CLASS] and not matches:
        matches = {UNNAMED_CLASS: list(mapped)}
        if len(mapped) > 1:
            notes.append(
                f"The labels do not name their class, so they were compared with all that "
                f"{subject} finds. To score one class, rename them, as in damage={mapped[0]}."
            )
    if not matches:
        raise NoSharedClassError(
            f"The labels have {listed(labelled, 12) or 'no class'}, and {subject} looks for "
            f"{listed(mapped, 12)}. Pair them by renaming, "
            f"as in {(*labelled, 'old')[0]}={(*mapped, 'new')[0]}."
        )
    unknown = [name for name in labelled if name not in matches]
    unlabelled = [name for name in mapped if name not in labels_of(matches)]
    if every:
        return matches | {name: [name] for name in (*unknown, *unlabelled)}, notes
    if unknown:
        notes.append(f"Not scored, as {subject} does not look for them: {listed(unknown, 12)}.")
    for note in notes:
        progress.warn(note)
    if unlabelled:
        notes.append(f"Not scored, as the labels do not have them: {listed(unlabelled, 12)}.")
    return matches, notes


def _is_a(key: str, name: str) -> bool:
    """Whatever the material: brick-crack-II is a crack, and serves for stone-crack-II."""
    found, wanted = class_named(key), class_named(name)
    return found.damage == (wanted.damage or folded(name)) and wanted.grade in (None, found.grade)


def labels_of(matches: Matches) -> dict[str, int]:
    """For each mapped class, the place in `matches` of the labelled one."""
    return {key: label for label, keys in enumerate(matches.values()) for key in keys}


def linear_classes(matches: Matches, linear: Iterable[str]) -> frozenset[str]:
    lines = set(linear)
    return frozenset(name for name, own in matches.items() if lines.intersection(own))
