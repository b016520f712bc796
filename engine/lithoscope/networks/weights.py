"""The file from which a pack's networks are rebuilt in torch."""

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from lithoscope.errors import LithoscopeError
from lithoscope.packs.manifest import Pack

WEIGHTS = "weights.safetensors"


def restore_weights(network: nn.Module, pack: Pack) -> None:
    path = pack.folder / WEIGHTS
    try:
        network.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise LithoscopeError(
            f"{path} is missing, damaged or not this pack's. Copy the whole pack again."
        ) from error
