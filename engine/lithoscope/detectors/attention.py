"""The two attention blocks of YOLOv11-SWDS. Each starts as the identity, so that it can be put
into a trained network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lithoscope.networks.stage import convolution

# SHViT attends with 1 / 4.67 of the channels, and with queries and keys 16 wide.
ATTENDING_SHARE = 1 / 4.67
KEY_WIDTH = 16
REGION = 4
ROUTES = 4
HEAD_WIDTH = 32


class SingleHeadAttention(nn.Module):
    """SHSA: one head over part of the channels, while the rest pass by."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.part = round(width * ATTENDING_SHARE)
        self.norm = nn.GroupNorm(1, self.part)
        self.qkv = nn.Conv2d(self.part, 2 * KEY_WIDTH + self.part, 1)
        self.projection = _silent(width, width)

    def forward(self, features: Tensor) -> Tensor:
        attending, passing = features[:, : self.part], features[:, self.part :]
        tokens = self.qkv(self.norm(attending)).flatten(2)
        queries, keys, values = tokens.split([KEY_WIDTH, KEY_WIDTH, self.part], dim=1)
        weights = (queries.transpose(1, 2) @ keys * KEY_WIDTH**-0.5).softmax(-1)
        attended = (values @ weights.transpose(1, 2)).reshape_as(attending)
        return self.projection(torch.cat([attended, passing], dim=1).relu())


class RoutingAttention(nn.Module):
    """Bi-level routing: a region's tokens attend to those of the `ROUTES` regions most akin.

    Regions have a fixed side, not a fixed number, so a large tile is treated as a crop was.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.heads = width // HEAD_WIDTH if width % HEAD_WIDTH == 0 else 1
        self.norm = nn.BatchNorm2d(width)
        self.qkv = nn.Conv2d(width, 3 * width, 1)
        self.local = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.projection = _silent(width, width)

    def forward(self, features: Tensor) -> Tensor:
        batch, _, height, across = features.shape
        tokens = self.qkv(self.norm(features))
        # At least two regions each way, so that there are always `ROUTES` to choose.
        padded = pad_to_multiple(tokens, 2 * REGION)
        rows, columns = padded.shape[2] // REGION, padded.shape[3] // REGION
        regions = padded.reshape(batch, 3 * self.width, rows, REGION, columns, REGION)
        regions = regions.permute(0, 2, 4, 3, 5, 1).reshape(batch, -1, REGION**2, 3 * self.width)
        queries, keys, values = regions.split(self.width, dim=3)
        affinity = queries.mean(2) @ keys.mean(2).transpose(1, 2)
        first = torch.arange(batch, device=features.device) * rows * columns
        routes = (affinity.topk(ROUTES).indices + first[:, None, None]).flatten()
        queries = self._by_head(queries, REGION**2)
        keys, values = (
            self._by_head(one.flatten(0, 1).index_select(0, routes), ROUTES * REGION**2)
            for one in (keys, values)
        )
        weights = (queries @ keys.transpose(2, 3) * (self.width / self.heads) ** -0.5).softmax(-1)
        attended = (weights @ values).transpose(1, 2)
        attended = attended.reshape(batch, rows, columns, REGION, REGION, self.width)
        attended = attended.permute(0, 5, 1, 3, 2, 4).reshape_as(padded[:, : self.width])
        local = self.local(tokens[:, 2 * self.width :])
        return self.projection(attended[:, :, :height, :across] + local)

    def _by_head(self, tokens: Tensor, count: int) -> Tensor:
        return tokens.reshape(-1, count, self.heads, self.width // self.heads).transpose(1, 2)


class AttentionBlock(nn.Module):
    """The frame that SHViT and BiFormer share: a local, an attending and a feed-forward branch."""

    def __init__(self, attention: nn.Module, width: int) -> None:
        super().__init__()
        self.local = _silent(width, width, size=3, groups=width)
        self.attention = attention
        self.feed = nn.Sequential(convolution(width, 2 * width), _silent(2 * width, width))

    def forward(self, features: Tensor) -> Tensor:
        for branch in (self.local, self.attention, self.feed):
            features = features + branch(features)
        return features


def pad_to_multiple(features: Tensor, step: int) -> Tensor:
    """Repeats the last row and column, in a way that an ONNX graph can for any size."""
    below, right = ((side + step - 1) // step * step - side for side in features.shape[2:])
    return functional.pad(features, (0, right, 0, below), mode="replicate")


def _silent(inputs: int, outputs: int, size: int = 1, groups: int = 1) -> nn.Sequential:
    layers = convolution(inputs, outputs, size, groups=groups)
    nn.init.zeros_(layers[1].get_parameter("weight"))
    return nn.Sequential(layers[0], layers[1])
