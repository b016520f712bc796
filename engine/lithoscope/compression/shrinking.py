"""A pack with a pruned or quantized network, and what that changed."""

import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from lithoscope import progress, sample
from lithoscope.compression.pruning import prune
from lithoscope.compression.quantizing import quantize
from lithoscope.compression.results import Change, change_table
from lithoscope.compression.samples import as_inputs, has_labels, sample_windows
from lithoscope.detection.detector import Detector
from lithoscope.detection.pictures import picture_boxes
from lithoscope.errors import LithoscopeError
from lithoscope.inference.careful import FOUNDATION_GRAPH, HEAD_GRAPH
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.segmenter import NetworkSegmenter, Rgb
from lithoscope.inference.tiling import picture_masks
from lithoscope.packs.cards import CARD, markdown_table, write_paragraphs
from lithoscope.packs.importing import LICENCE
from lithoscope.packs.manifest import NETWORK, Pack
from lithoscope.packs.writing import write_pack
from lithoscope.storage import staging_folder
from lithoscope.threads import each_in_parallel

TIMED_SECONDS = 1.0
LEAST_AGREEMENT = 0.8


def shrink_and_measure(
    pack: Pack,
    folder: Path,
    pictures: Path | None,
    share: float | None,
    to_int8: bool,
    score: Callable[[Path], tuple[str, float | None]],
) -> Change:
    """Write the smaller pack. `score` names a measure, and takes it of the pack in a folder."""
    if not pictures:
        progress.warn("No pictures were given, so the sample wall stands in for yours.")
    windows = sample_windows(pictures or sample.IMAGE, pack)
    smaller = shrink(pack, folder, windows, share, to_int8)
    progress.advance(0.4)
    fast, faster = speeds([pack, smaller], windows)
    large, small = (one.network_file.stat().st_size / 1e6 for one in (pack, smaller))
    change = Change((large, small), (fast, faster), agreement(pack, smaller, windows))
    if pictures and has_labels(pictures):
        with progress.step(0.5, 0.75):
            measure, before = score(pack.folder)
        with progress.step(0.75, 1):
            change = replace(change, measure=measure, score=(before, score(folder)[1]))
    if faster < fast:
        progress.warn("The smaller pack is slower than the original on this processor.")
    if change.agreement is not None and change.agreement < LEAST_AGREEMENT:
        progress.warn(
            f"What the smaller pack finds has an IoU of only {change.agreement:.2f} with what the "
            "original finds. Check it before you rely on it."
        )
    earlier = pack.folder / CARD
    steps = [f"pruned by {share:.0%}"] if share else []
    paragraphs = [
        f"# {pack.name}",
        f"A copy of the pack below, {' and '.join(steps + ['quantized to INT8'] * to_int8)}.",
        markdown_table(change_table(change)),
        earlier.read_text(encoding="utf-8", errors="replace") if earlier.is_file() else "",
    ]
    write_paragraphs(folder / CARD, paragraphs)
    return change


def shrink(
    pack: Pack, folder: Path, windows: Sequence[Rgb], share: float | None, to_int8: bool
) -> Pack:
    """A careful stage is copied as it is: it runs in INT8 already."""
    graph, inputs = _plain_graph(pack), as_inputs(windows, pack)
    if share:
        progress.say(f"Pruning {share:.0%} of the inner channels")
        graph = prune(graph, inputs, share)
    if to_int8:
        progress.say(f"Quantizing, calibrated on {len(inputs)} windows")
        with staging_folder(folder / NETWORK) as scratch:
            graph = quantize(graph, inputs, scratch)
    for name in (FOUNDATION_GRAPH, HEAD_GRAPH) if pack.foundation else ():
        shutil.copyfile(pack.folder / name, folder / name)
    if (pack.folder / LICENCE).is_file():
        shutil.copyfile(pack.folder / LICENCE, folder / LICENCE)
    # The weights for torch would be those of the old network.
    write_pack(smaller := replace(pack, network_file=folder / NETWORK, network={}), graph)
    return smaller


def _plain_graph(pack: Pack) -> onnx.ModelProto:
    """With the picture as its only input: old exporters list the weights as inputs too."""
    model = onnx.load(pack.network_file)
    graph = model.graph
    if any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in graph.initializer):
        raise LithoscopeError(
            "A model in half precision cannot be made smaller. Export it again in full precision."
        )
    weights = {tensor.name for tensor in graph.initializer}
    for listed in [one for one in graph.input if one.name in weights]:
        graph.input.remove(listed)
    model.ir_version = max(model.ir_version, onnx.IR_VERSION_2019_1_22)
    return model


def speeds(packs: Sequence[Pack], windows: Sequence[Rgb]) -> list[float]:
    """Each bare network's megapixels a second on the CPU: the best of turns taken in step."""
    runtimes = [OnnxRuntime(pack.network_file) for pack in packs]
    (tile,) = as_inputs(windows[:1], packs[0])
    best, started, turns = [0.0] * len(packs), time.perf_counter(), 0
    while (turns := turns + 1) <= 2 or time.perf_counter() - started < TIMED_SECONDS * len(packs):
        for place, runtime in enumerate(runtimes):
            begun = time.perf_counter()
            done = list(each_in_parallel(runtime.run, [tile] * runtime.workers, runtime.workers))
            speed = len(done) * tile[0, 0].size / 1e6 / (time.perf_counter() - begun)
            best[place] = max(best[place], speed)
    return best


def agreement(one: Pack, other: Pack, windows: Sequence[Rgb]) -> float | None:
    """The IoU of what the two networks find, or None if neither finds anything."""
    ours, theirs = (_found(pack, windows) for pack in (one, other))
    either = np.count_nonzero(ours | theirs)
    return float(np.count_nonzero(ours & theirs) / either) if either else None


def _found(pack: Pack, windows: Sequence[Rgb]) -> NDArray[np.bool_]:
    runtime = OnnxRuntime(pack.network_file)

    def marked(rgb: Rgb) -> NDArray[np.bool_]:
        if pack.task != "detect":
            return picture_masks(NetworkSegmenter(pack, runtime), rgb).ravel()
        boxes = picture_boxes(Detector(pack, runtime), rgb)
        covered = np.zeros(rgb.shape[:2], bool)
        for left, top, right, bottom in boxes.corners.round().astype(int):
            covered[top:bottom, left:right] = True
        return covered.ravel()

    return np.concatenate(list(each_in_parallel(marked, windows, runtime.workers)))
