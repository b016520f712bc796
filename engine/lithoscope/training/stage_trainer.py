"""The training loop as our own two stages use it."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lithoscope.inference.segmenter import normalise
from lithoscope.networks.stage import Stage
from lithoscope.packs.manifest import Pack
from lithoscope.training.lessons import FULL, Lesson
from lithoscope.training.loop import Schedule, Trainer
from lithoscope.training.losses import anchor_loss, label_loss

NEW_CLASS_HASTE = 15


class StageTrainer(Trainer):
    """Each class's labels are scaled by `class_weights`, and its anchors by `anchor_weights`."""

    network: Stage

    def __init__(
        self,
        network: Stage,
        pack: Pack,
        schedule: Schedule,
        device: str = "cpu",
        *,
        class_weights: tuple[float, ...] = (),
        anchor_weights: tuple[float, ...] = (),
    ) -> None:
        super().__init__(network, self._loss, schedule, device, network.encoder)
        self.pack, self._class_weights, self._anchor_weights = pack, class_weights, anchor_weights
        # A class that was just added starts from nothing, and has furthest to go.
        added = ~network.classifier.coarse.weight.detach().flatten(1).any(dim=1)
        self._haste = 1 + (NEW_CLASS_HASTE - 1) * added.float()

    @torch.no_grad()
    def step(self) -> None:
        """Adam ignores a gradient's size, so the step itself is what must be scaled."""
        weights = list(self.network.classifier.parameters())
        before = [one.clone() for one in weights]
        super().step()
        for one, old in zip(weights, before, strict=True):
            one.copy_(old + (one - old) * self._haste.view(-1, *[1] * (one.ndim - 1)))

    def _loss(self, network: Stage, lessons: Sequence[Lesson]) -> Tensor:
        logits = half_size_logits(network, self.pack, lessons).float().contiguous()
        truth = _stacked([one.truth for one in lessons], self.device) / FULL
        known = _stacked([one.known for one in lessons], self.device) / FULL
        loss = label_loss(logits, truth, known, self._class_weights)
        if anchors := [one.anchor for one in lessons if one.anchor is not None]:
            anchor = _stacked(anchors, self.device)
            loss = loss + anchor_loss(logits, anchor, known, self._anchor_weights)
        return loss


def half_size_logits(network: Stage, pack: Pack, lessons: Sequence[Lesson]) -> Tensor:
    device = next(network.parameters()).device
    pictures = [np.ascontiguousarray(one.rgb) for one in lessons]
    inputs = [torch.from_numpy(normalise(pictures, pack, *pictures[0].shape[:2])).to(device)]
    if network.takes_features:
        features = [one.features for one in lessons if one.features is not None]
        inputs.append(_stacked(features, device))
    return network.half_size_logits(
        *(one.contiguous(memory_format=torch.channels_last) for one in inputs)
    )


def _stacked(arrays: Sequence[NDArray[np.generic]], device: str | torch.device) -> Tensor:
    return torch.from_numpy(np.stack(arrays)).to(device).float()
