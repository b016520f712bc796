"""Guo and Hall's thinning (1989), visiting only set pixels: cracks cover little of a tile."""

import numpy as np
from numpy.typing import NDArray

# Anticlockwise from the east, as (row, column).
NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
SURROUNDED = 255


def _removable(first_pass: bool) -> NDArray[np.bool_]:
    """For each of the 256 patterns of neighbours, whether the pixel in the middle can go."""
    x = [(np.arange(256) >> bit % 8) & 1 for bit in range(10)]
    crossings = sum((1 - x[i]) & (x[i + 1] | x[i + 2]) for i in (0, 2, 4, 6))
    fewest = np.sum([[x[i + k] | x[i + k + 1] for i in (0, 2, 4, 6)] for k in (0, 1)], 1).min(0)
    side = (x[1] | x[2] | 1 - x[7]) & x[0] if first_pass else (x[5] | x[6] | 1 - x[3]) & x[4]
    return (crossings == 1) & (fewest >= 2) & (fewest <= 3) & (side == 0)


PASSES = (_removable(True), _removable(False))


def thin(
    mask: NDArray[np.bool_], most_layers: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float32]]:
    """The skeleton's rows and columns, and about how far the mask reaches around each pixel.

    What is still solid after `most_layers` is no line, and is left out.
    """
    padded = np.pad(mask, 1)
    width = padded.shape[1]
    flat = padded.ravel().view(np.uint8)
    offsets = [row * width + column for row, column in NEIGHBOURS]
    alive = np.flatnonzero(padded)
    pattern, peeled = np.zeros_like(flat), np.zeros_like(flat)
    pattern[alive] = sum(flat[alive + offset] << bit for bit, offset in enumerate(offsets))
    for layer in range(1, most_layers + 1):
        before = len(alive)
        for removable in PASSES:
            goes = removable[pattern[alive]]
            gone, alive = alive[goes], alive[~goes]
            for bit, offset in enumerate(offsets):
                beside = gone - offset
                pattern[beside] &= SURROUNDED - (1 << bit)
                if bit % 2 == 0:
                    peeled[beside] = layer
        if len(alive) == before:
            break
    else:
        alive = alive[np.bitwise_count(pattern[alive]) <= 3]
    return alive // width - 1, alive % width - 1, peeled[alive] + np.float32(0.5)
