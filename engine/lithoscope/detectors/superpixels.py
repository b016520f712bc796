"""The superpixel loss: region proposals from nine anchors at each cell, in training only."""

from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_convert, box_iou

from lithoscope.detectors.upstream import make_anchors

SIDES_IN_CELLS = (2.8, 4.0, 5.6)
ASPECTS = (0.5, 1.0, 2.0)
POSITIVE_IOU = 0.7
NEGATIVE_IOU = 0.3
COUNTED_ANCHORS = 256
_SHAPES = [(s * a**0.5, s / a**0.5) for s, a in product(SIDES_IN_CELLS, ASPECTS)]


class SuperpixelLoss(nn.Module):
    def __init__(self, widths: Sequence[int], strides: Sequence[float]) -> None:
        super().__init__()
        self.strides = strides
        self.proposers = nn.ModuleList(nn.Conv2d(width, 5 * len(_SHAPES), 1) for width in widths)

    def forward(self, levels: list[Tensor], true: Sequence[Tensor]) -> Tensor:
        """`true` holds each picture's corners."""
        points, strides = make_anchors(levels, self.strides)
        centres, shapes = torch.broadcast_tensors(points[:, None], points.new_tensor(_SHAPES))
        anchors = (torch.cat([centres, shapes], 2) * strides[:, None]).flatten(0, 1)
        outputs = [one(level).flatten(2) for one, level in zip(self.proposers, levels, strict=True)]
        proposals = torch.cat(outputs, 2).transpose(1, 2).reshape(len(true), -1, 5)
        losses = [proposal_loss(one, anchors, t) for one, t in zip(proposals, true, strict=True)]
        return torch.stack(losses).mean()


def proposal_loss(proposals: Tensor, anchors: Tensor, true: Tensor) -> Tensor:
    """One picture's `proposals` (a logit and four offsets) for `anchors` (centre and size).

    The positives count, and the worst negatives up to `COUNTED_ANCHORS` in all. They are chosen by
    masks, since picking them out would make a GPU wait at every picture.
    """
    logits, offsets = proposals[:, 0], proposals[:, 1:]
    overlap, positive = torch.zeros_like(logits), torch.zeros_like(logits, dtype=torch.bool)
    loss = logits.new_zeros(())
    if len(true):
        iou = box_iou(box_convert(anchors, "cxcywh", "xyxy"), true)
        overlap, nearest = iou.max(1)
        # Each box's best anchor too, or a box of an odd shape would have none.
        positive = (overlap > POSITIVE_IOU).index_fill(0, iou.argmax(0), True)
        goal, sizes = box_convert(true, "xyxy", "cxcywh")[nearest], anchors[:, 2:]
        moves = torch.cat([(goal[:, :2] - anchors[:, :2]) / sizes, (goal[:, 2:] / sizes).log()], 1)
        misfits = functional.smooth_l1_loss(offsets, moves, reduction="none").sum(1)
        loss = ((functional.softplus(-logits) + misfits) * positive).sum()
    negatives = logits.masked_fill(positive | (overlap >= NEGATIVE_IOU), -torch.inf)
    worst = negatives.topk(min(COUNTED_ANCHORS, len(logits))).values
    room = (COUNTED_ANCHORS - positive.sum()).clamp(min=COUNTED_ANCHORS // 2)
    counted = (torch.arange(len(worst), device=worst.device) < room) & worst.isfinite()
    return (loss + (functional.softplus(worst) * counted).sum()) / (positive.sum() + counted.sum())
