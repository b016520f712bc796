"""The one training loop, under `train`, `teach` and the starter's recipe."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.inference.segmenter import normalise
from lithoscope.networks.stage import Stage
from lithoscope.packs.manifest import Pack
from lithoscope.training.lessons import FULL, Lesson
from lithoscope.training.losses import anchor_loss, label_loss

WARM_UP = 0.04
NEW_CLASS_HASTE = 15
WEIGHT_DECAY = 0.02
LARGEST_GRADIENT = 5.0


@dataclass(frozen=True)
class Schedule:
    """The rate rises, then falls to zero as `steps` (or, without them, `seconds`) run out.

    A pretrained encoder stays frozen for the share `frozen` of the run. `settled` keeps the batch
    statistics as they are, for few pictures. Each class's labels are scaled by `class_weights`,
    and its lessons' anchors by `anchor_weights`.
    """

    seconds: float
    rate: float
    steps: int | None = None
    frozen: float = 0.0
    settled: bool = False
    class_weights: tuple[float, ...] = ()
    anchor_weights: tuple[float, ...] = ()


@dataclass
class Position:
    step: int = 0
    done: float = 0.0
    loss: float = 0.0


class Trainer:
    def __init__(self, network: Stage, pack: Pack, schedule: Schedule, device: str = "cpu") -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.pack, self.schedule, self.device = pack, schedule, device
        self.position = Position()
        self.optimiser = torch.optim.AdamW(
            network.parameters(), schedule.rate, weight_decay=WEIGHT_DECAY, fused=device != "mps"
        )
        # A class that was just added starts from nothing, and has furthest to go.
        added = ~network.classifier.coarse.weight.detach().flatten(1).any(dim=1)
        self._haste = 1 + (NEW_CLASS_HASTE - 1) * added.float()
        self._reduced = _has_bfloat16(device)

    def run(self, batches: Iterator[Sequence[Lesson]], until: float = 1.0) -> None:
        """Train up to the share `until` of the schedule. Time spent in here counts."""
        schedule, position = self.schedule, self.position
        self.network.train()
        for layer in self.network.modules():
            if schedule.settled and isinstance(layer, nn.BatchNorm2d):
                layer.eval()
        start = position.done
        while position.done < until:
            started = time.monotonic()
            self.network.encoder.requires_grad_(position.done >= schedule.frozen)
            rise = min(1.0, (position.done + 1e-3) / WARM_UP)
            self.optimiser.param_groups[0]["lr"] = schedule.rate * rise * (1 - position.done)
            loss = self._loss(next(batches))
            self.optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), LARGEST_GRADIENT, foreach=True)
            self._step()
            position.step += 1
            position.loss += (loss.item() - position.loss) / min(position.step, 50)
            if not math.isfinite(position.loss):
                raise LithoscopeError(
                    "Training broke down: its loss is not a number. Change the seed."
                )
            if schedule.steps:
                position.done = position.step / schedule.steps
            self.spend(time.monotonic() - started)
            progress.advance(min(1.0, (position.done - start) / (until - start)))
        self.network.eval()

    @torch.no_grad()
    def _step(self) -> None:
        """Adam ignores a gradient's size, so the step itself is what must be scaled."""
        weights = list(self.network.classifier.parameters())
        before = [one.clone() for one in weights]
        self.optimiser.step()
        for one, old in zip(weights, before, strict=True):
            one.copy_(old + (one - old) * self._haste.view(-1, *[1] * (one.ndim - 1)))

    def spend(self, seconds: float) -> None:
        if not self.schedule.steps:
            self.position.done += seconds / self.schedule.seconds

    def _loss(self, lessons: Sequence[Lesson]) -> Tensor:
        kind = torch.device(self.device).type
        with torch.autocast(kind, torch.bfloat16, enabled=self._reduced):
            logits = half_size_logits(self.network, self.pack, lessons)
        logits = logits.float().contiguous()
        truth = _stacked([one.truth for one in lessons], self.device) / FULL
        known = _stacked([one.known for one in lessons], self.device) / FULL
        loss = label_loss(logits, truth, known, self.schedule.class_weights)
        if anchors := [one.anchor for one in lessons if one.anchor is not None]:
            anchor = _stacked(anchors, self.device)
            loss = loss + anchor_loss(logits, anchor, known, self.schedule.anchor_weights)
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


def _has_bfloat16(device: str) -> bool:
    """Where it is only emulated, bfloat16 is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()
