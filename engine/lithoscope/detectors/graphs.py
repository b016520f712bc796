"""The graph loss: the best candidates are classified again, beside their neighbours."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_iou

CANDIDATES = 64
FEATURE_NEIGHBOURS = 4
# A candidate that overlaps another by more than this is the same object, not its neighbour.
SAME_OBJECT_IOU = 0.5


class GraphLoss(nn.Module):
    def __init__(self, width: int, class_count: int) -> None:
        super().__init__()
        self.second = nn.Sequential(
            nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, class_count + 1)
        )

    def forward(self, features: Tensor, logits: Tensor, corners: Tensor, labels: Tensor) -> Tensor:
        """Each is batch × anchors × channels, but `labels`, whose last class is the background."""
        chosen = logits.detach().amax(2).topk(min(CANDIDATES, logits.shape[1])).indices
        features, logits, corners = (
            one.take_along_dim(chosen[..., None], 1) for one in (features, logits, corners)
        )
        shared = spread(incidence(corners, features), features)
        second = self.second(torch.cat([features, shared], 2))
        errors = functional.cross_entropy(second.transpose(1, 2), labels.take_along_dim(chosen, 1))
        return errors + (second.softmax(2)[..., :-1] - logits.sigmoid()).norm(dim=2).mean()


@torch.no_grad()
def incidence(corners: Tensor, features: Tensor) -> Tensor:
    """Batch × N vertices × 2N edges: each candidate with its nearest box, then each with those of
    the nearest features."""
    centres = (corners[..., :2] + corners[..., 2:]) / 2
    sizes = (corners[..., 2:] - corners[..., :2]).clamp(min=1)
    shifts = (centres[:, :, None] - centres[:, None]) / sizes[:, :, None]
    growth = (sizes[:, None] / sizes[:, :, None]).log()
    own = torch.eye(corners.shape[1], dtype=torch.bool, device=corners.device)
    same = torch.stack([box_iou(one, one) for one in corners]).gt(SAME_OBJECT_IOU) | own
    apart = torch.cat([shifts, growth], 3).norm(dim=3).masked_fill(same, torch.inf)
    spatial = _nearest(apart, 1) & ~same
    unlike = torch.cdist(features, features).masked_fill(own, torch.inf)
    edges = [spatial | own, _nearest(unlike, FEATURE_NEIGHBOURS) | own]
    return torch.cat(edges, 1).transpose(1, 2).to(features.dtype)


def spread(edges: Tensor, features: Tensor) -> Tensor:
    """One step of hypergraph convolution, Dv^-1/2 H De^-1 H^T Dv^-1/2 X."""
    weighted = edges * edges.sum(2, keepdim=True).rsqrt()
    return (weighted / edges.sum(1, keepdim=True)) @ (weighted.transpose(1, 2) @ features)


def _nearest(distances: Tensor, count: int) -> Tensor:
    found = distances.topk(count, largest=False).indices
    return torch.zeros_like(distances, dtype=torch.bool).scatter(2, found, True)
