"""Why a detector finds each of its boxes in a window."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchvision.ops import batched_nms, box_convert, box_iou, masks_to_boxes

from lithoscope.detectors.network import Detector
from lithoscope.explaining.methods import Heat, Question, answer
from lithoscope.packs.manifest import STRIDE, Pack

SAME_OBJECT_IOU = 0.5
# A box's heat is kept this far around it, as a share of its size. Beyond are its like's.
SURROUNDINGS = 0.25


@dataclass(frozen=True)
class BoxLogits:
    """Of the classes at `rows`."""

    network: Detector
    pack: Pack
    rows: list[int]
    reduction: int = 1

    @property
    def side(self) -> int:
        return min(self.pack.tile_size, 512 * self.network.design.reduction)

    def heat(
        self, image: Tensor, focus: NDArray[np.bool_], given: bool, method: str
    ) -> Heat | None:
        """For a `given` defect, `focus` is its pixels. Otherwise boxes there are explained."""
        with torch.no_grad():
            output = self.network(image)[0].cpu()
        corners = box_convert(output[:4].T, "cxcywh", "xyxy")
        scores, best = output[4:][self.rows].max(0)
        rows = torch.tensor(self.rows)[best]
        if given:
            fit = box_iou(corners, masks_to_boxes(torch.from_numpy(focus)[None]))[:, 0]
            anchors = (fit * scores).argmax()[None]
        else:
            cuts = torch.tensor([one.threshold for one in self.pack.classes])
            likely = torch.nonzero(scores >= cuts[rows])[:, 0]
            kept = batched_nms(corners[likely], scores[likely], rows[likely], SAME_OBJECT_IOU)
            anchors = likely[kept]
        heat = np.zeros(focus.shape, np.float32)
        for anchor in anchors.tolist():
            near = _surroundings(corners[anchor])
            if focus[near].any():
                own = answer(self._question(image, anchor, int(rows[anchor])), method)[near]
                heat[near] = np.maximum(heat[near], own / (own.max() + 1e-7))
        return heat

    def _question(self, image: Tensor, anchor: int, row: int) -> Question:
        network = self.network
        sides = [-(-n // (STRIDE * network.design.reduction)) * STRIDE for n in image.shape[2:]]
        counts = [sides[0] * sides[1] / stride**2 for stride in network.strides]
        level = int(np.searchsorted(np.cumsum(counts), anchor, side="right"))
        branch = network.head.cv3[level]
        return Question(
            network, image, lambda output: output[4 + row, anchor].logit(1e-7), 1,
            network.explained_layers[level], branch[1], branch[2].weight[row].detach().flatten(),
        )  # fmt: skip


def _surroundings(corners: Tensor) -> tuple[slice, slice]:
    margin = SURROUNDINGS * (corners[2:] - corners[:2])
    left, top = (corners[:2] - margin).clamp(min=0).int().tolist()
    right, bottom = (corners[2:] + margin).ceil().clamp(min=0).int().tolist()
    return slice(top, bottom), slice(left, right)
