"""Score a survey against a surveyor's plan, a window at a time on its image's own pixels."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import DatasetWriter
from rasterio.windows import Window

from lithoscope import progress
from lithoscope.datasets.overlays import class_colours
from lithoscope.datasets.pictures import Rgb
from lithoscope.datasets.shapes import IGNORE, Mask
from lithoscope.datasets.tracing import Drawn, in_pixels
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.grid import Grid
from lithoscope.imagery.orthophoto import Orthophoto
from lithoscope.inference.tiling import Box
from lithoscope.scoring.classes import linear_classes, match_classes
from lithoscope.scoring.comparison import Comparison, Pair, Tally, Verdict
from lithoscope.scoring.evaluation import Evaluation
from lithoscope.scoring.gallery import (
    VERDICT_PALETTE,
    Exhibit,
    agreement_panel,
    data_url,
    exhibit,
    window_of,
    worst_and_typical,
)
from lithoscope.scoring.plan_reading import Plan
from lithoscope.survey.reading import Survey, image_of
from lithoscope.survey.runs import has_lines
from lithoscope.threads import each_in_parallel

AGREEMENT_FILE = "agreement.tif"
WINDOW = 1024
# Thinning looks as far as a crack is wide, and must give the same line on both sides of a seam.
HALO = 64
OVERVIEW_SIDE = 1100


@dataclass(frozen=True)
class _Sheets:
    """The survey and the plan, ready to be laid over each other."""

    found: Drawn
    seen: Drawn
    plan: Plan
    matches: dict[str, list[str]]
    linear: frozenset[str]
    tolerance: int

    def compare(self, box: Box, halo: int = 0) -> Comparison:
        """Only `box` is known, but the masks reach `halo` beyond it."""
        outer = box.grown(halo)
        scored: Mask = np.zeros((outer.height, outer.width), np.bool_)
        scored[box.within(outer)] = self.plan.area.mask(box) if self.plan.area else True
        unknown = self.plan.drawn.mask(outer, [IGNORE])
        pairs = {}
        for name, keys in self.matches.items():
            reference = self.plan.drawn.mask(outer, [name])
            known = scored & self.seen.mask(outer, keys) & (reference | ~unknown)
            if self.plan.seen:
                known &= self.plan.seen.mask(outer, [name])
            pairs[name] = Pair(self.found.mask(outer, keys), reference, known)
        return Comparison(pairs, self.linear, self.tolerance)


def score_survey(survey: Survey, plan: Plan, tolerance: int, folder: Path) -> Evaluation:
    """Only where the survey looked for a class is it scored. The map is written in `folder`."""
    grid, counted = survey.grid, survey.counted
    matches, notes = match_classes(plan.classes, survey.classes, "the survey")
    lines = [key for key in survey.classes if has_lines(key, survey.runs)]
    sheets = _Sheets(
        in_pixels(grid, [one.key for one in counted], [one.shape for one in counted]),
        in_pixels(grid, survey.classes, [survey.seen(key) for key in survey.classes]),
        plan,
        matches,
        linear_classes(matches, lines),
        tolerance,
    )
    extent = Box(0, 0, grid.width, grid.height)
    boxes = [
        box
        for top in range(0, grid.height, WINDOW)
        for left in range(0, grid.width, WINDOW)
        if sheets.seen.near(box := Box(left, top, left + WINDOW, top + WINDOW).clipped(extent))
    ]

    def score(box: Box) -> tuple[Tally, Rgb]:
        comparison = sheets.compare(box, HALO + tolerance)
        return comparison.tally(), comparison.verdicts[box.within(box.grown(HALO + tolerance))]

    total, wrong, overview = Tally(), {}, _Overview(extent)
    with _agreement_file(folder / AGREEMENT_FILE, grid) as file, progress.step(0, 0.9):
        for index, (tally, verdicts) in enumerate(each_in_parallel(score, boxes)):
            box = boxes[index]
            total.add(tally)
            if tally.background.total > tally.background.agreed:
                wrong[index] = float(tally.wrong)
            file.write(verdicts, 1, window=Window(box.left, box.top, box.width, box.height))
            overview.add(box, verdicts)
    if not total.background.total:
        raise LithoscopeError(
            f"{survey.path} saw none of the ground to be scored. Check the area of interest."
        )
    worst, typical = worst_and_typical(wrong)
    with image_of(survey.runs[-1]) as image:
        # From top to bottom, as some formats cannot be read backwards.
        shown = {i: _exhibit(sheets, boxes[i], image) for i in sorted(worst + typical)}
    return Evaluation(
        subject=survey.path.name,
        reference=plan.name,
        settings={
            "scored_px": total.background.total,
            "pixel_size_mm": grid.pixel_size_mm and round(grid.pixel_size_mm, 4),
            "tolerance_px": tolerance,
        },
        scores=total.scores(list(matches)),
        notes=[*plan.notes, *notes],
        worst=[shown[index] for index in worst],
        typical=[shown[index] for index in typical],
        agreement=AGREEMENT_FILE,
        overview=overview.picture(),
    )


def _exhibit(sheets: _Sheets, box: Box, image: Orthophoto | None) -> Exhibit:
    colours = class_colours(list(sheets.matches))
    return exhibit(*window_of(image, box), sheets.compare(box), colours)


@contextmanager
def _agreement_file(path: Path, grid: Grid) -> Iterator[DatasetWriter]:
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.Env(GDAL_CACHEMAX=32 * 2**20),
        rasterio.open(
            path,
            "w",
            driver="GTiff",
            width=grid.width,
            height=grid.height,
            count=1,
            dtype="uint8",
            crs=grid.crs,
            transform=grid.transform,
            nodata=int(Verdict.NOT_SCORED),
            tiled=True,
            compress="deflate",
            zlevel=1,
            sparse_ok=True,
            bigtiff="if_safer",
        ) as file,
    ):
        file.write_colormap(1, VERDICT_PALETTE)
        file.update_tags(1, **{f"VALUE_{int(one)}": one.name.lower() for one in Verdict})
        yield file


class _Overview:
    """The whole map, small. A cell shows the gravest verdict in it, so no hairline is lost."""

    def __init__(self, extent: Box) -> None:
        longest = max(extent.width, extent.height)
        self._step = min(WINDOW, 2 ** max(0, int(math.log2(longest / OVERVIEW_SIDE))))
        cells = [math.ceil(side / self._step) for side in (extent.height, extent.width)]
        self._cells = np.zeros(cells, np.uint8)

    def add(self, box: Box, verdicts: Rgb) -> None:
        step = self._step
        padded = np.pad(verdicts, [(0, -box.height % step), (0, -box.width % step)])
        rows = padded.reshape(-1, step, padded.shape[1]).max(axis=1)
        cells = np.maximum.reduce([rows[:, offset::step] for offset in range(step)])
        top, left = box.top // step, box.left // step
        self._cells[top : top + cells.shape[0], left : left + cells.shape[1]] = cells

    def picture(self) -> str:
        blank = np.full((*self._cells.shape, 3), 210, np.uint8)
        return data_url(agreement_panel(self._cells, blank, OVERVIEW_SIDE))
