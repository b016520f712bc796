"""The first stage: a small network that looks at every pixel."""

from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from lithoscope.inference.downloads import fetch_weights
from lithoscope.networks.depthwise import speed_up_depthwise
from lithoscope.networks.stage import Classifier, Stage, convolution, enlarged
from lithoscope.packs.manifest import Published

ENCODER = "mobilenetv3_large_100.ra_in1k"
IMAGENET = Published(
    f"timm/{ENCODER}",
    "model.safetensors",
    "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
    22,
)
ENCODER_WIDTHS = (16, 24, 40, 112)  # at strides 2, 4, 8 and 16
DECODER_WIDTHS = (16, 32, 48, 96)


class SmallNetwork(Stage):
    """MobileNetV3 down to stride 16, and an additive depthwise-separable decoder.

    It has no squeeze-and-excite gates: they average over the whole tile, which would make a
    pixel's result depend on where the tile was cut.
    """

    def __init__(self, class_count: int, *, pretrained: bool = False) -> None:
        super().__init__()
        source: Any = timm.create_model(ENCODER)
        if pretrained:
            weights = fetch_weights(IMAGENET, "the encoder", "Or start from a pack.")
            source.load_state_dict(load_file(weights))
        blocks = source.blocks
        self.encoder = nn.ModuleList(
            [
                nn.Sequential(source.conv_stem, source.bn1, blocks[0]),
                blocks[1],
                blocks[2],
                nn.Sequential(blocks[3], blocks[4]),
            ]
        )
        _freeze_gates(self.encoder)
        speed_up_depthwise(self.encoder)
        self.lateral = nn.ModuleList(map(convolution, ENCODER_WIDTHS[1:], DECODER_WIDTHS[1:]))
        self.decoder = nn.ModuleList(
            nn.Sequential(convolution(width, width, 3, groups=width), convolution(width, finer))
            for width, finer in zip(DECODER_WIDTHS[1:], DECODER_WIDTHS, strict=False)
        )
        self.finest = convolution(DECODER_WIDTHS[0], DECODER_WIDTHS[0], 3)
        self.classifier = Classifier(DECODER_WIDTHS[0], DECODER_WIDTHS[3], class_count)

    def half_size_logits(self, *inputs: Tensor) -> Tensor:
        (image,) = inputs
        levels = []
        for stage in self.encoder:
            image = stage(image)
            levels.append(image)
        features = deepest = self.lateral[2](levels[3])
        for level in (2, 1):
            features = enlarged(self.decoder[level](features))
            features = features + self.lateral[level - 1](levels[level])
        features = self.finest(enlarged(self.decoder[0](features)) + levels[0])
        return self.classifier(features, deepest)

    def forward(self, image: Tensor) -> Tensor:
        return enlarged(self.half_size_logits(image))


@torch.no_grad()
def _freeze_gates(encoder: nn.Module) -> None:
    """Replace each squeeze-and-excite gate by its value for an average input."""
    blocks: list[Any] = [block for block in encoder.modules() if hasattr(block, "conv_pwl")]
    for block in blocks:
        if not isinstance(block.se, nn.Identity):
            spread = torch.special.ndtri(torch.linspace(0.01, 0.99, 99))
            samples = block.bn2.bias[:, None] + block.bn2.weight[:, None] * spread
            average = block.bn2.act(samples).mean(1)[None, :, None, None]
            squeezed = block.se.act1(block.se.conv_reduce(average))
            block.conv_pwl.weight *= block.se.gate(block.se.conv_expand(squeezed))
            block.se = nn.Identity()
