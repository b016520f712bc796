"""Where a model finds damage that the labels lack."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.label_options import LineWidth, Rename
from lithoscope.tools.options import Device, Fast, Model, PixelSize


@dataclass(frozen=True)
class SecondLookResult:
    output: Path
    count: Annotated[int, About("Number of places")]
    classes: dict[str, int]
    page: Annotated[Path, About("Page of places", suffix=".html")]
    table: Annotated[Path, About("Table of places", suffix=".csv")]

    def summary(self) -> str:
        counts = "".join(f"\n  {key}: {count}" for key, count in self.classes.items())
        return f"Places to review: {self.count}{counts}\nPage: {self.page}"


@tool("Second look at labels", group="Models")
def second_look(
    source: Annotated[Path, About("Labelled folder", "All its splits are read.", kind="folder")],
    *,
    output: Annotated[
        Path, About("Second look", "The folder to write.", kind="folder", written=True)
    ],
    model: Model = None,
    fast: Fast = False,
    rename: Rename = None,
    line_width: LineWidth = 3.0,
    pixel_size_mm: PixelSize = None,
    device: Device = "auto",
) -> SecondLookResult:
    """List where a segmenter finds damage that the labels lack, largest first, for review.

    People who trace for hours miss fine cracks. The labels are left as they are.
    """
    from lithoscope.datasets.layout import is_labelled_folder
    from lithoscope.datasets.renaming import parse_renames
    from lithoscope.datasets.sources import read_source
    from lithoscope.packs.loading import load_pack
    from lithoscope.scoring import second_look as looking
    from lithoscope.scoring.sittings import Trial, pack_sitting
    from lithoscope.storage import staged_folder

    if source.exists() and not is_labelled_folder(source):
        raise LithoscopeError(
            f"{source} is not a labelled folder. Make one from it with Build a dataset, or map "
            "the orthophoto into its survey again: the new predictions are what the review lacks."
        )
    if output.resolve().is_relative_to(source.resolve()):
        raise LithoscopeError(f"{output} lies in {source}. Name a folder outside it.")
    labelled = read_source(source, line_width=line_width, pixel_size_mm=pixel_size_mm)
    labelled = labelled.renamed(parse_renames(rename, labelled.classes))
    trial = Trial(load_pack(model), fast, device, sensitivity=50)
    sitting = pack_sitting(labelled, "all", trial)
    with staged_folder(output, looking.PAGE_FILE) as draft:
        with progress.step(0, 0.9):
            omissions = looking.find_omissions(sitting, trial)
        with progress.step(0.9, 1):
            looking.write_second_look(sitting, omissions, draft)
    classes = dict(Counter(one.key for one in omissions))
    return SecondLookResult(
        output, len(omissions), classes, output / looking.PAGE_FILE, output / looking.TABLE_FILE
    )
