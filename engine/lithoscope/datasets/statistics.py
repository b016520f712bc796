"""How much of each class a dataset holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class ClassStatistics:
    """`percent` is of the pixels on which the class is known, and None if there are none."""

    tiles: int = 0
    pixels: int = 0
    known_pixels: int = 0
    percent: float | None = None

    def add(self, pixels: int, known_pixels: int) -> None:
        self.tiles += pixels > 0
        self.pixels += pixels
        self.known_pixels += known_pixels
        self.percent = 100 * self.pixels / self.known_pixels if self.known_pixels else None

    def __str__(self) -> str:
        tiles = "1 tile" if self.tiles == 1 else f"{self.tiles:,} tiles"
        return f"{tiles}, {self.percent:.2f}%" if self.tiles else "none"


@dataclass
class SplitStatistics:
    pictures: int = 0
    tiles: int = 0
    classes: dict[str, ClassStatistics] = field(default_factory=dict)


def statistics_table(splits: Mapping[str, SplitStatistics]) -> list[list[str]]:
    """A column for each split, and under the totals a row for each class."""
    sides = list(splits.values())
    return [
        ["", *splits],
        ["pictures", *(f"{side.pictures:,}" for side in sides)],
        ["tiles", *(f"{side.tiles:,}" for side in sides)],
        *([name, *(str(side.classes[name]) for side in sides)] for name in sides[0].classes),
    ]


def aligned(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
