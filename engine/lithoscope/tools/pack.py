"""Someone else's model, or a smaller copy of a pack, as a pack."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from lithoscope import progress
from lithoscope.compression.results import Change, change_table
from lithoscope.datasets.statistics import aligned
from lithoscope.errors import LithoscopeError
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.evaluate import evaluate
from lithoscope.tools.label_options import Rename
from lithoscope.tools.training_options import PackFolder

MOST_PRUNED = 0.9


@dataclass(frozen=True)
class PackResult:
    """`difference` is the largest between the pack's output and the imported model's."""

    output: Path
    task: str
    classes: list[str]
    difference: float | None
    change: Change | None

    def summary(self) -> str:
        lines = [f"Classes: {', '.join(self.classes)}"]
        if self.difference is not None:
            lines.append(f"Largest difference from the model's own output: {self.difference:.2g}")
        if self.change:
            lines.append(aligned(change_table(self.change)))
        return "\n".join([*lines, f"Pack: {self.output}"])


@tool("Import or shrink a model", group="Models")
def pack(
    model: Annotated[
        Path,
        About(
            "Model",
            "An .onnx file, an ultralytics .pt file, a pack, or an mmsegmentation config. "
            "A config is Python that will run: use only one that you trust.",
            kind="model",
        ),
    ],
    *,
    output: PackFolder,
    checkpoint: Annotated[
        Path | None,
        About("Checkpoint", "The .pth file of a config. It is read as weights only.", kind="file"),
    ] = None,
    classes: Annotated[
        str | None,
        About("Classes", "Each output's name, such as background,crack, if the file has none."),
    ] = None,
    normalisation: Annotated[
        Literal["auto", "imagenet", "0-1", "0-255"],
        About("Normalisation", "Of an .onnx file's input. auto is its metadata's."),
    ] = "auto",
    tile_size: Annotated[
        int | None,
        About(
            "Tile size",
            "For a config or an .onnx file. By default the size that it names.",
            unit="pixels",
            minimum=64,
            maximum=4096,
            advanced=True,
        ),
    ] = None,
    pixel_size_mm: Annotated[
        float | None,
        About(
            "Pixel size",
            "The scale that the model learned at. Images are then resampled to it.",
            unit="mm",
            minimum=0.001,
            maximum=100_000,
        ),
    ] = None,
    quantize: Annotated[bool, About("Quantize", "Compute in INT8.")] = False,
    prune: Annotated[
        float | None,
        About(
            "Prune",
            "The share of the inner channels to remove, as 0.3 or as 30 for percent.",
            minimum=0,
            maximum=100 * MOST_PRUNED,
        ),
    ] = None,
    pictures: Annotated[
        Path | None,
        About(
            "Pictures",
            "An image or a folder like those that the pack will see, to calibrate on. With a "
            "labelled folder, the change in score is measured too.",
            kind="source",
        ),
    ] = None,
    rename: Rename = None,
) -> PackResult:
    """Make a pack from an ONNX, ultralytics or mmsegmentation model, or make a pack smaller.

    An imported model's output is checked against the pack's. Quantizing and pruning report the
    measured change in size, speed and score.
    """
    from lithoscope.compression.sources import bring_in
    from lithoscope.packs.destinations import check_output
    from lithoscope.packs.importing import at_scale
    from lithoscope.packs.manifest import MANIFEST, write_manifest
    from lithoscope.storage import staged_folder, staging_folder

    share = prune / 100 if prune and prune >= 1 else prune
    if share and share > MOST_PRUNED:
        raise LithoscopeError(f"At most {MOST_PRUNED:.0%} of the channels can be pruned.")
    shrinks = bool(quantize or share)
    if pictures and not shrinks:
        raise LithoscopeError("Pictures serve to quantize or prune. Add one, or leave them out.")
    check_output(output, model)
    names = classes.split(",") if classes else []
    name = output.absolute().name
    outdated = ("weights.safetensors", "careful.onnx", "foundation.onnx", "curves.png")
    with staged_folder(output, MANIFEST, outdated) as draft, staging_folder(output) as scratch:
        with progress.step(0, 0.3 if shrinks else 1):
            made, difference = bring_in(
                model, scratch if shrinks else draft, checkpoint, names, normalisation, tile_size
            )
        made = replace(at_scale(made, pixel_size_mm) if pixel_size_mm else made, name=name)
        write_manifest(made, made.folder)
        change = None
        if shrinks:
            from lithoscope.compression.shrinking import shrink_and_measure

            def score(folder: Path) -> tuple[str, float | None]:
                assert pictures
                scores = evaluate(
                    pictures, output=scratch / "scores", model=folder, fast=True, rename=rename
                )
                boxes = scores.shapes == "boxes"
                measure = f"{'mAP50' if boxes else 'Damage mIoU'} ({scores.settings['split']})"
                return measure, scores.map50 if boxes else scores.miou_damage

            with progress.step(0.3, 1):
                change = shrink_and_measure(made, draft, pictures, share, quantize, score)
    return PackResult(output, made.task, list(made.keys), difference, change)
