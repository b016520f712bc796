"""Score a pack on labelled pictures."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lithoscope import progress
from lithoscope.datasets.overlays import class_colours
from lithoscope.datasets.pictures import SPLITS, LabelledPicture, LabelledSet
from lithoscope.datasets.writing import unique_stems
from lithoscope.errors import LithoscopeError
from lithoscope.inference.loading import load_segmenter
from lithoscope.inference.tiling import picture_masks
from lithoscope.packs.manifest import Pack
from lithoscope.scoring.comparison import Comparison, Pair, Tally
from lithoscope.scoring.evaluation import Evaluation, linear_classes, match_classes
from lithoscope.scoring.gallery import Exhibit, agreement_image, exhibit, worst_and_typical
from lithoscope.threads import each_in_parallel

AGREEMENT_FOLDER = "agreement"


@dataclass(frozen=True)
class Trial:
    """How the pack is run and judged."""

    pack: Pack
    fast: bool
    device: str
    sensitivity: float
    tolerance: int


def choose_split(labelled: LabelledSet, split: str) -> tuple[str, Sequence[LabelledPicture]]:
    """`auto` is the side least likely to have been learned from."""
    sides = {side: pictures for side in SPLITS if (pictures := labelled.in_split(side))}
    if split == "auto":
        split = next((side for side in ("test", "val") if side in sides), "all")
    if split == "all":
        return split, labelled.pictures
    for side, pictures in sides.items():
        if side == split:
            return split, pictures
    raise LithoscopeError(
        f"{labelled.path} has no {split} split. Choose {' or '.join([*sides, 'all'])}."
    )


def score_pack(labelled: LabelledSet, split: str, trial: Trial, folder: Path) -> Evaluation:
    """Each picture's agreement map is written under `folder`."""
    pack = trial.pack
    split, pictures = choose_split(labelled, split)
    classes = list(dict.fromkeys(name for picture in pictures for name in picture.classes))
    matches, notes = match_classes(classes, pack.keys, f"the model {pack.name}")
    pictures = [picture for picture in pictures if matches.keys() & picture.classes]
    linear = linear_classes(matches, (one.key for one in pack.classes if one.linear))
    segmenter = load_segmenter(pack, trial.device, trial.fast)
    stems = unique_stems(picture.stem for picture in pictures)
    (folder / AGREEMENT_FOLDER).mkdir()
    # The page's pictures are known only at the end, and the network need not run twice for them.
    packed: dict[int, dict[str, bytes]] = {}

    def compare(index: int) -> Comparison:
        labels, pairs = pictures[index].read_labels(), {}
        for name, bits in packed[index].items():
            found = np.unpackbits(np.frombuffer(zlib.decompress(bits), np.uint8))
            mask = found[: labels.size[0] * labels.size[1]].reshape(labels.size).view(np.bool_)
            pairs[name] = Pair(mask, labels.masks[name], ~labels.ignore[name])
        return Comparison(pairs, linear, trial.tolerance)

    def score(index: int) -> Tally:
        picture = pictures[index]
        photo = picture.content.photo
        assert photo, "a labelled folder holds whole photos"
        # `segment` sees a photo's pixels as they are stored, whatever its EXIF says.
        rgb, size_mm = photo.as_mapped()
        size_mm = 1000 * picture.pixel_size_m if picture.pixel_size_m else size_mm
        masks = picture_masks(segmenter, rgb, trial.sensitivity, size_mm)
        packed[index] = {}
        for name in (name for name in matches if name in picture.classes):
            found = np.logical_or.reduce([masks[pack.keys.index(key)] for key in matches[name]])
            bits = np.packbits(photo.upright(found))
            packed[index][name] = zlib.compress(bits.tobytes(), 1)
        comparison = compare(index)
        agreement_image(comparison.verdicts).save(
            folder / AGREEMENT_FOLDER / f"{stems[index]}.png", compress_level=3
        )
        return comparison.tally()

    def show(index: int) -> Exhibit:
        picture = pictures[index]
        return exhibit(picture.name, picture.read_rgb(), compare(index), colours)

    with progress.step(0, 0.95):
        tallies = list(each_in_parallel(score, range(len(pictures)), segmenter.runtime.workers))
    total = Tally()
    for tally in tallies:
        total.add(tally)
    if not total.background.total:
        raise LithoscopeError(f"All the ground in {labelled.path} is unknown. Label some of it.")
    colours = class_colours(list(matches))
    worst, typical = worst_and_typical(
        {index: t.wrong / max(1, t.background.total) for index, t in enumerate(tallies)}
    )
    with progress.step(0.95, 1):
        exhibits = list(each_in_parallel(show, worst + typical))
    return Evaluation(
        subject=pack.name,
        reference=labelled.path.name,
        settings={
            "split": split,
            "pictures": len(pictures),
            "fast": trial.fast,
            "sensitivity": trial.sensitivity,
            "device": segmenter.runtime.device,
            "tolerance_px": trial.tolerance,
        },
        scores=total.scores(list(matches)),
        notes=[*labelled.notes, *notes],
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
