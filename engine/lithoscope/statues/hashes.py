"""The paper's index: S = (64 − Hamming distance) / 64 × 100, between two 64-bit hashes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import imagehash
import numpy as np
from PIL import Image
from scipy.fft import dctn

from lithoscope.statues.fused import Indices
from lithoscope.statues.pictures import Picture
from lithoscope.statues.windows import Floats

BITS = 64


def paper_phash(image: Image.Image) -> imagehash.ImageHash:
    """Thresholded at the mean of the 8 × 8 lowest frequencies, where imagehash takes the median."""
    pixels = np.asarray(image.convert("L").resize((32, 32), Image.Resampling.LANCZOS), float)
    lowest = dctn(pixels, norm="ortho")[:8, :8]
    return imagehash.ImageHash(lowest >= lowest.mean())


HASHES: dict[str, Callable[[Image.Image], imagehash.ImageHash]] = {
    "phash": imagehash.phash,
    "phash-mean": paper_phash,
    "ahash": imagehash.average_hash,
    "dhash": imagehash.dhash,
}


def hashed(picture: Picture, method: str, mirror: bool) -> list[int]:
    """A hash cannot skip a part, so damage is painted out like the background."""
    if picture.damaged is not None and picture.damaged.any():
        sound = ~picture.damaged if picture.subject is None else picture.subject & ~picture.damaged
        picture = replace(picture, damaged=None).without_background(sound)
    views = (picture, picture.mirrored()) if mirror else (picture,)
    bits = (HASHES[method](Image.fromarray(view.rgb)).hash for view in views)
    return [int.from_bytes(np.packbits(one).tobytes()) for one in bits]


class HashIndex:
    def __init__(self, hashes: Sequence[list[int]]) -> None:
        self._hashes = np.array(hashes, np.uint64).T

    def between(self, rows: Indices, columns: Indices) -> Floats:
        scores = np.empty((len(rows), len(columns)), np.float32)
        theirs = self._hashes[:, columns]
        for start in range(0, len(rows), 32):
            ours = self._hashes[:, rows[start : start + 32], None]
            distances = np.bitwise_count(ours[0] ^ theirs[0])
            if len(ours) > 1:
                for one, other in ((ours[0], theirs[1]), (ours[1], theirs[0])):
                    np.minimum(distances, np.bitwise_count(one ^ other), out=distances)
            np.multiply(BITS - distances, np.float32(100 / BITS), out=scores[start : start + 32])
        return scores
