"""The one training loop, under every network that Lithoscope trains."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from lithoscope import progress
from lithoscope.errors import LithoscopeError

WARM_UP = 0.04
LARGEST_GRADIENT = 5.0

Objective = Callable[[Any, Any], Tensor]
"""The loss of a network on a batch. It moves the batch to the device, and runs under autocast."""


@dataclass(frozen=True)
class Schedule:
    """The rate rises, then falls to zero as `steps` (or, without them, `seconds`) run out.

    A pretrained encoder stays frozen for the share `frozen` of the run, and then learns at the
    share `encoder_pace` of the rate. `settled` keeps the batch statistics as they are, for few
    pictures.
    """

    seconds: float
    rate: float
    steps: int | None = None
    frozen: float = 0.0
    settled: bool = False
    encoder_pace: float = 1.0
    weight_decay: float = 0.02


@dataclass
class Position:
    step: int = 0
    done: float = 0.0
    loss: float = 0.0


class Trainer:
    """`encoder` is the pretrained part of `network`, if it has one."""

    def __init__(
        self,
        network: nn.Module,
        objective: Objective,
        schedule: Schedule,
        device: str = "cpu",
        encoder: nn.Module | None = None,
    ) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.objective, self.schedule, self.device = objective, schedule, device
        self.position = Position()
        pretrained = set(encoder.parameters() if encoder else ())
        learning = [one for one in network.parameters() if one.requires_grad]
        self._pretrained = [one for one in learning if one in pretrained]
        groups = [
            {"params": [one for one in learning if one not in pretrained], "pace": 1.0},
            {"params": self._pretrained, "pace": schedule.encoder_pace},
        ]
        self.optimiser = torch.optim.AdamW(
            groups, schedule.rate, weight_decay=schedule.weight_decay, fused=device != "mps"
        )
        self._reduced = _has_bfloat16(device)

    @property
    def parameters(self) -> list[Tensor]:
        """In the order in which the optimiser numbers them."""
        return [one for group in self.optimiser.param_groups for one in group["params"]]

    def run(self, batches: Iterator[Any], until: float = 1.0) -> None:
        """Train up to the share `until` of the schedule. Time spent in here counts."""
        schedule, position = self.schedule, self.position
        self.network.train()
        for layer in self.network.modules():
            if schedule.settled and isinstance(layer, nn.BatchNorm2d):
                layer.eval()
        start = position.done
        while position.done < until:
            started = time.monotonic()
            for parameter in self._pretrained:
                parameter.requires_grad_(position.done >= schedule.frozen)
            rise = min(1.0, (position.done + 1e-3) / WARM_UP)
            for group in self.optimiser.param_groups:
                group["lr"] = schedule.rate * group["pace"] * rise * (1 - position.done)
            batch = next(batches)
            with torch.autocast(torch.device(self.device).type, torch.bfloat16, self._reduced):
                loss = self.objective(self.network, batch)
            self.optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.parameters, LARGEST_GRADIENT, foreach=True)
            self.step()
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

    def step(self) -> None:
        self.optimiser.step()

    def spend(self, seconds: float) -> None:
        if not self.schedule.steps:
            self.position.done += seconds / self.schedule.seconds


def _has_bfloat16(device: str) -> bool:
    """Where it is only emulated, bfloat16 is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()
