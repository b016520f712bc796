"""A pack's `pack.json`, as typed values."""

import json
import math
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from lithoscope.errors import LithoscopeError
from lithoscope.records import MALFORMED, record_of

FORMAT_VERSION = 1
MANIFEST = "pack.json"
NETWORK = "model.onnx"
TASKS = ("segment", "detect")
GRADES = ("I", "II", "III")
ACTIVATIONS = ("sigmoid", "softmax", "none")
SMALLEST_TILE, LARGEST_TILE = 16, 4096
REDUCTIONS = (1, 2, 4)
# Encoders halve a picture five times, so a tile's sides are multiples of this.
STRIDE = 32


def is_linear(key: str) -> bool:
    """Whether a class's name says that it has a length and a width."""
    return any(word in key.lower() for word in ("crack", "fissur", "fractur"))


@dataclass(frozen=True)
class PackClass:
    """`linear` classes get centre lines. Defects under `min_area_px` model pixels are dropped.

    A careful stage judges where the first scores above `proposal`, on a picture `reduction` times
    smaller: patches need a wider view than cracks, and less detail.

    A detector's label may be three things at once. `damage`, `material` and `grade` then fill the
    survey's class, material and grade.
    """

    key: str
    threshold: float = 0.5
    min_area_px: int = 0
    linear: bool = False
    proposal: float = 0.05
    reduction: int = 1
    damage: str | None = None
    material: str | None = None
    grade: str | None = None

    def __post_init__(self) -> None:
        _require(isinstance(self.key, str) and bool(self.key.strip()), "a class has no name")
        _require(0 < self.threshold < 1, f"the threshold of {self.key} is not between 0 and 1")
        _require(self.min_area_px >= 0, f"min_area_px of {self.key} is negative")
        _require(0 < self.proposal < 1, f"the proposal of {self.key} is not between 0 and 1")
        _require(self.reduction in REDUCTIONS, f"reduction must be one of {REDUCTIONS}")
        _require(self.grade in (None, *GRADES), f"the grade of {self.key} is not one of {GRADES}")


@dataclass(frozen=True)
class Preprocessing:
    """What is done to a picture before the network sees it, in training and ever after.

    `denoise` is the difference in grey levels that counts as noise. `contrast` is a factor about
    mid-grey, and `brightness` is added, in grey levels.
    """

    denoise: float = 0.0
    contrast: float = 1.0
    brightness: float = 0.0

    def __post_init__(self) -> None:
        _require(0 <= self.denoise <= 255, "denoise is not between 0 and 255")
        _require(0 < self.contrast <= 10, "contrast is not between 0 and 10")
        _require(abs(self.brightness) <= 255, "brightness is not between -255 and 255")


@dataclass(frozen=True)
class Published:
    """A file of weights in a Hugging Face repository."""

    repository: str
    file: str
    sha256: str
    megabytes: int

    def __post_init__(self) -> None:
        _require(bool(re.fullmatch(r"[\w.-]+/[\w.-]+", self.repository)), "no such repository")
        _require(bool(re.fullmatch(r"[\w.-]+\.safetensors", self.file)), "no safetensors file")


@dataclass(frozen=True)
class Foundation(Published):
    """The frozen weights under a careful stage, which reads features after the blocks `taps`."""

    taps: tuple[int, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(min(self.taps, default=0) > 0, "the foundation's taps must be positive")


@dataclass(frozen=True)
class Pack:
    """A model and its settings.

    `mean` and `std` apply to RGB from 0 to 1. `activation` is what still has to be applied to the
    network's output, and `channels` is each class's channel in it, if they are not in order.
    `fixed_shape` is the height and width of a network that takes no other.
    `pixel_size_mm` is the scale that the model learned at, to which images are resampled.
    `network` tells `lithoscope.networks` how to rebuild the model in torch.
    A pack with a `foundation` has a second, careful stage.
    `layout` says how a detector's output is arranged. Of two like boxes that overlap by more than
    `overlap_iou`, it keeps one.
    """

    network_file: Path
    name: str
    classes: tuple[PackClass, ...]
    task: str = "segment"
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)
    activation: str = "sigmoid"
    channels: tuple[int, ...] = ()
    tile_size: int = 768
    tile_margin: int = 32
    fixed_shape: tuple[int, ...] = ()
    pixel_size_mm: float | None = None
    pixel_size_range_mm: tuple[float, ...] = ()
    network: dict[str, Any] = field(default_factory=dict)
    foundation: Foundation | None = None
    preprocessing: Preprocessing | None = None
    layout: str = ""
    overlap_iou: float = 0.5

    def __post_init__(self) -> None:
        _require(self.task in TASKS, f"its task is '{self.task}', not one of {TASKS}")
        _require(bool(self.classes), "it lists no classes")
        _require(0 < self.overlap_iou <= 1, "overlap_iou is not between 0 and 1")
        _require(len(set(self.keys)) == len(self.keys), "it lists a class twice")
        _require(len(self.mean) == len(self.std) == 3, "mean and std need three numbers each")
        _require(all(map(math.isfinite, self.mean + self.std)), "mean and std must be numbers")
        _require(min(self.std) > 0, "std must be positive")
        _require(self.activation in ACTIVATIONS, f"activation must be one of {ACTIVATIONS}")
        _require(len(self.channels) in (0, len(self.classes)), "each class needs one channel")
        _require(min(self.channels, default=0) >= 0, "channels count from 0")
        _require(
            isinstance(self.tile_size, int) and SMALLEST_TILE <= self.tile_size <= LARGEST_TILE,
            f"tile_size must be a whole number from {SMALLEST_TILE} to {LARGEST_TILE}",
        )
        _require(
            isinstance(self.tile_margin, int) and 0 <= 3 * self.tile_margin <= self.tile_size,
            "tile_margin must be a whole number up to a third of tile_size",
        )
        _require(self.pixel_size_mm is None or self.pixel_size_mm > 0, "pixel_size_mm is not > 0")
        _require(len(self.pixel_size_range_mm) in (0, 2), "pixel_size_range_mm needs two numbers")
        _require(
            len(self.fixed_shape) in (0, 2) and all(s >= self.tile_size for s in self.fixed_shape),
            "fixed_shape needs a height and a width, neither under tile_size",
        )
        _require(max(self.fixed_shape, default=0) <= 2 * LARGEST_TILE, "fixed_shape is too large")

    @property
    def folder(self) -> Path:
        return self.network_file.parent

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(one.key for one in self.classes)


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def read_manifest(folder: Path) -> Pack:
    path = folder / MANIFEST
    try:
        settings = json.loads(path.read_bytes())
        _require(isinstance(settings, dict), "it is not a JSON object")
        if settings.pop("format_version") > FORMAT_VERSION:
            raise LithoscopeError(f"{path} was made by a newer Lithoscope. Upgrade to use it.")
        return record_of(Pack, settings, network_file=folder / NETWORK)
    except MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise LithoscopeError(
            f"{path} does not describe a model pack: {cause}. Correct it or copy the pack again."
        ) from error


def write_manifest(pack: Pack, folder: Path) -> None:
    settings = {"format_version": FORMAT_VERSION, **asdict(pack)}
    del settings["network_file"]
    text = json.dumps(settings, indent=2, ensure_ascii=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")
