"""What the two trainable stages share."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

RARE_CLASS_LOGIT = -4.0


def convolution(
    inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    """Convolution, batch normalisation and ReLU, which ONNX Runtime runs as one step."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def enlarged(features: Tensor, factor: float = 2.0) -> Tensor:
    return functional.interpolate(features, scale_factor=factor, mode="bilinear")


class Classifier(nn.Module):
    """One logit per class at stride 2.

    Patches are told apart at stride 16, so that the narrow fine levels only have to draw edges.
    """

    def __init__(self, fine_width: int, coarse_width: int, class_count: int) -> None:
        super().__init__()
        self.fine = nn.Conv2d(fine_width, class_count, 1)
        self.coarse = nn.Conv2d(coarse_width, class_count, 1, bias=False)
        nn.init.constant_(self.fine.get_parameter("bias"), RARE_CLASS_LOGIT)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        return self.fine(fine) + enlarged(self.coarse(coarse), 8.0)


class Stage(nn.Module):
    takes_features: ClassVar[bool] = False
    encoder: nn.ModuleList
    classifier: Classifier

    def half_size_logits(self, *inputs: Tensor) -> Tensor:
        raise NotImplementedError

    @torch.no_grad()
    def shift_logits(self, shifts: list[float]) -> None:
        bias = self.classifier.fine.get_parameter("bias")
        bias.add_(bias.new_tensor(shifts))

    @torch.no_grad()
    def choose_classes(self, rows: list[int | None]) -> None:
        """Keep the classes at `rows`, in that order. None is a new class, found nowhere as yet."""
        old = self.classifier
        new = Classifier(old.fine.in_channels, old.coarse.in_channels, len(rows))
        new.fine.weight.zero_()
        new.coarse.weight.zero_()
        for fresh, trained in zip(new.parameters(), old.parameters(), strict=True):
            for place, row in enumerate(rows):
                if row is not None:
                    fresh[place] = trained[row]
        self.classifier = new
