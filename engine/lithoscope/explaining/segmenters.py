"""Why a segmenter finds a class in a window."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lithoscope.explaining.methods import Heat, Question, answer
from lithoscope.inference.foundation import WINDOW
from lithoscope.networks.careful import CarefulNetwork
from lithoscope.networks.dino import Dino
from lithoscope.networks.loading import is_paper_network, load_stages
from lithoscope.networks.papers.network import PaperNetwork
from lithoscope.networks.papers.saving import load_paper_network
from lithoscope.networks.stage import Classifier, enlarged
from lithoscope.packs.manifest import Pack

# A window in which the class is less likely than this has nothing to explain.
LEAST_PROBABILITY = 0.05


@dataclass(frozen=True)
class ClassLogits:
    """`network` gives one class's logits, for windows of `side` pixels on a picture that is
    `reduction` times smaller. They are `weights` on the features of `layer`, its last."""

    network: nn.Module
    layer: nn.Module
    weights: Tensor
    side: int
    reduction: int = 1

    def heat(
        self, image: Tensor, focus: NDArray[np.bool_], given: bool, method: str
    ) -> Heat | None:
        """For a `given` defect, `focus` is its pixels. Otherwise it is where to look for some."""
        with torch.no_grad():
            chances = self.network(image)[0].sigmoid()
        inside = torch.from_numpy(focus).to(image)[None]
        shares = functional.adaptive_max_pool2d(inside, chances.shape)[0]
        shares = shares if given else shares * chances
        strength = float(shares.max())
        if strength < LEAST_PROBABILITY:
            return None
        # Countless doubtful pixels would otherwise outweigh a thin crack.
        shares = shares * (shares > strength / 2)
        question = Question(
            self.network, image, lambda logits: (logits * shares).sum(), float(shares.sum()),
            self.layer, self.layer, self.weights,
        )  # fmt: skip
        return strength * answer(question, method)


def class_logits(pack: Pack, row: int, fast: bool, device: str) -> ClassLogits:
    """Of the stage that has the last word."""
    network: nn.Module
    if is_paper_network(pack):
        paper, channel = load_paper_network(pack), pack.channels[row] if pack.channels else row
        head = paper.drawing_head
        kernels = head.conv_seg.weight.detach().flatten(1)
        others = (kernels.sum(0) - kernels[channel]) / max(1, len(kernels) - 1)
        layer = getattr(head, "fpn_bottleneck", head.bottleneck)
        network = _LogOdds(paper, channel).requires_grad_(False).eval().to(device)
        return ClassLogits(network, layer, kernels[channel] - others, min(pack.fixed_shape))
    stages = load_stages(pack)
    stage = stages.head if stages.head and not fast else stages.small
    joined = stage.classifier = _JoinedClassifier(stage.classifier, row)
    network, side, reduction = stages.small, 2 * WINDOW, 1
    if pack.foundation and stages.head and not fast:
        network = CarefulNetwork(Dino(pack.foundation), stages.head)
        side, reduction = WINDOW, pack.classes[row].reduction
    network = nn.Sequential(network, nn.Flatten(0, 1)).requires_grad_(False).eval().to(device)
    return ClassLogits(network, joined.features, joined.weights, side, reduction)


class _LogOdds(nn.Module):
    def __init__(self, network: PaperNetwork, channel: int) -> None:
        super().__init__()
        self.network, self.channel = network, channel

    def forward(self, image: Tensor) -> Tensor:
        logits = self.network.logits(image)
        rivals = [other for other in range(logits.shape[1]) if other != self.channel]
        return logits[:, self.channel] - (logits[:, rivals].logsumexp(1) if rivals else 0)


class _JoinedClassifier(Classifier):
    """One class's same logits, from the fine and the coarse features as a single layer."""

    def __init__(self, original: Classifier, row: int) -> None:
        nn.Module.__init__(self)
        self.features = nn.Identity()
        joined = torch.cat([original.fine.weight[row], original.coarse.weight[row]])
        self.weights = nn.Parameter(joined.flatten())
        self.bias = nn.Parameter(original.fine.get_parameter("bias")[row])

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        features = self.features(torch.cat([fine, enlarged(coarse, 8.0)], dim=1))
        return torch.einsum("c,bchw->bhw", self.weights, features)[:, None] + self.bias
