"""Score the masks of a pack, or of a second labelling, on labelled pictures."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from lithoscope import progress
from lithoscope.datasets.overlays import class_colours
from lithoscope.datasets.shapes import Mask
from lithoscope.datasets.writing import unique_stems
from lithoscope.errors import LithoscopeError
from lithoscope.inference.loading import load_segmenter
from lithoscope.inference.runtime import core_count
from lithoscope.inference.tiling import picture_masks
from lithoscope.packs.manifest import is_linear
from lithoscope.scoring.classes import linear_classes
from lithoscope.scoring.comparison import Comparison, Pair, Tally
from lithoscope.scoring.evaluation import Evaluation
from lithoscope.scoring.gallery import Exhibit, agreement_image, exhibit, worst_and_typical
from lithoscope.scoring.sittings import Sitting, Trial, as_mapped
from lithoscope.threads import each_in_parallel

AGREEMENT_FOLDER = "agreement"


def score_pack(sitting: Sitting, trial: Trial, tolerance: int, folder: Path) -> Evaluation:
    pack = trial.pack
    segmenter = load_segmenter(pack, trial.device, trial.fast)

    def find(index: int) -> Mapping[str, Mask]:
        picture = sitting.pictures[index]
        rgb, size_mm = as_mapped(picture)
        masks = picture_masks(segmenter, rgb, trial.sensitivity, size_mm)
        assert picture.content.photo
        return dict(zip(pack.keys, map(picture.content.photo.upright, masks), strict=True))

    linear = linear_classes(sitting.matches, (one.key for one in pack.classes if one.linear))
    sitting = replace(sitting, settings=sitting.settings | {"device": segmenter.runtime.device})
    return _score(sitting, find, linear, tolerance, folder, segmenter.runtime.workers)


def score_labelling(sitting: Sitting, tolerance: int, folder: Path) -> Evaluation:
    def find(index: int) -> Mapping[str, Mask]:
        return sitting.others[index].read_labels().masks

    linear = frozenset(filter(is_linear, sitting.matches))
    return _score(sitting, find, linear, tolerance, folder, core_count())


def _score(
    sitting: Sitting,
    find: Callable[[int], Mapping[str, Mask]],
    linear: frozenset[str],
    tolerance: int,
    folder: Path,
    workers: int,
) -> Evaluation:
    """Each picture's agreement map is written under `folder`."""
    pictures, matches = sitting.pictures, sitting.matches
    stems = unique_stems(picture.stem for picture in pictures)
    (folder / AGREEMENT_FOLDER).mkdir()
    # The page's pictures are known only at the end, and the network need not run twice for them.
    packed: dict[int, dict[str, bytes]] = {}

    def compare(index: int) -> Comparison:
        labels, pairs = pictures[index].read_labels(), {}
        none = np.zeros(labels.size, bool)
        for name, bits in packed[index].items():
            found = np.unpackbits(np.frombuffer(zlib.decompress(bits), np.uint8))
            mask = found[: labels.size[0] * labels.size[1]].reshape(labels.size).view(np.bool_)
            pairs[name] = Pair(mask, labels.masks.get(name, none), ~labels.ignore.get(name, none))
        return Comparison(pairs, linear, tolerance)

    def score(index: int) -> Tally:
        picture, masks = pictures[index], find(index)
        packed[index] = {}
        for name in (name for name in matches if name in picture.classes or sitting.others):
            found = np.zeros(picture.size, bool)
            for key in masks.keys() & matches[name]:
                found |= masks[key]
            packed[index][name] = zlib.compress(np.packbits(found).tobytes(), 1)
        comparison = compare(index)
        agreement_image(comparison.verdicts).save(
            folder / AGREEMENT_FOLDER / f"{stems[index]}.png", compress_level=3
        )
        return comparison.tally()

    def show(index: int) -> Exhibit:
        picture = pictures[index]
        return exhibit(picture.name, picture.read_rgb(), compare(index), colours)

    with progress.step(0, 0.95):
        tallies = list(each_in_parallel(score, range(len(pictures)), workers))
    total = Tally()
    for tally in tallies:
        total.add(tally)
    if not total.background.total:
        raise LithoscopeError(
            f"All the ground in {sitting.reference} is unknown. Label some of it."
        )
    colours = class_colours(list(matches))
    worst, typical = worst_and_typical(
        {index: t.wrong / max(1, t.background.total) for index, t in enumerate(tallies)}
    )
    with progress.step(0.95, 1):
        exhibits = list(each_in_parallel(show, worst + typical))
    return Evaluation(
        subject=sitting.subject,
        reference=sitting.reference,
        settings=sitting.settings | {"tolerance_px": tolerance},
        scores=total.scores(list(matches)),
        notes=sitting.notes,
        worst=exhibits[: len(worst)],
        typical=exhibits[len(worst) :],
        agreement=AGREEMENT_FOLDER,
        pictures={
            picture.name: {
                name: {
                    "iou": pixels.iou,
                    "centre_line_f1": tally.lines[name].f1,
                    "found_percent": pixels.found_percent,
                    "reference_percent": pixels.reference_percent,
                }
                for name, pixels in tally.pixels.items()
            }
            for picture, tally in zip(pictures, tallies, strict=True)
        },
    )
