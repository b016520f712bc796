"""Five ways to weigh a layer's channels into a heat map."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from pytorch_grad_cam import ActivationsAndGradients, GradCAM, GradCAMPlusPlus, LayerCAM
from torch import Tensor, nn
from torch.nn import functional

Heat = NDArray[np.float32]

FROM_LIBRARY = {"grad-cam": GradCAM, "grad-cam++": GradCAMPlusPlus, "layer-cam": LayerCAM}
# SS-CAM runs the network once for each channel and sample, so it takes the weightiest channels.
SS_CHANNELS = 10
SS_SAMPLES = 3
SS_NOISE = 0.2


@dataclass(frozen=True)
class Question:
    """Why does `network` give `image` the `score`: the sum of `pixels` logits of one class?

    `layer` holds the features to weigh. `classifier` gives features that go straight into the
    class's logit, and `weights` are those that they get there.
    """

    network: nn.Module
    image: Tensor
    score: Callable[[Tensor], Tensor]
    pixels: float
    layer: nn.Module
    classifier: nn.Module
    weights: Tensor


def answer(question: Question, method: str) -> Heat:
    """Heat from 0 to 1, of the image's size."""
    layer = question.classifier if method == "cam" else question.layer
    # No gradient is needed below the layer, which spares most of the backward pass.
    with layer.register_forward_hook(lambda *call: call[2].detach().requires_grad_()):
        if method in FROM_LIBRARY:
            library = FROM_LIBRARY[method](question.network, [layer])
            try:
                return library(question.image, [question.score])[0]
            finally:
                library.activations_and_grads.release()
        features, gradients = _features(question, layer)
        weights = question.weights if method == "cam" else _smoothed(question, features, gradients)
    heat = torch.einsum("c,chw->hw", weights.cpu(), features).relu().numpy()
    heat = (heat - heat.min()) / (np.ptp(heat) + 1e-7)
    return np.asarray(cv2.resize(heat, question.image.shape[:1:-1]), np.float32)


def _features(question: Question, layer: nn.Module) -> tuple[Tensor, Tensor]:
    watched = ActivationsAndGradients(question.network, [layer], None)
    try:
        question.score(watched(question.image)[0]).backward()
        return watched.activations[0][0].clone(), watched.gradients[0][0].clone()
    finally:
        watched.release()


@torch.no_grad()
def _smoothed(question: Question, features: Tensor, gradients: Tensor) -> Tensor:
    """SS-CAM: a channel weighs what the network still sees through it, as a noisy mask."""
    image, noise = question.image, torch.Generator().manual_seed(0)
    chosen = (features * gradients).sum((1, 2)).argsort(descending=True)[:SS_CHANNELS]
    masks = functional.interpolate(features[chosen][:, None], image.shape[2:], mode="bilinear")
    scores = []
    for mask in masks:
        mask = (mask - mask.min()) / (mask.max() - mask.min() + 1e-7)
        noisy = mask + SS_NOISE * torch.randn(SS_SAMPLES, *mask.shape, generator=noise)
        outputs = question.network(image * noisy.clamp(0, 1).to(image))
        scores.append(torch.stack([question.score(one) for one in outputs]).mean().cpu())
    weights = torch.zeros(len(features))
    weights[chosen] = (torch.stack(scores) / question.pixels).softmax(0)
    return weights
