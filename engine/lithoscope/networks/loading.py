"""A pack's networks in torch, from its safetensors file and back into a pack."""

import copy
from dataclasses import dataclass

import torch
from safetensors.torch import save
from torch import nn

from lithoscope.errors import LithoscopeError
from lithoscope.inference.careful import FOUNDATION_GRAPH, HEAD_GRAPH
from lithoscope.inference.foundation import WINDOW
from lithoscope.networks.careful import CarefulHead, CarefulNetwork
from lithoscope.networks.dino import SIDE, WIDTH, Dino
from lithoscope.networks.export import to_onnx
from lithoscope.networks.small import SmallNetwork
from lithoscope.networks.stage import Stage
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
    return load_stages(pack).small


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
    write_pack(pack, to_onnx(networks["small"], {"image": window}, any_size=True))
