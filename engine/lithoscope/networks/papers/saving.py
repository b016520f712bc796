"""An mmsegmentation network into a pack, and back out of it."""

from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file

from lithoscope.errors import LithoscopeError
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.segmenter import normalise
from lithoscope.networks.export import to_onnx
from lithoscope.networks.papers.network import PaperNetwork
from lithoscope.networks.weights import WEIGHTS, restore_weights
from lithoscope.packs.manifest import Pack
from lithoscope.packs.writing import write_pack
from lithoscope.sample import sample_window

# In probability. Rounding alone gives less than a tenth of this.
LARGEST_DIFFERENCE = 2e-3
MOST_OUTPUTS = 256


def described(architecture: str, outputs: int) -> dict[str, Any]:
    """A pack holds only the name of its architecture: a config would be code."""
    return {"architecture": architecture, "outputs": outputs, "weights": WEIGHTS}


def save_network(network: PaperNetwork, pack: Pack) -> float:
    """Write the pack. Returns how far its output lies from the network's, on the sample wall."""
    network = network.to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    if pack.network:
        save_file(network.state_dict(), pack.folder / WEIGHTS)
    height, width = pack.fixed_shape
    image = torch.from_numpy(normalise([sample_window(height, width)], pack, height, width))
    # Tracing fixes Swin's padding and K-Net's loop over the batch, so no axis is free.
    with torch.no_grad():
        write_pack(pack, to_onnx(network, {"image": image}, free_axes={}))
        expected = network(image).numpy()
    difference = float(np.abs(OnnxRuntime(pack.network_file).run(image.numpy()) - expected).max())
    if not difference <= LARGEST_DIFFERENCE:
        raise LithoscopeError(
            f"The ONNX export of {pack.name} differs from the network by {difference:.2g} in "
            "probability, so no pack was made. One of its layers does not export faithfully."
        )
    return difference


def load_paper_network(pack: Pack) -> PaperNetwork:
    outputs = pack.network.get("outputs")
    if not isinstance(outputs, int) or not 0 < outputs <= MOST_OUTPUTS:
        raise LithoscopeError(f"{pack.folder} misdescribes its network. Copy the whole pack again.")
    network = PaperNetwork.named(pack.network["architecture"], outputs)
    restore_weights(network, pack)
    return network.eval()
