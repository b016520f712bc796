"""The Pixels-IoU loss, for upright boxes."""

from typing import Any

import torch
from torch import Tensor, nn

# The steepness of a box's soft edge, per pixel, as in the paper that defines the loss.
SHARPNESS = 10.0
LEAST_IOU = 1e-4


def pixels_iou(found: Tensor, true: Tensor, side: int) -> Tensor:
    """For pairs of N × 4 corners on a picture `side` pixels square.

    A pixel's share in an upright box is a product of one term in x and one in y. The sum over all
    pixels is therefore a sum over columns times a sum over rows.
    """
    pixels = torch.arange(side, device=found.device) + 0.5

    def share(boxes: Tensor) -> Tensor:
        low, high = boxes[:, :2, None], boxes[:, 2:, None]
        return (SHARPNESS * ((high - low) / 2 - (pixels - (low + high) / 2).abs())).sigmoid()

    shared = (share(found) * share(true)).sum(2).prod(1)
    areas = sum((boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (found, true))
    return shared / (areas - shared).clamp(min=1)


class PixelsIouLoss(nn.Module):
    """Stands in for ultralytics' box loss: −ln PIoU replaces CIoU, and the rest is kept."""

    def __init__(self, usual: nn.Module) -> None:
        super().__init__()
        self.usual = usual

    def forward(self, *given: Any) -> tuple[Tensor, Tensor]:
        _, found, _, true, scores, total, chosen, size, strides = given
        iou = pixels_iou((found * strides)[chosen], (true * strides)[chosen], int(size.max()))
        loss = -iou.clamp(LEAST_IOU, 1).log() * scores[chosen].sum(-1)
        return loss.sum() / total, self.usual(*given)[1]
