"""The pack that a run starts from: an earlier one with other classes, or an untrained one."""

import shutil
import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lithoscope.datasets.pictures import LabelledPicture
from lithoscope.errors import LithoscopeError
from lithoscope.inference.careful import FOUNDATION_GRAPH
from lithoscope.inference.foundation import WINDOW
from lithoscope.inference.loading import gpu_hardware, torch_gpu
from lithoscope.networks.loading import Stages, after_background, load_stages, save_stages
from lithoscope.packs.manifest import NETWORK, Pack, PackClass, is_linear
from lithoscope.training.material import pixel_size_mm

SMALLEST_LINE_PX = 30
SMALLEST_PATCH_PX = 200
# Pictures enough to tell whether a class is drawn as lines.
SAMPLED_PICTURES = 20


def training_device(device: str) -> str:
    gpu = torch_gpu() if device != "cpu" and gpu_hardware() else None
    if device not in ("auto", "cpu", gpu):
        raise LithoscopeError(
            f"The device {device} is not available: it needs such a GPU and its driver. "
            "Choose the device auto or cpu, or run doctor to see what is missing."
        )
    return gpu or "cpu"


def class_for(key: str, base: Pack, pictures: Sequence[LabelledPicture]) -> PackClass:
    """The class as `base` has it, or a new one, judged at a scale that the pictures can teach."""
    known = next((one for one in base.classes if one.key == key), None)
    if known is None:
        sample = pictures[:: 1 + len(pictures) // SAMPLED_PICTURES]
        kinds = [s.kind for p in sample for s in p.read_shapes() or () if s.class_name == key]
        linear = is_linear(key) or 2 * kinds.count("line") > len(kinds)
        smallest = SMALLEST_LINE_PX if linear else SMALLEST_PATCH_PX
        known = PackClass(key, min_area_px=smallest, linear=linear, reduction=1 if linear else 2)
    side = statistics.median(min(picture.size) for picture in pictures)
    return known if side >= 0.7 * WINDOW * known.reduction else replace(known, reduction=1)


def draft_pack(
    base: Pack,
    folder: Path,
    name: str,
    classes: Sequence[PackClass],
    pictures: Sequence[LabelledPicture],
) -> Pack:
    """A pack that has a scale keeps it, since what it knows already was learned there."""
    size = base.pixel_size_mm or pixel_size_mm(pictures)
    return replace(
        base,
        network_file=folder / NETWORK,
        name=name,
        classes=tuple(classes),
        channels=after_background(len(classes)),
        pixel_size_mm=size and float(f"{size:.6g}"),
        pixel_size_range_mm=(round(size / 16, 4), round(size * 2, 4)) if size else (),
    )


def draft_stages(base: Pack, pack: Pack, *, from_scratch: bool = False) -> Stages:
    """The networks of `base` with the classes of `pack`, saved into the folder of `pack`."""
    stages = load_stages(base)
    if from_scratch:
        stages = Stages.untrained(pack, pretrained=True)
    else:
        stages = Stages(stages.small, stages.head if pack.foundation else None)
        rows = [base.keys.index(key) if key in base.keys else None for key in pack.keys]
        for stage in stages.by_name.values():
            stage.choose_classes(rows)
    if pack.foundation:
        if not (graph := base.folder / FOUNDATION_GRAPH).is_file():
            raise LithoscopeError(f"{graph} is missing. Copy the whole pack again.")
        shutil.copyfile(graph, pack.folder / FOUNDATION_GRAPH)
    save_stages(stages, pack)
    return stages
