"""A pack's networks in torch, from its safetensors file and back into a pack."""

import copy
from dataclasses import dataclass
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor, nn

from lithoscope.errors import LithoscopeError, has_extra
from lithoscope.inference.careful import FOUNDATION_GRAPH, HEAD_GRAPH
from lithoscope.inference.foundation import WINDOW
from lithoscope.networks.careful import CarefulHead, CarefulNetwork
from lithoscope.networks.dino import SIDE, WIDTH, Dino
from lithoscope.networks.export import to_onnx
from lithoscope.networks.papers.network import ARCHITECTURES
from lithoscope.networks.papers.saving import load_paper_network
from lithoscope.networks.small import SmallNetwork
from lithoscope.networks.stage import Stage, enlarged
from lithoscope.networks.weights import WEIGHTS, restore_weights
from lithoscope.packs.manifest import Pack
from lithoscope.packs.writing import write_pack

NETWORK_DESCRIPTION = {"architecture": "mobilenet-v3-16", "weights": WEIGHTS}


@dataclass(frozen=True)
class Stages:
    """The trainable parts of a pack."""

    small: SmallNetwork
    head: CarefulHead | None

    @classmethod
    def untrained(cls, pack: Pack, *, pretrained: bool = False) -> "Stages":
        count, foundation = len(pack.classes), pack.foundation
        head = CarefulHead(count, WIDTH * len(foundation.taps)) if foundation else None
        return cls(SmallNetwork(count, pretrained=pretrained), head)

    @property
    def by_name(self) -> dict[str, Stage]:
        """The careful stage comes first, since the small one learns from it."""
        return {"careful": self.head, "small": self.small} if self.head else {"small": self.small}


def after_background(class_count: int) -> tuple[int, ...]:
    """The classes' channels. Deepness gives every pixel one, so the first is for sound wall."""
    return tuple(range(1, class_count + 1))


class _WithBackground(nn.Module):
    def __init__(self, small: SmallNetwork) -> None:
        super().__init__()
        self.small = small

    def forward(self, image: Tensor) -> Tensor:
        logits = self.small.half_size_logits(image)
        return enlarged(torch.cat([logits[:, :1] * 0, logits], dim=1))


def _first_stage(small: Any, pack: Pack) -> nn.Module:
    return _WithBackground(small) if pack.channels else small


def is_paper_network(pack: Pack) -> bool:
    return str(pack.network.get("architecture")) in ARCHITECTURES


def can_load_network(pack: Pack) -> bool:
    return pack.network == NETWORK_DESCRIPTION or (is_paper_network(pack) and has_extra("mmseg"))


def load_stages(pack: Pack) -> Stages:
    if pack.network != NETWORK_DESCRIPTION:
        raise LithoscopeError(
            f"{pack.network_file} is not one of Lithoscope's own networks, so it cannot be trained "
            "further. Start from the starter pack, or from a pack made by teach or train."
        )
    stages = Stages.untrained(pack)
    restore_weights(nn.ModuleDict(stages.by_name).eval(), pack)
    return stages


def load_network(pack: Pack) -> nn.Module:
    """The first stage, with the same input and output as `model.onnx`."""
    if is_paper_network(pack):
        return load_paper_network(pack)
    return _first_stage(load_stages(pack).small, pack)


def load_careful_network(pack: Pack) -> nn.Module:
    """The second stage: windows in, logits of half their size out."""
    head = load_stages(pack).head
    assert pack.foundation and head
    return CarefulNetwork(Dino(pack.foundation), head).eval()


def save_stages(stages: Stages, pack: Pack) -> None:
    """Write the pack into its folder, which already holds its `foundation.onnx` if it needs one."""
    # A copy, since training goes on with these networks, perhaps on a GPU.
    networks = copy.deepcopy(nn.ModuleDict(stages.by_name)).cpu().eval()
    state = {name: values.contiguous() for name, values in networks.state_dict().items()}
    (pack.folder / WEIGHTS).write_bytes(save(state))
    window = torch.zeros(1, 3, WINDOW, WINDOW)
    if pack.foundation and stages.head:
        assert (pack.folder / FOUNDATION_GRAPH).is_file()
        features = torch.zeros(1, WIDTH * len(pack.foundation.taps), SIDE, SIDE)
        graph = to_onnx(networks["careful"], {"windows": window, "features": features})
        (pack.folder / HEAD_GRAPH).write_bytes(graph.SerializeToString())
    write_pack(
        pack, to_onnx(_first_stage(networks["small"], pack), {"image": window}, any_size=True)
    )
