"""A labelled dataset becomes a pack of its own classes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from lithoscope.datasets.statistics import aligned
from lithoscope.errors import LithoscopeError, require_extra
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.label_options import LineWidth, Rename
from lithoscope.tools.options import Device, PixelSize
from lithoscope.tools.training_options import (
    Brightness,
    Contrast,
    Denoise,
    PackFolder,
    Seed,
    StartingPack,
    Steps,
)
from lithoscope.training.results import Budget, ClassScore, score_table

MINUTES = 20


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
        Literal["auto", "two-stage", "small", "pspnet", "knet", "swin"],
        About(
            "Architecture",
            "auto is two-stage, or small with a teacher, or the recipe's. small has no careful "
            "stage: faster, and worse on other sites. pspnet, knet and swin are the papers' "
            "networks, and need the extra mmseg.",
        ),
    ] = "auto",
    minutes: Annotated[
        float | None,
        About(
            "Time",
            "For the whole run. By default 20, or as long as a recipe's steps take.",
            unit="minutes",
            minimum=0.1,
            maximum=10_000,
        ),
    ] = None,
    model: StartingPack = None,
    from_scratch: Annotated[
        bool,
        About(
            "From scratch",
            "Start from ImageNet weights instead of the pack's. This needs several times as long.",
            advanced=True,
        ),
    ] = False,
    teacher: Annotated[
        Path | None,
        About("Teacher", "A heavy pack to distil into the one trained.", kind="model"),
    ] = None,
    recipe: Annotated[
        Literal["none", "leshan", "arequipa"],
        About("Recipe", "A paper's settings. Other options override them.", advanced=True),
    ] = "none",
    loss: Annotated[
        Literal["auto", "weighted", "plain"],
        About(
            "Loss",
            "For the papers' networks: cross-entropy weighted by inverse class area, or plain. "
            "auto is the recipe's, or else weighted.",
            advanced=True,
        ),
    ] = "auto",
    crop: Annotated[
        int | None,
        About(
            "Crop",
            "For the papers' networks: the side of a lesson. By default what the time affords.",
            unit="pixels",
            minimum=64,
            maximum=1024,
            advanced=True,
        ),
    ] = None,
    denoise: Denoise = None,
    contrast: Contrast = None,
    brightness: Brightness = None,
    rename: Rename = None,
    line_width: LineWidth = 3.0,
    pixel_size_mm: PixelSize = None,
    device: Device = "auto",
    steps: Steps = None,
    seed: Seed = 0,
) -> TrainResult:
    """Train a model on a labelled dataset: our own networks, or those of the papers.

    The pack knows the dataset's classes and no others. Validation pictures choose the checkpoint
    and the thresholds, and test pictures are never read. If a run is interrupted, start it again
    with the same settings: it goes on from its last checkpoint.
    """
    from lithoscope.training.recipes import PAPER_NETWORKS, choose_recipe

    default = "small" if teacher else "two-stage"
    preprocessing = {"denoise": denoise, "contrast": contrast, "brightness": brightness}
    chosen = choose_recipe(recipe, arch, default, loss, crop, preprocessing)
    arch_name = chosen.architecture
    budget = Budget(60 * (minutes or MINUTES), steps or (None if minutes else chosen.steps))
    require_extra("train", "Training")
    if arch_name in PAPER_NETWORKS:
        require_extra("mmseg", f"The architecture {arch_name}")
        if model or teacher:
            raise LithoscopeError(
                f"The architecture {arch_name} starts from ImageNet weights, and takes no pack to "
                "start from and no teacher. To distil a pack, choose the architecture small."
            )
    from lithoscope.datasets.renaming import parse_renames
    from lithoscope.datasets.sources import read_source
    from lithoscope.packs.loading import load_pack

    base = load_pack(model)
    if model and base.network and arch_name == "two-stage" and not base.foundation:
        raise LithoscopeError(f"{model} has no careful stage. Choose the architecture small.")
    labelled = read_source(dataset, line_width=line_width, pixel_size_mm=pixel_size_mm)
    labelled = labelled.renamed(parse_renames(rename, labelled.classes)).spelled_like(base.keys)

    from lithoscope.training.cards import CURVES
    from lithoscope.training.drafts import check_output, training_device

    check_output(output)
    where = training_device(device)
    if arch_name in PAPER_NETWORKS:
        from lithoscope.training.paper_training import train_paper_network

        scores, taken = train_paper_network(labelled, chosen, output, budget, seed, where)
    else:
        from lithoscope.training.full_training import Settings, train_pack

        settings = Settings(
            arch_name == "two-stage", from_scratch, seed, where,
            load_pack(teacher) if teacher else None, chosen.preprocessing,
        )  # fmt: skip
        scores, taken = train_pack(labelled, base, output, budget, settings)
    return TrainResult(output, output / CURVES, taken, scores)
