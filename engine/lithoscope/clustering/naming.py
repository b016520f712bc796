"""The classes that a user gives to clusters."""

import re

from lithoscope.errors import LithoscopeError
from lithoscope.survey.taxonomy import load_taxonomy

UNNAMED = re.compile(r"cluster_\d+")
PAIR = re.compile(r"\s*(?:cluster[ _]?)?(\d{1,3})\s*[=:]\s*([^=:]*[^=:\s])\s*", re.IGNORECASE)


def cluster_key(number: int) -> str:
    return f"cluster_{number}"


def read_names(text: str) -> dict[int, str]:
    """Text such as "1=moisture, 4=Salt crust" as each number's class."""
    known = {
        spelling.casefold(): one.key
        for one in load_taxonomy().classes
        for spelling in (one.key, one.term)
    }
    names: dict[int, str] = {}
    for part in filter(str.strip, re.split(r"[,;\n]", text)):
        if not (pair := PAIR.fullmatch(part)):
            raise LithoscopeError(
                f"'{part.strip()}' does not name a cluster. Write names as 1=moisture, 4=erosion."
            )
        number, name = int(pair[1]), known.setdefault(pair[2].casefold(), pair[2])
        if names.setdefault(number, name) != name:
            raise LithoscopeError(f"Cluster {number} has two names. Give it one.")
    return names


def classes_of(count: int, names: dict[int, str]) -> list[str | None]:
    """Each cluster's class. Once some are named, the others are left out."""
    numbers = range(1, count + 1)
    if unknown := [number for number in names if number not in numbers]:
        raise LithoscopeError(
            f"There is no cluster {unknown[0]}: they go from 1 to {count}. Name them with the same "
            "image and settings as the run in which you saw them."
        )
    return [names.get(number) if names else cluster_key(number) for number in numbers]
