"""Lessons and their loss for the papers' networks, which give each pixel one class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lithoscope.datasets.examples import UNKNOWN, YES, Crop, Example, Source
from lithoscope.inference.segmenter import normalise
from lithoscope.networks.papers.network import PaperNetwork
from lithoscope.packs.manifest import Pack
from lithoscope.threads import thread_pool
from lithoscope.training.augmentation import relight


def class_areas(examples: Sequence[Example]) -> list[int]:
    """The pixels of the background, and then of each class."""
    areas = np.zeros(1 + len(examples[0].planes), np.int64)
    for example in examples:
        target = example.target
        marked = target == YES
        areas[0] += np.count_nonzero(~marked.any(axis=0) & (target != UNKNOWN).any(axis=0))
        areas[1:] += np.count_nonzero(marked, axis=(1, 2))
    return areas.tolist()


def possible_classes(target: NDArray[np.uint8], areas: Sequence[int]) -> NDArray[np.bool_]:
    """What each pixel may be, the background first.

    Where classes overlap it is the rarest, as a crack through moss. An unmarked pixel is
    background, or any class that its picture was not labelled for.
    """
    possible = np.concatenate([np.ones((1, *target.shape[1:]), bool), target == UNKNOWN])
    for index in np.argsort(areas[1:])[::-1]:
        marked = target[index] == YES
        possible &= ~marked
        possible[1 + index] |= marked
    return possible


def weighted_cross_entropy(logits: Tensor, possible: Tensor, weights: Tensor) -> Tensor:
    """The Leshan paper's equation 4, over the sum of the weights, as torch's own is.

    With several classes possible, it is their joint probability that counts.
    """
    chances = logits.log_softmax(1).masked_fill(~possible, -torch.inf).logsumexp(1)
    first_possible = possible.byte().max(1).indices
    weight = weights[first_possible] * ~possible.all(1)
    return -(weight * chances).sum() / weight.sum().clamp(min=1e-12)


@dataclass(frozen=True)
class PaperTutor:
    pack: Pack
    source: Source
    areas: Sequence[int]
    weights: Sequence[float]
    crop: int
    batch: int

    def batches(self, rng: np.random.Generator) -> Iterator[list[tuple[Tensor, Tensor]]]:
        """Each batch is made while the one before it is learned, so that a GPU does not wait."""
        with thread_pool(self.batch) as pool:
            coming = pool.map(self._lesson, rng.spawn(self.batch))
            while True:
                batch = list(coming)
                coming = pool.map(self._lesson, rng.spawn(self.batch))
                yield batch

    def loss(self, network: PaperNetwork, batch: list[tuple[Tensor, Tensor]]) -> Tensor:
        device = network.shifts.device
        images, possible = (torch.stack(part).to(device) for part in zip(*batch, strict=True))
        weights = torch.tensor(self.weights, device=device)
        outputs = network.supervised_logits(images.contiguous(memory_format=torch.channels_last))
        losses = [share * weighted_cross_entropy(one, possible, weights) for share, one in outputs]
        return torch.stack(losses).sum()

    def _lesson(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        crop: Crop = self.source.draw(rng, self.crop)
        (image,) = normalise([relight(crop.rgb, rng)], self.pack, self.crop, self.crop)
        return torch.from_numpy(image), torch.from_numpy(possible_classes(crop.target, self.areas))
