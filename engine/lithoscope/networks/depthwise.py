"""Depthwise convolutions that train quickly on a CPU.

torch has no fast CPU kernel for the input gradient of a strided depthwise convolution, nor for a
5 x 5 one's weight gradient in bfloat16. Those few layers took half of every training step.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight


class DepthwiseConvolution(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if input.is_cpu and input.requires_grad:
            weight = self.weight.to(input.dtype)
            result: Tensor = _Convolve.apply(input, weight, self.stride[0])
            return result
        return super().forward(input)


def speed_up_depthwise(network: nn.Module) -> None:
    for layer in network.modules():
        slow = isinstance(layer, nn.Conv2d) and (layer.stride[0] > 1 or layer.kernel_size[0] > 3)
        if slow and layer.groups == layer.in_channels:
            layer.__class__ = DepthwiseConvolution


def _convolve(features: Tensor, weight: Tensor, stride: int) -> Tensor:
    return functional.conv2d(features, weight, None, stride, weight.shape[-1] // 2, 1, len(weight))


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(features, weight)
        ctx.stride = stride
        return _convolve(features, weight, stride)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None, None]:
        features, weight = ctx.saved_tensors
        spread = gradient = gradients[0]
        if ctx.stride > 1:
            spread = torch.zeros_like(features)
            spread[..., :: ctx.stride, :: ctx.stride] = gradient
        of_features = _convolve(spread, weight.flip(2, 3), 1)
        if not ctx.needs_input_grad[1]:
            return of_features, None, None
        size = weight.shape[-1]
        if size > 3:
            features, gradient = features.float(), gradient.float()
        of_weight = conv2d_weight(
            features, weight.shape, gradient, ctx.stride, size // 2, groups=len(weight)
        )
        return of_features, of_weight.to(weight.dtype), None
