"""A labelled dataset becomes a pack of its own classes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from lithoscope.datasets.statistics import aligned
from lithoscope.errors import LithoscopeError, require_extra
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.label_options import LineWidth, Rename
from lithoscope.tools.options import Device, PixelSize
from lithoscope.tools.training_options import PackFolder, Seed, StartingPack, Steps
from lithoscope.training.results import Budget, ClassScore, score_table


@dataclass(frozen=True)
class TrainResult:
    output: Path
    curves: Annotated[Path, About("Training curves", suffix=".png")]
    steps: dict[str, int]
    classes: dict[str, ClassScore]

    def summary(self) -> str:
        table = aligned(score_table(self.classes))
        return f"On the validation pictures:\n{table}\nCurves: {self.curves}\nPack: {self.output}"


@tool("Train a model", group="Models", extra="train")
def train(
    dataset: Annotated[
        Path,
        About(
            "Dataset",
            "A folder from Build a dataset, any labelled folder, or a reviewed survey.",
            kind="source",
        ),
    ],
    *,
    output: PackFolder,
    arch: Annotated[
        Literal["two-stage", "small"],
        About("Architecture", "small has no careful stage: faster, and worse on other sites."),
    ] = "two-stage",
    minutes: Annotated[
        float, About("Time", "For the whole run.", unit="minutes", minimum=0.1, maximum=10_000)
    ] = 20.0,
    model: StartingPack = None,
    from_scratch: Annotated[
        bool,
        About(
            "From scratch",
            "Start from ImageNet weights instead of the pack's. This needs several times as long.",
            advanced=True,
        ),
    ] = False,
    rename: Rename = None,
    line_width: LineWidth = 3.0,
    pixel_size_mm: PixelSize = None,
    device: Device = "auto",
    steps: Steps = None,
    seed: Seed = 0,
) -> TrainResult:
    """Train a model on a labelled dataset, by the starter's recipe.

    The pack knows the dataset's classes and no others. Validation pictures choose the checkpoint
    and the thresholds, and test pictures are never read. If a run is interrupted, start it again
    with the same settings: it goes on from its last checkpoint.
    """
    budget = Budget(60 * minutes, steps)
    require_extra("train", "Training")
    from lithoscope.datasets.renaming import parse_renames
    from lithoscope.datasets.sources import read_source
    from lithoscope.packs.loading import load_pack

    base = load_pack(model)
    if model and base.network and arch == "two-stage" and not base.foundation:
        raise LithoscopeError(f"{model} has no careful stage. Choose the architecture small.")
    labelled = read_source(dataset, line_width=line_width, pixel_size_mm=pixel_size_mm)
    labelled = labelled.renamed(parse_renames(rename, labelled.classes)).spelled_like(base.keys)

    from lithoscope.training.cards import CURVES
    from lithoscope.training.drafts import check_output, training_device
    from lithoscope.training.full_training import Settings, train_pack

    check_output(output)
    settings = Settings(arch == "two-stage", from_scratch, seed, training_device(device))
    scores, taken = train_pack(labelled, base, output, budget, settings)
    return TrainResult(output, output / CURVES, taken, scores)
