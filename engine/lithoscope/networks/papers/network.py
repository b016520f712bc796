"""An mmsegmentation model as a plain network: pictures in, each class's probability out."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lithoscope.networks.papers.encoders import RESNET_50, SWIN_TINY, load_imagenet
from lithoscope.networks.papers.library import build_model, read_config, shipped_config
from lithoscope.packs.manifest import Published

AUXILIARY_SHARE = 0.4
CLASSIFIER_SPREAD = 0.01


@dataclass(frozen=True)
class Architecture:
    """`config` is mmsegmentation's own. Only those with an `encoder` can be trained here."""

    label: str
    config: str
    encoder: Published | None


ARCHITECTURES = {
    "pspnet": Architecture(
        "PSPNet on ResNet-50", "pspnet/pspnet_r50b-d8_4xb2-80k_cityscapes-512x1024.py", RESNET_50
    ),
    "knet": Architecture(
        "K-Net on Swin-T", "knet/knet-s3_swin-t_upernet_8xb2-adamw-80k_ade20k-512x512.py", SWIN_TINY
    ),
    "swin": Architecture(
        "UPerNet on Swin-T",
        "swin/swin-tiny-patch4-window7-in1k-pre_upernet_8xb2-160k_ade20k-512x512.py",
        SWIN_TINY,
    ),
    "pspnet-v1c": Architecture(
        "PSPNet on ResNet-50 with a deep stem",
        "pspnet/pspnet_r50-d8_4xb4-80k_ade20k-512x512.py",
        None,
    ),
}


class PaperNetwork(nn.Module):
    """`shifts` are added to the logits, which keeps every threshold at one half."""

    shifts: Tensor
    # K-Net sums features over whole tiles, which overflows half precision.
    needs_float32 = True

    def __init__(self, model: Any, *, takes_bgr: bool = False) -> None:
        super().__init__()
        self.takes_bgr = takes_bgr
        self.model: Any = model
        self.register_buffer("shifts", torch.zeros(model.out_channels))
        for parent in list(model.modules()):
            for name, layer in parent.named_children():
                if isinstance(layer, nn.AdaptiveAvgPool2d):
                    setattr(parent, name, _Pooling(layer.output_size))

    @classmethod
    def named(cls, name: str, class_count: int, *, pretrained: bool = False) -> "PaperNetwork":
        """`class_count` includes the background."""
        architecture = ARCHITECTURES[name]
        settings = read_config(shipped_config(architecture.config)).model
        network = cls(build_model(settings, class_count))
        if pretrained and architecture.encoder:
            load_imagenet(network.model.backbone, architecture.encoder)
            # Four crops are too few to improve on ImageNet's batch statistics.
            network.model.backbone.norm_eval = True
            for head in (network.drawing_head, network.model.auxiliary_head):
                nn.init.normal_(head.conv_seg.weight, std=CLASSIFIER_SPREAD)
        return network

    @property
    def drawing_head(self) -> Any:
        """K-Net's later stages only refine the kernels that are laid on this head's features."""
        head = self.model.decode_head
        return getattr(head, "kernel_generate_head", head)

    def logits(self, image: Tensor) -> Tensor:
        height, width = image.shape[2:]
        image = image.flip(1) if self.takes_bgr else image
        about = {"img_shape": (height, width), "ori_shape": (height, width)}
        return self.model.encode_decode(image, [about] * len(image)) + self.shifts[:, None, None]

    def forward(self, image: Tensor) -> Tensor:
        logits = self.logits(image)
        return logits.softmax(1) if len(self.shifts) > 1 else logits.sigmoid()

    def supervised_logits(self, image: Tensor) -> list[tuple[float, Tensor]]:
        """Every output that mmsegmentation puts a loss on, with its share of that loss."""
        features = self.model.extract_feat(image)
        stages = self.model.decode_head(features)
        outputs = [(1.0, one) for one in (stages if isinstance(stages, list) else [stages])]
        outputs.append((AUXILIARY_SHARE, self.model.auxiliary_head(features)))
        size = image.shape[2:]
        return [
            (share, functional.interpolate(one.float(), size, mode="bilinear"))
            for share, one in outputs
        ]


class _Pooling(nn.Module):
    """Adaptive average pooling as two products. ONNX has it only for bins of equal size."""

    def __init__(self, bins: Any) -> None:
        super().__init__()
        self.bins = (bins, bins) if isinstance(bins, int) else tuple(bins)

    def forward(self, features: Tensor) -> Tensor:
        rows, columns = (
            _bin_means(int(length), bins).to(features)
            for length, bins in zip(features.shape[2:], self.bins, strict=True)
        )
        return rows @ (features @ columns.T)


def _bin_means(length: int, bins: int) -> Tensor:
    spans = [range(i * length // bins, -(-(i + 1) * length // bins)) for i in range(bins)]
    return torch.tensor([[(at in span) / len(span) for at in range(length)] for span in spans])
