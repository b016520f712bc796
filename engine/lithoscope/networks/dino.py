"""DINOv2-small for one size of window, frozen, with the weights that `read_weights` arranges."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lithoscope.inference.foundation import PATCH, WINDOW, quantised, read_weights
from lithoscope.packs.manifest import Foundation

WIDTH = 384
HEADS = 6
NATIVE_PATCH = 14
SIDE = WINDOW // PATCH


class Linear(nn.Module):
    """Holds its matrix as ONNX multiplies it, so that the export can leave the values out."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.matrix = nn.Parameter(torch.empty(inputs, outputs))
        self.bias = nn.Parameter(torch.empty(outputs))

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens @ self.matrix + self.bias


def _normalised(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens, (WIDTH,), tokens.new_ones(WIDTH), eps=1e-6)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (Linear(WIDTH, WIDTH) for _ in range(4))
        self.widen, self.narrow = Linear(WIDTH, 4 * WIDTH), Linear(4 * WIDTH, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        plain, count = _normalised(tokens), SIDE**2 + 1
        query, key, value = (
            layer(plain).reshape(-1, count, HEADS, WIDTH // HEADS).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.mix(attended.transpose(1, 2).reshape(-1, count, WIDTH))
        return tokens + self.narrow(functional.gelu(self.widen(_normalised(tokens))))


class Dino(nn.Module):
    """Windows in; out, the features after each tapped block, stacked as channels at stride 16."""

    def __init__(self, foundation: Foundation) -> None:
        super().__init__()
        self.taps = foundation.taps
        self.patches = nn.Conv2d(3, WIDTH, NATIVE_PATCH, NATIVE_PATCH)
        self.positions = nn.Parameter(torch.empty(1, SIDE**2, WIDTH))
        self.summary = nn.Parameter(torch.empty(1, 1, WIDTH))
        self.blocks = nn.ModuleList(Block() for _ in range(max(self.taps)))
        # Rounded as on a CPU: heads learn on those features, and other weights would bias them.
        weights = quantised(read_weights(foundation))
        state = {name: torch.from_numpy(values) for name, values in weights.items()}
        self.load_state_dict(
            {name: state[name] * state.get(f"{name}.scale", 1) for name in self.state_dict()}
        )
        self.requires_grad_(False).eval()

    def forward(self, windows: Tensor) -> Tensor:
        reduced = functional.interpolate(windows, (SIDE * NATIVE_PATCH,) * 2, mode="bilinear")
        tokens = self.patches(reduced).flatten(2).transpose(1, 2) + self.positions
        tokens = torch.cat([self.summary.expand(tokens.shape[0], 1, WIDTH), tokens], dim=1)
        tapped = []
        for count, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if count in self.taps:
                tapped.append(_normalised(tokens[:, 1:]))
        features = torch.cat(tapped, dim=2)
        return features.transpose(1, 2).reshape(-1, WIDTH * len(self.taps), SIDE, SIDE)
