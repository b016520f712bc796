"""What a segmenter finds on one image, as a stream that a survey can be written from."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lithoscope import progress
from lithoscope.cracks.skeleton import skeleton_of
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.grid import Grid
from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import Runs, join
from lithoscope.outlines.tracing import trace
from lithoscope.packs.manifest import Pack, PackClass
from lithoscope.scanning.scan import Scan
from lithoscope.scanning.scanner import Scanner
from lithoscope.scanning.workers import Pending, in_order
from lithoscope.segmentation.assembly import MOST_RUNS, Assembler, Whole
from lithoscope.segmentation.mask_file import write_mask
from lithoscope.segmentation.tiles import MaskScanner, class_found
from lithoscope.survey.defects import Defect
from lithoscope.survey.measuring import measured

# Masks this busy would fill the disk with a survey that nobody could open.
MOST_NOISE_RUNS, NOISE_PX_PER_RUN = 20_000_000, 20
# After this share of those runs, the rest of the image is taken to go on as it began.
NOISE_SAMPLE = 0.1


@dataclass(frozen=True)
class Masks:
    """The method that traces a segmenter's masks."""

    def scanner(self, pack: Pack) -> type[Scanner]:
        return MaskScanner

    def classes(self, pack: Pack) -> dict[str, bool]:
        return {one.key: one.linear for one in pack.classes}

    def defects(self, scan: Scan, mask: Path | None) -> Iterator[list[Defect]]:
        image, pack, workers = scan.scanner.image, scan.scanner.pack, scan.workers
        painted: list[list[Runs]] = [[] for _ in pack.classes]

        def tasks() -> Iterator[tuple[Pending[list[Defect]], bool]]:
            for whole in whole_defects(scan):
                if mask:
                    painted[whole.channel].append(whole.runs)
                kind = pack.classes[whole.channel]
                task = workers.submit(traced, whole, kind, image.grid, image.data_extent)
                yield task, len(whole.runs) > MOST_RUNS / 2

        yield from in_order(tasks(), workers)
        if mask:
            layers = dict(zip(pack.keys, map(join, painted), strict=True))
            write_mask(mask, image, layers, scan.seen)


def whole_defects(scan: Scan) -> Iterator[Whole]:
    scanner = scan.scanner
    extent = scanner.image.data_extent
    assemblers = [
        Assembler(extent, channel, kind, scanner.view.zoom)
        for channel, kind in enumerate(scanner.pack.classes)
    ]
    steps = pixels = 0
    for scanned in scan.tiles():
        core = scanned.tile.core
        pixels += core.width * core.height
        for channel, assembler in enumerate(assemblers):
            runs, shades = class_found(scanned, channel)
            steps += len(runs)
            yield from assembler.add(core, runs, shades)
        noisy = steps > max(NOISE_SAMPLE * MOST_NOISE_RUNS, pixels / NOISE_PX_PER_RUN)
        if noisy and steps / pixels * extent.width * extent.height > MOST_NOISE_RUNS:
            raise LithoscopeError(
                f"The model's masks on {scanner.image.path} are noise: their outlines take a step "
                f"to every {pixels / steps:.0f} pixels, and would pass the limit of "
                f"{MOST_NOISE_RUNS:,} steps. Choose a model that suits this wall, lower the "
                "sensitivity, or map a smaller area."
            )
    for key, assembler in zip(scanner.pack.keys, assemblers, strict=True):
        if assembler.was_cut:
            progress.warn(
                f"Some {key} on {scanner.image.path.name} has an outline of over {MOST_RUNS:,} "
                "steps, and is stored in pieces. Its area is right. Check that the model suits "
                "this wall."
            )


def traced(whole: Whole, kind: PackClass, grid: Grid, extent: Box) -> list[Defect]:
    shapes = trace(whole.runs, whole.defect, whole.piece)
    skeleton = None
    if kind.linear:
        points = skeleton_of(whole.runs[whole.lines], whole.shades, extent)
        skeleton = points, whole.defect[whole.runs.holding(points["key"])]
    return measured(grid, kind.key, shapes, whole.confidence.tolist(), skeleton)
