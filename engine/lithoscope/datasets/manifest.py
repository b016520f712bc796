"""`dataset.json`: what a dataset knows about its tiles that label formats cannot hold."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from lithoscope.datasets.layout import reading
from lithoscope.datasets.statistics import SplitStatistics
from lithoscope.errors import LithoscopeError
from lithoscope.records import record_of

MANIFEST = "dataset.json"
CONTACT_SHEET = "contact_sheet.jpg"
FORMAT_VERSION = 1
_VERSION_KEY = "lithoscope_dataset"


@dataclass(frozen=True)
class Origin:
    """Where a tile came from. `unlabelled` are the dataset's classes that its source lacks."""

    picture: str
    box: Sequence[int]
    group: int
    unlabelled: Sequence[str]
    pixel_size_m: float | None

    def __post_init__(self) -> None:
        if self.pixel_size_m is not None and self.pixel_size_m <= 0:
            raise ValueError("pixel_size_m is not above 0")


def write_manifest(
    folder: Path, origins: Mapping[str, Origin], statistics: Mapping[str, SplitStatistics]
) -> None:
    document = {
        _VERSION_KEY: FORMAT_VERSION,
        "statistics": {split: asdict(one) for split, one in statistics.items()},
        "tiles": {stem: asdict(origin) for stem, origin in origins.items()},
    }
    (folder / MANIFEST).write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def read_origins(path: Path | None) -> dict[str, Origin]:
    """By file stem. Empty for another program's file of the same name."""
    if path is None:
        return {}
    with reading(path, "JSON"):
        document = json.loads(path.read_bytes())
        if not isinstance(document, dict) or _VERSION_KEY not in document:
            return {}
        if document[_VERSION_KEY] > FORMAT_VERSION:
            raise LithoscopeError(f"{path} was made by a newer Lithoscope. Upgrade to use it.")
        return {stem: record_of(Origin, origin) for stem, origin in document["tiles"].items()}
