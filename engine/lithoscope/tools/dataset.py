"""Labels in any format become tiles with a leak-free split."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from lithoscope.datasets.statistics import SplitStatistics, aligned, statistics_table
from lithoscope.errors import LithoscopeError
from lithoscope.tools.declaration import About, tool
from lithoscope.tools.label_options import ClassName, Complete, Labels, LineWidth, Rename
from lithoscope.tools.options import PixelSize


@dataclass(frozen=True)
class DatasetResult:
    output: Path
    tiles: Annotated[int, About("Number of tiles")]
    classes: list[str]
    splits: dict[str, SplitStatistics]
    contact_sheet: Annotated[Path, About("Contact sheet", suffix=".jpg")]

    def summary(self) -> str:
        table = aligned(statistics_table(self.splits))
        return f"{table}\nDataset: {self.output}\nCheck the labels on {self.contact_sheet}"


@tool("Build a dataset", group="Models")
def dataset(
    sources: Annotated[
        list[Path],
        About(
            "Labelled sources",
            "Folders of masks or of YOLO, COCO, Labelme, Pascal VOC or CVAT labels, reviewed "
            "surveys, or an orthophoto with a layer of examples.",
            kind="source",
        ),
    ],
    *,
    output: Annotated[Path, About("Dataset", "The folder to write.", kind="folder", written=True)],
    labels: Labels = None,
    complete: Complete = None,
    format: Annotated[
        Literal["masks", "yolo", "coco"],
        About("Label format", "Only masks can say that ground is unknown."),
    ] = "masks",
    tile_size: Annotated[
        int,
        About(
            "Tile size",
            "Larger pictures are cut into equal parts no longer than this.",
            unit="pixels",
            minimum=64,
            maximum=16_384,
        ),
    ] = 640,
    val: Annotated[
        float,
        About(
            "Validation share",
            "Of the pictures that are not already in a train, val or test folder.",
            unit="percent",
            minimum=0,
            maximum=90,
        ),
    ] = 20.0,
    test: Annotated[float, About("Test share", unit="percent", minimum=0, maximum=90)] = 10.0,
    rename: Rename = None,
    class_name: ClassName = None,
    line_width: LineWidth = 3.0,
    pixel_size_mm: PixelSize = None,
    seed: Annotated[int, About("Seed", "Another seed gives another split.", advanced=True)] = 0,
) -> DatasetResult:
    """Turn labels in any format into tiles, split for training, validation and testing.

    The tiles of one photo, and photos that show the same ground, stay on one side of the split.
    The folder also holds class statistics, and a contact sheet on which to check the labels.
    """
    from lithoscope.datasets.building import Recipe, build_dataset
    from lithoscope.datasets.layout import is_labelled_folder
    from lithoscope.datasets.manifest import CONTACT_SHEET
    from lithoscope.datasets.sources import read_source

    if not sources:
        raise LithoscopeError("Give at least one labelled source.")
    if val + test >= 100:
        raise LithoscopeError("The validation and test shares leave nothing to train on.")
    sources = list({source.resolve(): source for source in sources}.values())
    mapped = [source for source in sources if not is_labelled_folder(source)]
    if (labels or complete) and len(mapped) != 1:
        raise LithoscopeError(
            f"A layer belongs to one orthophoto or survey, and the sources have {len(mapped)}. "
            "Build a dataset from each orthophoto, then join the datasets."
        )
    sets = [
        read_source(
            source,
            labels=labels if source in mapped else None,
            complete=complete if source in mapped else None,
            class_name=class_name,
            line_width=line_width,
            pixel_size_mm=pixel_size_mm,
        )
        for source in sources
    ]
    recipe = Recipe(format, tile_size, val / 100, test / 100, seed, rename)
    splits = build_dataset(sets, output, recipe)
    tiles = sum(side.tiles for side in splits.values())
    classes = list(next(iter(splits.values())).classes)
    return DatasetResult(output, tiles, classes, splits, output / CONTACT_SHEET)
