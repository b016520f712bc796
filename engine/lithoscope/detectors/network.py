"""An ultralytics detection model, with our encoder and attention where its design asks."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lithoscope.detectors.attention import (
    AttentionBlock,
    RoutingAttention,
    SingleHeadAttention,
    pad_to_multiple,
)
from lithoscope.detectors.design import ENCODER_LAYERS, Design
from lithoscope.detectors.upstream import DetectionModel, dist2bbox, make_anchors
from lithoscope.networks.small import SmallNetwork
from lithoscope.packs.manifest import STRIDE, Pack


@dataclass(frozen=True)
class Raw:
    """What the head gives, each batch × channels × anchors, and the neck's `levels` under it.

    `sides` holds the distributions of a box's four sides, and `features` gives rise to `logits`.
    """

    levels: list[Tensor]
    sides: Tensor
    features: Tensor
    logits: Tensor

    def in_float(self) -> "Raw":
        levels = [level.float() for level in self.levels]
        return Raw(levels, self.sides.float(), self.features.float(), self.logits.float())


class Detector(nn.Module):
    """RGB from 0 to 1 in; batch × (centre x, centre y, width, height, classes) × anchors out."""

    def __init__(self, design: Design, class_count: int) -> None:
        super().__init__()
        self.design = design
        built = DetectionModel(copy.deepcopy(design.plan), verbose=False)
        # Under this name, the weights of an ultralytics checkpoint keep theirs.
        self.model: Any = built.model
        self.routes = [layer.f for layer in self.model]
        self.strides: list[float] = built.stride.tolist()
        self.additions = nn.ModuleDict()
        self._give_classes(class_count)
        if design.mobilenet:
            self._take_encoder()
        self._add_attention()

    @property
    def head(self) -> Any:
        return self.model[-1]

    @property
    def encoder(self) -> nn.Module:
        """The part that the frozen stage holds still."""
        own = len(self.design.plan["backbone"])
        return self.model[: ENCODER_LAYERS[-1] + 1 if self.design.mobilenet else own]

    @property
    def explained_layers(self) -> list[nn.Module]:
        """The neck's outputs, finest first."""
        return [self.model[index] for index in self.routes[-1]]

    def forward(self, image: Tensor) -> Tensor:
        reduction = self.design.reduction
        if reduction > 1:
            image = pad_to_multiple(functional.avg_pool2d(image, reduction), STRIDE)
        raw = self.raw(image)
        return torch.cat([self.boxes(raw, centred=True) * reduction, raw.logits.sigmoid()], dim=1)

    def raw(self, image: Tensor) -> Raw:
        """For an image that is reduced already."""
        outputs = self._outputs(image)
        levels = [outputs[index] for index in self.routes[-1]]
        sides, features, logits = [], [], []
        for level, of_boxes, of_classes in zip(levels, self.head.cv2, self.head.cv3, strict=True):
            hidden = of_classes[1](of_classes[0](level))
            sides.append(of_boxes(level).flatten(2))
            features.append(hidden.flatten(2))
            logits.append(of_classes[2](hidden).flatten(2))
        return Raw(levels, torch.cat(sides, 2), torch.cat(features, 2), torch.cat(logits, 2))

    def boxes(self, raw: Raw, *, centred: bool = False) -> Tensor:
        """Batch × 4 × anchors: two corners, or else centre and size."""
        points, strides = make_anchors(raw.levels, self.strides)
        return dist2bbox(self.head.dfl(raw.sides), points.T[None], centred, dim=1) * strides.T

    @torch.no_grad()
    def inherit(self, other: "Detector", rows: Sequence[int | None]) -> None:
        """Take the weights of a detector with the same plan, and its classes at `rows`."""
        state = self.state_dict()
        last = len(self.model) - 1
        by_class = tuple(f"model.{last}.cv3.{level}.2." for level in range(len(self.strides)))
        for name, values in other.state_dict().items():
            if name.startswith(by_class):
                for place, row in enumerate(rows):
                    if row is not None:
                        state[name][place] = values[row]
            elif name in state:
                state[name].copy_(values)

    def _outputs(self, image: Tensor) -> list[Tensor]:
        if self.design.mobilenet:
            mean, std = (image.new_tensor(one)[:, None, None] for one in (Pack.mean, Pack.std))
            image = (image - mean) / std
        outputs: list[Tensor] = []
        for index, (layer, route) in enumerate(zip(self.model[:-1], self.routes, strict=False)):
            earlier = outputs or [image]
            result = layer(
                earlier[route] if isinstance(route, int) else [earlier[i] for i in route]
            )
            if str(index) in self.additions:
                result = self.additions[str(index)](result)
            outputs.append(result)
        return outputs

    @torch.no_grad()
    def _give_classes(self, count: int) -> None:
        """Only the last layer changes, so the rest of a trained class branch still fits."""
        head = self.head
        for branch in head.cv3:
            branch[2] = nn.Conv2d(branch[2].in_channels, count, 1)
        head.nc = count
        head.bias_init()
        # Boxes start a few cells wide, not fifteen: small objects then get a loss from step one.
        for branch in head.cv2:
            branch[2].bias.copy_(2 - 0.4 * torch.arange(head.reg_max).repeat(4))

    def _take_encoder(self) -> None:
        stages = dict(zip(ENCODER_LAYERS, SmallNetwork(1).encoder, strict=True))
        for index in range(ENCODER_LAYERS[-1] + 1):
            self.model[index] = stages.get(index, nn.Identity())

    def _add_attention(self) -> None:
        plan = self.design.plan
        names = [layer[2] for layer in plan["backbone"] + plan["head"]]
        pooling = names.index("SPPF") if "SPPF" in names else len(plan["backbone"]) - 1
        kinds: dict[int, type[nn.Module]] = {}
        if self.design.shsa:
            kinds[pooling - 1] = SingleHeadAttention
        if self.design.routing_attention:
            kinds |= dict.fromkeys([pooling, names.index("Concat") + 1], RoutingAttention)
        with torch.no_grad():
            outputs = self.eval()._outputs(torch.zeros(1, 3, 64, 64))
        self.level_widths = [outputs[index].shape[1] for index in self.routes[-1]]
        for index, kind in kinds.items():
            width = outputs[index].shape[1]
            self.additions[str(index)] = AttentionBlock(kind(width), width).eval()
