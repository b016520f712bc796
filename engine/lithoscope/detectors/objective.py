"""What a detector is trained on: ultralytics' loss, and whatever the method adds to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_convert, generalized_box_iou_loss

from lithoscope.detectors.graphs import GraphLoss
from lithoscope.detectors.methods import Method
from lithoscope.detectors.network import Detector, Raw
from lithoscope.detectors.pictures import BoxedPicture
from lithoscope.detectors.pixels_iou import PixelsIouLoss
from lithoscope.detectors.superpixels import SuperpixelLoss
from lithoscope.detectors.upstream import v8DetectionLoss

# ultralytics' own weights of its three losses.
GAINS = SimpleNamespace(box=7.5, cls=0.5, dfl=1.5)
LARGEST_CLASS_WEIGHT = 4.0


@dataclass(frozen=True)
class Teacher:
    """The classes at `rows` of `network` are the pupil's at `places`."""

    network: Detector
    rows: list[int]
    places: list[int]

    def loss(self, image: Tensor, logits: Tensor, corners: Tensor) -> Tensor:
        with torch.no_grad():
            raw = self.network.to(image.device).raw(image)
        chances = raw.logits[:, self.rows].sigmoid()
        return imitation_loss(logits[:, self.places], corners, chances, self.network.boxes(raw))


def imitation_loss(logits: Tensor, corners: Tensor, chances: Tensor, taught: Tensor) -> Tensor:
    """The teacher's `chances` at every anchor, and its boxes as far as it is sure of them."""
    errors = functional.binary_cross_entropy_with_logits(logits, chances, reduction="none")
    # Weighted by the disagreement, or the empty ground would drown everything else.
    classes = (errors * (logits.detach().sigmoid() - chances).abs()).sum()
    sure = chances.amax(1) ** 2
    boxes = generalized_box_iou_loss(corners.transpose(1, 2), taught.transpose(1, 2))
    return (classes + GAINS.box / 2 * (boxes * sure).sum()) / sure.sum().clamp(min=1)


def class_weights(counts: Sequence[int]) -> list[float]:
    """Inverse square roots of the classes' frequencies, scaled so that the average box weighs 1."""
    present = np.maximum(counts, 1)
    weights = present**-0.5 / np.average(present**-0.5, weights=present)
    return np.minimum(weights, LARGEST_CLASS_WEIGHT).tolist()


class Pupil(nn.Module):
    """A detector with the heads that only its training needs. Its forward gives the loss."""

    def __init__(
        self, detector: Detector, method: Method, counts: Sequence[int], teacher: Teacher | None
    ) -> None:
        super().__init__()
        self.detector, self.method, self.teacher = detector, method, teacher
        self.weights = class_weights(counts) if method.class_weights else [1.0] * len(counts)
        widths, hidden = detector.level_widths, detector.head.cv3[0][2].in_channels
        self.superpixels = (
            SuperpixelLoss(widths, detector.strides) if method.superpixel_loss else None
        )
        self.graph = GraphLoss(hidden, len(counts)) if method.graph_loss else None
        self._criteria: dict[torch.device, Any] = {}

    def forward(self, crops: Sequence[BoxedPicture]) -> Tensor:
        device = next(self.parameters()).device
        image = torch.from_numpy(np.stack([crop.rgb for crop in crops])).to(device)
        image = image.permute(0, 3, 1, 2) / 255
        raw = self.detector.raw(image).in_float()
        with torch.autocast(device.type, enabled=False):
            return self._loss(image, raw, crops)

    def _loss(self, image: Tensor, raw: Raw, crops: Sequence[BoxedPicture]) -> Tensor:
        counts = [len(crop.labels) for crop in crops]
        true = image.new_tensor(np.concatenate([crop.corners for crop in crops]))
        labels = image.new_tensor(np.concatenate([crop.labels for crop in crops]))
        owners = image.new_tensor(np.repeat(range(len(crops)), counts))
        criterion = self._criterion(image.device)
        # A picture says nothing about a class that it was not labelled for.
        known = np.stack([crop.known for crop in crops])
        criterion.class_weights = image.new_tensor(known * self.weights)[:, None]
        centred = box_convert(true, "xyxy", "cxcywh") / image.shape[2]
        (chosen, partners, *_), losses, _ = criterion.get_assigned_targets_and_loss(
            {"boxes": raw.sides, "scores": raw.logits, "feats": raw.levels},
            {"batch_idx": owners, "cls": labels, "bboxes": centred},
        )
        loss = losses.sum()
        if self.superpixels:
            loss = loss + self.superpixels(raw.levels, true.split(counts))
        if self.graph:
            # The background is one more label, after those of all the boxes.
            labels = functional.pad(labels, (0, 1), value=len(self.weights)).long()
            first = image.new_tensor(np.cumsum(counts) - counts)[:, None]
            targets = labels[torch.where(chosen.bool(), first + partners, -1).long()]
            nodes = (raw.features, raw.logits, self.detector.boxes(raw).detach())
            loss = loss + self.graph(*(one.transpose(1, 2) for one in nodes), targets)
        if self.teacher:
            loss = loss + self.teacher.loss(image, raw.logits, self.detector.boxes(raw))
        return loss

    def _criterion(self, device: torch.device) -> Any:
        """Made when first needed, as it stays on the device where the network then is."""
        if device not in self._criteria:
            model = SimpleNamespace(
                model=self.detector.model, args=GAINS, parameters=self.parameters
            )
            criterion = self._criteria[device] = v8DetectionLoss(model)
            if self.method.pixels_iou:
                criterion.bbox_loss = PixelsIouLoss(criterion.bbox_loss)
        return self._criteria[device]
