"""`train` for the detectors: a user's labelled pictures become a pack."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lithoscope import progress
from lithoscope.datasets.pictures import LabelledPicture, LabelledSet
from lithoscope.detectors.course import STAGE, Course
from lithoscope.detectors.crops import MOSAIC_SHARE, Crops
from lithoscope.detectors.foregrounds import gather_foregrounds
from lithoscope.detectors.framing import framing_for
from lithoscope.detectors.loading import detector_pack
from lithoscope.detectors.methods import Method
from lithoscope.detectors.network import Detector
from lithoscope.detectors.objective import Pupil
from lithoscope.detectors.pictures import Album, BoxedPicture, boxed, boxes_of
from lithoscope.detectors.starts import Start
from lithoscope.errors import LithoscopeError
from lithoscope.inference.tiling import zoom_for
from lithoscope.packs.manifest import MANIFEST, Pack
from lithoscope.scoring.scores import BoxScores
from lithoscope.storage import staged_folder
from lithoscope.training.cards import CURVES, draw_curves, write_card
from lithoscope.training.full_training import VALIDATION_METHOD, begin_run
from lithoscope.training.material import pixel_size_mm
from lithoscope.training.results import Budget

# The share of the time that is kept for the thresholds and the last exam.
CLOSING_SHARE = 0.05
EXAM_PIXELS_A_SECOND = 20_000
MOST_EXAM_PIXELS = 200_000_000
LICENCE = (
    "It was trained with ultralytics, whose makers hold that their licence, AGPL-3.0, covers the "
    "models trained with it."
)


@dataclass(frozen=True)
class Settings:
    method: Method
    start: Start
    teacher: Start | None = None
    seed: int = 0
    device: str = "cpu"


def train_detector(
    labelled: LabelledSet, output: Path, budget: Budget, settings: Settings
) -> tuple[dict[str, BoxScores], dict[str, int]]:
    """Write the pack. Returns each class's scores, and the steps taken."""
    method, start, teacher = settings.method, settings.start, settings.teacher
    labelled = labelled.spelled_like(start.keys)
    run = repr((method, start.mark, teacher and teacher.mark))
    learned, held, checkpoint = begin_run(labelled, output, budget, settings.seed, run)
    with staged_folder(output, MANIFEST) as folder:
        pack = _at_scale(detector_pack(folder, output.absolute().name, labelled.classes), learned)
        with progress.step(0.02, 0.05):
            course = _course(pack, labelled.path, learned, held, budget, settings)
        with progress.step(0.05, 0.97):
            scores = course.run(budget.left() * (1 - CLOSING_SHARE), budget.steps, checkpoint)
        by_class = dict(zip(pack.keys, scores, strict=True))
        if missed := [key for key, one in by_class.items() if one.reference and not one.right]:
            progress.warn(
                f"The pack finds no {', '.join(missed)} on the validation pictures. "
                "Train for longer, or add pictures."
            )
        source = f"{start.name} and learning from {teacher.name}" if teacher else start.name
        write_card(
            pack,
            f"A YOLO detector trained on {len(learned)} pictures of {labelled.path.name}, starting "
            f"from {source}, with seed {settings.seed}. Switched on: "
            f"{', '.join(method.parts).replace('_', ' ') or 'nothing'}.",
            VALIDATION_METHOD.format(len(course.held)),
            by_class,
            LICENCE,
        )
        draw_curves(checkpoint.curve, folder / CURVES, "mAP50-95")
    checkpoint.path.unlink()
    return by_class, {STAGE: checkpoint.curve[-1].step}


def _course(
    pack: Pack,
    source: Path,
    learned: Sequence[LabelledPicture],
    held: Sequence[LabelledPicture],
    budget: Budget,
    settings: Settings,
) -> Course:
    keys, method, teacher = pack.keys, settings.method, settings.teacher
    zooms = np.array([_zoom(pack, picture) for picture in learned])
    corners, labels = zip(*(boxes_of(picture, keys) for picture in learned), strict=True)
    counts = np.bincount(np.concatenate(labels), minlength=len(keys)).tolist()
    if not any(counts):
        raise LithoscopeError(f"Nothing is marked in the training pictures of {source}.")
    if absent := [key for key, count in zip(keys, counts, strict=True) if not count]:
        progress.warn(f"No training picture shows {', '.join(absent)}, so it cannot be learned.")
    # A pupil must look at the picture as its teacher does, anchor for anchor.
    taught = teacher and teacher.network
    framing = framing_for(
        np.concatenate([one * zoom for one, zoom in zip(corners, zooms, strict=True)]),
        statistics.median(min(p.size) * zoom for p, zoom in zip(learned, zooms, strict=True)),
        taught.design.reduction if isinstance(taught, Detector) else None,
    )
    detector = settings.start.detector(keys, method, framing.reduction)
    pupil = Pupil(detector, method, counts, teacher.teaching(detector, keys) if teacher else None)
    album = Album(learned, (zooms / framing.reduction).tolist(), keys)
    rng = np.random.default_rng(settings.seed)
    foregrounds = gather_foregrounds(album, rng) if method.grabcut else []
    pixels = min(MOST_EXAM_PIXELS, EXAM_PIXELS_A_SECOND * budget.seconds * framing.reduction**2)
    rounds = max(4, min(20, round(budget.seconds / 120)))
    return Course(
        replace(pack, tile_margin=framing.margin),
        pupil,
        Crops(album, framing.crop, MOSAIC_SHARE if method.mosaic else 0, foregrounds),
        _exam_pictures(pack, held, pixels),
        min(rounds, 1 + budget.steps // 250) if budget.steps else rounds,
        settings.seed,
        settings.device,
    )


def _at_scale(pack: Pack, pictures: Sequence[LabelledPicture]) -> Pack:
    if not (size := pixel_size_mm(pictures)):
        return pack
    suited = (round(size / 16, 4), round(size * 2, 4))
    return replace(pack, pixel_size_mm=float(f"{size:.6g}"), pixel_size_range_mm=suited)


def _zoom(pack: Pack, picture: LabelledPicture) -> float:
    return zoom_for(pack, picture.pixel_size_m and 1000 * picture.pixel_size_m)


def _exam_pictures(
    pack: Pack, pictures: Sequence[LabelledPicture], pixels: float
) -> list[BoxedPicture]:
    chosen = []
    for index in np.random.default_rng(0).permutation(len(pictures)):
        chosen.append(boxed(pictures[index], pack.keys).zoomed(_zoom(pack, pictures[index])))
        if (pixels := pixels - chosen[-1].rgb[..., 0].size) <= 0:
            break
    return chosen
