"""What each class of damage is called, and how it is drawn."""

import re
import tomllib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lithoscope.errors import LithoscopeError
from lithoscope.records import MALFORMED, record_of

SHIPPED = Path(__file__).with_name("taxonomy.toml")

# Each hatch of lines, as the angles of its lines, anticlockwise from the horizontal.
HATCH_ANGLES = {
    "diagonal": (45,),
    "back_diagonal": (135,),
    "horizontal": (0,),
    "vertical": (90,),
    "cross": (0, 90),
    "diagonal_cross": (45, 135),
    "shallow": (20,),
    "back_shallow": (160,),
    "steep": (70,),
    "back_steep": (110,),
    "shallow_cross": (20, 160),
}
HATCHES = ("solid", "dots", *HATCH_ANGLES)

# For classes that users name. The shipped classes use none of these colours, which are Paul Tol's.
SPARE_COLOURS = ("#332288", "#aa4499", "#882255", "#44aa99", "#999933", "#117733", "#cc6677")
SPARE_HATCHES = ("shallow", "back_shallow", "steep", "back_steep", "shallow_cross")


@dataclass(frozen=True)
class DamageClass:
    """`materials` are those on which it is to be expected. `iscs` is its term in the ICOMOS-ISCS
    glossary and `aat` its Getty id, where it has them."""

    key: str
    term: str
    colour: str
    hatch: str
    materials: Sequence[str] = field(default=(), compare=False)
    iscs: str = ""
    aat: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch("#[0-9a-fA-F]{6}", self.colour):
            raise ValueError(f"the colour of {self.key} is not written as #rrggbb")
        if self.hatch not in HATCHES:
            raise ValueError(f"the hatch of {self.key} is not one of {', '.join(HATCHES)}")

    @property
    def rgb(self) -> tuple[int, int, int]:
        red, green, blue = bytes.fromhex(self.colour[1:])
        return red, green, blue


@dataclass(frozen=True)
class Taxonomy:
    classes: tuple[DamageClass, ...]

    def describe(self, key: str) -> DamageClass:
        """A class that is not listed gets a look of its own, the same in every survey."""
        for listed in self.classes:
            if listed.key == key:
                return listed
        seed = zlib.crc32(key.encode())
        term = key.replace("_", " ")
        return DamageClass(
            key,
            term[:1].upper() + term[1:],
            SPARE_COLOURS[seed % len(SPARE_COLOURS)],
            SPARE_HATCHES[seed % len(SPARE_HATCHES)],
        )


def load_taxonomy(path: Path | None = None) -> Taxonomy:
    """The shipped classes, with those of a user's file added or in their place."""
    try:
        tables: dict[str, Any] = {}
        for file in filter(None, (SHIPPED, path)):
            tables |= tomllib.loads(file.read_text(encoding="utf-8-sig"))
        return Taxonomy(tuple(record_of(DamageClass, tables[key], key=key) for key in tables))
    except MALFORMED as error:
        raise LithoscopeError(
            f"{path} is not a taxonomy: {error}. Give each class a term, a colour and a hatch, "
            f"as {SHIPPED.name} does."
        ) from error
