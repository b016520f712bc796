"""Which labelled pictures a pack, or a second labelling, is scored on, and for which classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from lithoscope.datasets.layout import folded, listed
from lithoscope.datasets.pictures import SPLITS, LabelledPicture, LabelledSet, Rgb
from lithoscope.errors import LithoscopeError
from lithoscope.packs.manifest import Pack
from lithoscope.scoring.classes import Matches, match_classes


@dataclass(frozen=True)
class Trial:
    """How the pack is run."""

    pack: Pack
    fast: bool
    device: str
    sensitivity: float


@dataclass(frozen=True)
class Sitting:
    """`others` are the second labelling's pictures, in the order of `pictures`."""

    subject: str
    reference: str
    pictures: Sequence[LabelledPicture]
    matches: Matches
    settings: dict[str, object]
    notes: list[str]
    others: Sequence[LabelledPicture] = ()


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


def pack_sitting(labelled: LabelledSet, split: str, trial: Trial) -> Sitting:
    pack = trial.pack
    labelled = labelled.spelled_like(pack.keys)
    split, pictures = choose_split(labelled, split)
    matches, notes = match_classes(_classes(pictures), pack.keys, f"the model {pack.name}")
    pictures = [picture for picture in pictures if matches.keys() & picture.classes]
    settings = {
        "split": split,
        "pictures": len(pictures),
        "fast": trial.fast,
        "sensitivity": trial.sensitivity,
    }
    notes = [*labelled.notes, *notes]
    return Sitting(pack.name, labelled.path.name, pictures, matches, settings, notes)


def labellings_sitting(subject: LabelledSet, reference: LabelledSet, split: str) -> Sitting:
    """On the pictures that both labelled. A name that several pictures have needs its folders."""
    split, pictures = choose_split(reference, "all" if split == "auto" else split)
    unique = all(len({folded(p.stem) for p in s}) == len(s) for s in (pictures, subject.pictures))

    def name(picture: LabelledPicture) -> str:
        return folded(picture.stem if unique else str(PurePosixPath(picture.name).with_suffix("")))

    by_name = {name(picture): picture for picture in subject.pictures}
    shared = [picture for picture in pictures if name(picture) in by_name]
    if not shared:
        raise LithoscopeError(
            f"{subject.path} and {reference.path} have no picture of the same name. "
            "Give two labellings of the same pictures."
        )
    others = [by_name[name(picture)] for picture in shared]
    for one, other in zip(shared, others, strict=True):
        if one.size != other.size:
            raise LithoscopeError(f"{one.path} and {other.path} differ in size. Use one picture.")
    # A class that only one of them ever chose is a disagreement too.
    ours, theirs = _classes(others), _classes(shared)
    matches, notes = match_classes(theirs, ours, subject.path.name, every=True)
    if lacking := [picture.name for picture in pictures if name(picture) not in by_name]:
        notes.append(f"Not scored, as {subject.path.name} lacks them: {listed(lacking, 6)}.")
    settings: dict[str, object] = {"split": split, "pictures": len(shared)}
    notes = [*subject.notes, *reference.notes, *notes]
    return Sitting(subject.path.name, reference.path.name, shared, matches, settings, notes, others)


def as_mapped(picture: LabelledPicture) -> tuple[Rgb, float | None]:
    """Its pixels as they are stored, whatever its EXIF says, and their size in mm."""
    assert picture.content.photo, "a labelled folder holds whole photos"
    rgb, size_mm = picture.content.photo.as_mapped()
    return rgb, 1000 * picture.pixel_size_m if picture.pixel_size_m else size_mm


def _classes(pictures: Sequence[LabelledPicture]) -> list[str]:
    return list(dict.fromkeys(name for picture in pictures for name in picture.classes))
