"""Clicks become a mask, by SAM 2.1 tiny in ONNX Runtime."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue
from safetensors import safe_open

from lithoscope.inference.downloads import fetch_weights
from lithoscope.inference.onnx_runtime import OnnxRuntime, session_options
from lithoscope.inference.runtime import core_count
from lithoscope.inference.segmenter import Rgb
from lithoscope.inference.tiling import Box
from lithoscope.packs.loading import shipped_pack
from lithoscope.packs.manifest import Pack, Published

SAM = Published(
    "facebook/sam2.1-hiera-tiny",
    "model.safetensors",
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    megabytes=156,
)
ENCODER, DECODER = "encoder.onnx", "decoder.onnx"
SIDE = 1024
# SAM takes a box as two clicks with these labels.
TOP_LEFT, BOTTOM_RIGHT = 2, 3
# What a mask loses, against its expected IoU, if it disobeys every click.
DISOBEDIENCE = 2.0
# A mask that fills the view is the wall itself.
MOST_OF_VIEW = 0.8


class Click(NamedTuple):
    column: int
    row: int
    inside: bool


@cache
def _runtime(name: str) -> OnnxRuntime:
    graph = shipped_pack("outliner") / name
    names = graph.with_suffix(".txt").read_text("ascii").split()
    path = fetch_weights(SAM, "outlining by clicks", "Or draw with the brush or the box.")
    with safe_open(path, "np") as file:
        arrays = [file.get_tensor(one.removeprefix("sam.")) for one in names]
    values = [OrtValue.ortvalue_from_numpy(one) for one in arrays]
    options = session_options()
    options.intra_op_num_threads = core_count()
    # The encoder's working memory goes back to the system between views.
    options.enable_cpu_mem_arena = name == DECODER
    options.add_external_initializers(names, values)
    return OnnxRuntime(graph, options=options)


class Outliner:
    """Studies one picture, which takes seconds, and then answers each click at once."""

    def __init__(self, rgb: Rgb) -> None:
        self._size = rgb.shape[1::-1]
        square = (cv2.resize(rgb, (SIDE, SIDE)) / np.float32(255) - Pack.mean) / Pack.std
        self._embedding = _runtime(ENCODER).run(square.transpose(2, 0, 1)[None])
        self._decoder = _runtime(DECODER)
        self._answers: dict[tuple[Click, ...], NDArray[np.float32]] = {}

    def mask(self, clicks: Sequence[Click]) -> NDArray[np.bool_]:
        """The pieces that hold a click, with their pinholes filled."""
        found = cv2.resize(self._logits(tuple(clicks)), self._size) > 0
        _, pieces = cv2.connectedComponents(found.view(np.uint8))
        chosen = [pieces[one.row, one.column] for one in clicks if one.inside]
        found &= np.isin(pieces, chosen)
        _, gaps, stats, _ = cv2.connectedComponentsWithStats((~found).view(np.uint8))
        pinhole = stats[:, cv2.CC_STAT_AREA] < 0.005 * found.sum()
        pinhole[[gaps[one.row, one.column] for one in clicks if not one.inside]] = False
        return found | pinhole[gaps]

    def inside(self, box: Box) -> NDArray[np.bool_]:
        """The object that a box bounds."""
        corners = np.array([[*box[:2], TOP_LEFT], [*box[2:], BOTTOM_RIGHT]], np.float32)
        corners[:, :2] *= SIDE / np.array(self._size)
        blank = np.zeros((1, 1, SIDE // 4, SIDE // 4), np.float32)
        rows = self._decoder.run(self._embedding, corners, blank, np.zeros(1, np.float32))
        return cv2.resize(rows[rows[:, 0].argmax(), 1:].reshape(blank.shape[2:]), self._size) > 0

    def _logits(self, clicks: tuple[Click, ...]) -> NDArray[np.float32]:
        """Each click refines the answer to those before it."""
        if clicks in self._answers:
            return self._answers[clicks]
        side, given = SIDE // 4, np.array(clicks, np.float32)
        given[:, :2] *= SIDE / np.array(self._size)
        earlier = self._logits(clicks[:-1]) if clicks[1:] else np.zeros((side, side), np.float32)
        trust = np.array([len(clicks) > 1], np.float32)
        rows = self._decoder.run(self._embedding, given, earlier[None, None].clip(-32, 32), trust)
        masks = rows[:, 1:].reshape(-1, side, side)
        columns, lines = (given[:, :2].T // 4).astype(int)
        wrong = ((masks[:, lines, columns] > 0) != given[:, 2]).mean(axis=1)
        merit = rows[:, 0] - DISOBEDIENCE * wrong - ((masks > 0).mean(axis=(1, 2)) > MOST_OF_VIEW)
        # The first mask was trained for several clicks, and the others for one.
        merit[0] += 0.1 if clicks[1:] else -1
        self._answers[clicks] = masks[merit.argmax()]
        return self._answers[clicks]
