"""Score the boxes of a pack, or of a second labelling, on labelled pictures."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import shapely
from scipy.special import expit

from lithoscope import progress
from lithoscope.datasets.pictures import LabelledPicture
from lithoscope.detection.loading import load_detector
from lithoscope.detection.pictures import picture_boxes
from lithoscope.inference.segmenter import cuts
from lithoscope.inference.tiling import Box
from lithoscope.packs.labels import class_named
from lithoscope.quantities.rules import level_of
from lithoscope.scoring.box_comparison import BoxComparison, Marks, score_boxes
from lithoscope.scoring.box_gallery import box_exhibit, draw_curves
from lithoscope.scoring.box_pairs import rectangles
from lithoscope.scoring.classes import labels_of
from lithoscope.scoring.evaluation import Evaluation
from lithoscope.scoring.gallery import Exhibit, worst_and_typical
from lithoscope.scoring.sittings import Sitting, Trial, as_mapped
from lithoscope.threads import each_in_parallel

# mAP follows the curve down to boxes that nobody would be shown.
LEAST_SCORE = 0.001


def score_pack(sitting: Sitting, trial: Trial) -> Evaluation:
    pack, labels = trial.pack, labels_of(sitting.matches)
    detector = load_detector(pack, trial.device, trial.fast)
    own_labels = np.array([labels.get(key, -1) for key in pack.keys])
    own_levels = np.array([level_of(str(one.grade)) or 0 for one in pack.classes])
    least = expit(cuts(pack, trial.sensitivity))
    thresholds = [float(least[own_labels == at].min()) for at in range(len(sitting.matches))]

    def compare(picture: LabelledPicture) -> BoxComparison:
        rgb, size_mm = as_mapped(picture)
        boxes = picture_boxes(detector, rgb, LEAST_SCORE, size_mm, trial.sensitivity)
        assert picture.content.photo
        ends = picture.content.photo.stored_to_upright @ tuple(boxes.corners.reshape(-1, 2).T)
        corners = np.sort(np.transpose(ends).reshape(-1, 2, 2), axis=1).reshape(-1, 4)
        found = Marks(corners, own_labels[boxes.labels], boxes.scores, own_levels[boxes.labels])
        return _compared(picture, found, list(sitting.matches), thresholds, picture.classes)

    with progress.step(0, 0.95):
        comparisons = list(each_in_parallel(compare, sitting.pictures, detector.runtime.workers))
    settings = sitting.settings | {"device": detector.runtime.device}
    return _evaluation(replace(sitting, settings=settings), comparisons)


def score_labelling(sitting: Sitting) -> Evaluation:
    classes, labels = list(sitting.matches), labels_of(sitting.matches)
    comparisons = [
        _compared(picture, _marks(other, labels)[0], classes, [0] * len(classes), classes)
        for picture, other in zip(sitting.pictures, sitting.others, strict=True)
    ]
    return _evaluation(sitting, comparisons)


def _marks(picture: LabelledPicture, labels: Mapping[str, int]) -> tuple[Marks, Marks]:
    """The objects, and the crowds."""
    shapes = picture.read_shapes()
    shapes = picture.read_labels().traced() if shapes is None else shapes
    graded = [
        replace(one, grade=class_named(one.class_name).grade)
        for one in shapes
        if one.class_name in labels
    ]
    marks = Marks.around(graded, [labels[one.class_name] for one in graded])
    crowd = np.array([one.crowd for one in graded], bool)
    return marks[~crowd], marks[crowd]


def _compared(
    picture: LabelledPicture,
    found: Marks,
    classes: Sequence[str],
    thresholds: Sequence[float],
    scored: Collection[str],
) -> BoxComparison:
    """A box on ground that is unknown for its class is neither right nor wrong."""
    labels = {name: at for at, name in enumerate(classes) if name in scored}
    height, width = picture.size
    columns, rows = np.clip(found.middles, 0, (width - 1, height - 1)).astype(int).T
    known = np.isin(found.labels, list(labels.values()))
    for name, unknown in picture.read_labels().ignore.items():
        known &= (found.labels != labels.get(name)) | ~unknown[rows, columns]
    objects, crowds = _marks(picture, labels)
    ground = shapely.box(0, 0, width, height) - shapely.union_all(rectangles(crowds.corners))
    return BoxComparison(found[known], objects, thresholds, ground, crowds)


def _evaluation(sitting: Sitting, comparisons: Sequence[BoxComparison]) -> Evaluation:
    classes = list(sitting.matches)
    scores, rankings = score_boxes(comparisons, classes)
    counts = [one.counts() for one in comparisons]
    worst, typical = worst_and_typical(
        {index: sum(one.values()) - one["agreed"] for index, one in enumerate(counts)}
    )

    def show(index: int) -> Exhibit:
        picture = sitting.pictures[index]
        whole = Box(0, 0, *picture.size[::-1])
        return box_exhibit(picture.name, picture.read_rgb(), whole, comparisons[index], classes)

    with progress.step(0.95, 1):
        exhibits = list(each_in_parallel(show, worst + typical))
    return Evaluation(
        subject=sitting.subject,
        reference=sitting.reference,
        settings=sitting.settings,
        scores=scores,
        notes=sitting.notes,
        worst=exhibits[: len(worst)],
        typical=exhibits[len(worst) :],
        pictures={one.name: its for one, its in zip(sitting.pictures, counts, strict=True)},
        curves=draw_curves(rankings, classes),
    )
