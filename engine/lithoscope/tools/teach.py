"""A few examples from a site become a pack that suits it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from lithoscope import progress
from lithoscope.errors import require_extra
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.label_options import ClassName, Complete, Labels, LineWidth, Rename
from lithoscope.tools.options import Device, PixelSize
from lithoscope.tools.training_options import PackFolder, Seed, StartingPack, Steps
from lithoscope.training.results import Budget, ClassScore


@dataclass(frozen=True)
class TeachResult:
    output: Path
    helped: Annotated[bool | None, About("Every measured class improved")]
    held_back: Annotated[int, About("Number of pictures held back")]
    classes: dict[str, ClassScore]

    def summary(self) -> str:
        lines = [
            f"{key}: {one.measure} from {one.before:.2f} to {one.after:.2f}, on examples held back"
            + ("" if one.helped else ". That is no better: add more examples.")
            for key, one in self.classes.items()
            if one.helped is not None
        ]
        return "\n".join([*lines, f"Pack: {self.output}"])


@tool("Teach it your site", group="Models", extra="train")
def teach(
    source: Annotated[
        Path,
        About(
            "Orthophoto, survey or labelled folder",
            "An orthophoto with a layer of examples, a reviewed survey, or a labelled folder.",
            kind="source",
        ),
    ],
    *,
    output: PackFolder,
    labels: Labels = None,
    complete: Complete = None,
    model: StartingPack = None,
    minutes: Annotated[
        float, About("Time", "For the whole run.", unit="minutes", minimum=0.1, maximum=600)
    ] = 1.75,
    rename: Rename = None,
    class_name: ClassName = None,
    line_width: LineWidth = 3.0,
    pixel_size_mm: PixelSize = None,
    device: Device = "auto",
    steps: Steps = None,
    seed: Seed = 0,
) -> TeachResult:
    """Adapt a model to your site from about ten examples, in two minutes.

    Trace a few defects as polygons or lines, or review part of a survey: accepted and manual
    features are examples, and rejected ones are counter-examples. A class with a new name is
    added, and the classes that you do not show are kept.

    A fifth of the examples is held back, to tell you whether teaching helped.
    """
    budget = Budget(60 * minutes, steps)
    require_extra("train", "Teaching")
    from lithoscope.datasets.renaming import parse_renames
    from lithoscope.datasets.sources import read_source
    from lithoscope.packs.loading import load_pack

    base = load_pack(model)
    labelled = read_source(
        source,
        labels=labels,
        complete=complete,
        class_name=class_name,
        line_width=line_width,
        pixel_size_mm=pixel_size_mm,
    )
    labelled = labelled.renamed(parse_renames(rename, labelled.classes)).spelled_like(base.keys)

    from lithoscope.packs.destinations import check_output
    from lithoscope.training.drafts import training_device
    from lithoscope.training.teaching import teach_pack

    check_output(output)
    scores, held_back = teach_pack(labelled, base, output, budget, seed, training_device(device))
    for key, score in scores.items():
        if score.helped is None:
            progress.warn(
                f"No example of {key} could be held back, so it is not known whether teaching "
                "helped. Add examples from other parts of the wall."
            )
        elif not score.helped:
            progress.warn(
                f"Teaching did not help {key}: its {score.measure} went from {score.before:.3f} "
                f"to {score.after:.3f}. Keep the earlier model, or check and add to the examples."
            )
    verdicts = [score.helped for score in scores.values() if score.helped is not None]
    return TeachResult(output, all(verdicts) if verdicts else None, held_back, scores)
