"""A labelled dataset becomes a pack of its own classes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from lithoscope.datasets.statistics import aligned
from lithoscope.detectors.methods import choose_method
from lithoscope.tools import detector_options as switches
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.label_options import LineWidth, Rename
from lithoscope.tools.options import Device, PixelSize
from lithoscope.tools.training_options import (
    Brightness,
    Contrast,
    Denoise,
    PackFolder,
    Seed,
    Steps,
)
from lithoscope.training.results import Budget, Scores, score_table

MINUTES = 20


@dataclass(frozen=True)
class TrainResult:
    output: Path
    curves: Annotated[Path, About("Training curves", suffix=".png")]
    steps: dict[str, int]
    classes: Scores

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
        Literal[
            "auto",
            "two-stage",
            "small",
            "pspnet",
            "knet",
            "swin",
            "yolo11",
            "yolo11-swds",
            "yolo-dense",
        ],
        About(
            "Architecture",
            "auto is two-stage, or small with a teacher, or yolo11 from a detector, or the "
            "recipe's. small has no careful stage: faster, and worse on other sites. pspnet, knet "
            "and swin are the papers' segmenters, and need the extra mmseg. The yolo ones find "
            "boxes, and need the extra yolo.",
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
    model: Annotated[
        Path | None,
        About(
            "Start from",
            "A pack made by teach or train, or for a detector an ultralytics .pt file. The starter "
            "pack by default.",
            kind="model",
        ),
    ] = None,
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
    shsa: switches.Shsa = True,
    routing_attention: switches.RoutingAttention = True,
    pixels_iou: switches.PixelsIou = True,
    grabcut: switches.Grabcut = True,
    superpixel_loss: switches.SuperpixelLoss = True,
    graph_loss: switches.GraphLoss = True,
    class_weights: switches.ClassWeights = True,
    mosaic: switches.Mosaic = True,
    rename: Rename = None,
    line_width: LineWidth = 3.0,
    pixel_size_mm: PixelSize = None,
    device: Device = "auto",
    steps: Steps = None,
    seed: Seed = 0,
) -> TrainResult:
    """Train a model on a labelled dataset: a segmenter or a detector, ours or the papers'.

    The pack knows the dataset's classes and no others. Validation pictures choose the checkpoint
    and the thresholds, and test pictures are never read. If a run is interrupted, start it again
    with the same settings: it goes on from its last checkpoint.
    """
    from lithoscope.datasets.renaming import parse_renames
    from lithoscope.datasets.sources import read_source
    from lithoscope.packs.destinations import check_output
    from lithoscope.packs.loading import load_pack
    from lithoscope.tools.training_checks import check_choices, usual_architecture
    from lithoscope.training.recipes import PAPER_NETWORKS, choose_recipe

    preprocessing = {"denoise": denoise, "contrast": contrast, "brightness": brightness}
    usual = usual_architecture(model, teacher)
    chosen = choose_recipe(recipe, arch, usual, loss, crop, preprocessing)
    method = choose_method(
        chosen.architecture, shsa=shsa, routing_attention=routing_attention,
        pixels_iou=pixels_iou, grabcut=grabcut, superpixel_loss=superpixel_loss,
        graph_loss=graph_loss, class_weights=class_weights, mosaic=mosaic,
    )  # fmt: skip
    budget = Budget(60 * (minutes or MINUTES), steps or (None if minutes else chosen.steps))
    check_choices(chosen, model, teacher, from_scratch)
    check_output(output, teacher)
    labelled = read_source(dataset, line_width=line_width, pixel_size_mm=pixel_size_mm)
    labelled = labelled.renamed(parse_renames(rename, labelled.classes))

    from lithoscope.training.cards import CURVES
    from lithoscope.training.drafts import training_device

    where = training_device(device)
    scores: Scores
    if method:
        from lithoscope.detectors.starts import choose_start, read_start
        from lithoscope.detectors.training import Settings as DetectorSettings
        from lithoscope.detectors.training import train_detector

        starts = choose_start(model, from_scratch), read_start(teacher) if teacher else None
        scores, taken = train_detector(
            labelled, output, budget, DetectorSettings(method, *starts, seed, where)
        )
        return TrainResult(output, output / CURVES, taken, scores)
    base = load_pack(model)
    labelled = labelled.spelled_like(base.keys)
    if chosen.architecture in PAPER_NETWORKS:
        from lithoscope.training.paper_training import train_paper_network

        scores, taken = train_paper_network(labelled, chosen, output, budget, seed, where)
    else:
        from lithoscope.training.full_training import Settings, train_pack

        settings = Settings(
            chosen.architecture == "two-stage", from_scratch, seed, where,
            load_pack(teacher) if teacher else None, chosen.preprocessing,
        )  # fmt: skip
        scores, taken = train_pack(labelled, base, output, budget, settings)
    return TrainResult(output, output / CURVES, taken, scores)
