"""The ways in which detectors arrange their output, each read as boxes.

| Layout       | For each picture           | Values of a candidate                      |
| `yolo-v8`    | values × candidates        | centre, size, a score for each class       |
| `yolo-v5`    | candidates × values        | centre, size, objectness, class scores     |
| `yolo-v6`    | candidates × values        | the same, but objectness is to be ignored  |
| `end-to-end` | candidates × values        | two corners, score, class                  |

With `-seg`, each candidate ends in the weights of the mask prototypes, which are a second output.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# Corners, scores, labels, and the weights of the prototypes.
Candidates = tuple[Array, Array, Array, Array]

V8, V5, V6, END_TO_END = "yolo-v8", "yolo-v5", "yolo-v6", "end-to-end"
WITH_MASKS = "-seg"
# Half precision and INT8 overshoot a probability by this much.
ROUNDING = 0.02


def _v8(output: Array, classes: int, least: float) -> Candidates:
    chosen = output[:, _passing(output[4 : 4 + classes].max(axis=0), least)].T
    return _likeliest(chosen[:, :4], chosen[:, 4 : 4 + classes], chosen[:, 4 + classes :])


def _v5(output: Array, classes: int, least: float) -> Candidates:
    chosen = output[_passing(output[:, 4], least)]
    # With one class, its own score is never trained.
    scores = chosen[:, 4:5] * (chosen[:, 5 : 5 + classes] if classes > 1 else 1)
    return _likeliest(chosen[:, :4], scores, chosen[:, 5 + classes :])


def _v6(output: Array, classes: int, least: float) -> Candidates:
    return _v8(np.delete(output, 4, axis=1).T, classes, least)


def _end_to_end(output: Array, classes: int, least: float) -> Candidates:
    chosen = output[_passing(output[:, 4], least)]
    labels = chosen[:, 5]
    if not np.isin(labels, np.arange(classes)).all():
        raise ValueError(f"gives class numbers that are not among its {classes} classes")
    return chosen[:, :4], chosen[:, 4], labels.astype(np.int64), chosen[:, 6:]


READERS: dict[str, Callable[[Array, int, float], Candidates]] = {
    V8: _v8,
    V5: _v5,
    V6: _v6,
    END_TO_END: _end_to_end,
}
LAYOUTS = (*READERS, *(name + WITH_MASKS for name in READERS))


def classes_in(layout: str, shape: tuple[int, ...], prototypes: int) -> int:
    """How many class scores one picture's output holds. An end-to-end output has one."""
    values = shape[0] - 4 if layout.removesuffix(WITH_MASKS) == V8 else shape[1] - 5
    return values - prototypes


def candidates(
    layout: str, output: Array, classes: int, prototypes: int, least: float
) -> Candidates:
    """Those of one picture that may score `least`. A ValueError says what does not fit."""
    base = layout.removesuffix(WITH_MASKS)
    expected = 1 if base == END_TO_END else classes
    if output.ndim != 2 or classes_in(layout, output.shape, prototypes) != expected:
        raise ValueError(
            f"gives an output of shape {list(output.shape)}, which is not the layout {layout} "
            f"with {classes} classes"
        )
    found = READERS[base](output, classes, least)
    if not np.isfinite(found[0]).all():
        raise ValueError("gives boxes that are not numbers")
    return found


def _passing(scores: Array, least: float) -> Array:
    """A model that answers nonsense must not pass for one that found nothing."""
    if not -ROUNDING <= scores.min(initial=0) <= scores.max(initial=0) <= 1 + ROUNDING:
        raise ValueError("gives scores that are not between 0 and 1")
    return np.flatnonzero(scores >= least)


def _likeliest(placed: Array, scores: Array, weights: Array) -> Candidates:
    centre, half = placed[:, :2], placed[:, 2:] / 2
    corners = np.hstack([centre - half, centre + half])
    return corners, scores.max(axis=1), scores.argmax(axis=1), weights
