"""Another pack's opinions, as something for the small network to learn."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from lithoscope.errors import LithoscopeError
from lithoscope.inference.foundation import WINDOW
from lithoscope.inference.segmenter import Logits, Rgb, Segmenter, cuts
from lithoscope.inference.tiling import Box, View, tile_grid
from lithoscope.packs.manifest import Pack
from lithoscope.training.lessons import FULL, Lesson

# The teacher's word beside a label, and where there is none.
SHARE_BESIDE_LABEL = 0.5
TRUST_WITHOUT_LABEL = 0.8


class Teacher:
    def __init__(self, segmenter: Segmenter, pupil: Pack) -> None:
        self._segmenter, pack = segmenter, segmenter.pack
        taught = {key.casefold(): row for row, key in enumerate(pack.keys)}
        self._rows = {
            row: taught[key.casefold()]
            for row, key in enumerate(pupil.keys)
            if key.casefold() in taught
        }
        if not self._rows:
            raise LithoscopeError(
                f"The teacher {pack.name} knows {', '.join(pack.keys)}, and the dataset has "
                f"{', '.join(pupil.keys)}. Pair them by renaming the dataset's classes."
            )
        # A network of one size costs as much for any smaller lesson.
        self.lesson_size = min(pack.fixed_shape, default=WINDOW) // 2 * 2

    def annotated(self, lesson: Lesson) -> Lesson:
        """The labels softened by the teacher's probabilities, and completed by them."""
        logits = self._logits(lesson.rgb)
        truth, known = lesson.truth.copy(), lesson.known.copy()
        limits, half = cuts(self._segmenter.pack), truth.shape[1]
        for row, theirs in self._rows.items():
            chances = expit(logits[theirs] - limits[theirs]).reshape(half, 2, half, 2).mean((1, 3))
            share = np.where(known[row] > 0, SHARE_BESIDE_LABEL, 1.0)
            truth[row] = np.rint((1 - share) * truth[row] + share * FULL * chances)
            known[row] = np.maximum(known[row], round(TRUST_WITHOUT_LABEL * FULL))
        return replace(lesson, truth=truth, known=known)

    def _logits(self, rgb: Rgb) -> Logits:
        """A lesson may be larger than the teacher's tiles."""
        pack, (height, width) = self._segmenter.pack, rgb.shape[:2]
        logits = np.empty((len(pack.classes), height, width), np.float32)
        for row in tile_grid(Box(0, 0, width, height), pack, View()):
            for window, core in row:
                (found,) = self._segmenter.predict([np.ascontiguousarray(rgb[window.within()])])
                logits[:, *core.within()] = found[:, *core.within(window)]
        return logits
