"""Class names that a user changes, typed as `old=new`."""

import re
from collections.abc import Iterable, Sequence

from lithoscope.datasets.layout import class_name_of, folded, listed
from lithoscope.errors import LithoscopeError


def parse_renames(entries: Iterable[str] | None, classes: Sequence[str]) -> dict[str, str | None]:
    """New names for some of `classes`; None, typed as `old=`, drops a class."""
    renames: dict[str, str | None] = {}
    for entry in entries or ():
        # Several may share one box in QGIS, but a class may have a comma in its name.
        for pair in re.split("[,;]", entry) if entry.count("=") > 1 else [entry]:
            if not pair.strip():
                continue
            old, equals, new = (part.strip() for part in pair.partition("="))
            if not equals:
                raise LithoscopeError(f"Write the renaming {pair!r} as old=new.")
            if not (matches := [name for name in classes if folded(name) == folded(old)]):
                raise LithoscopeError(
                    f"There is no class {old!r} to rename. The labels have {listed(classes, 12)}."
                )
            renames |= dict.fromkeys(matches, class_name_of(new) if new else None)
    return renames
