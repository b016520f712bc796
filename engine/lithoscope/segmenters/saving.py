"""An mmsegmentation network into a pack, and back out of it."""

import numpy as np
import torch
from safetensors.torch import save_file

from lithoscope.errors import LithoscopeError
from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.inference.segmenter import normalise
from lithoscope.networks.export import to_onnx
from lithoscope.networks.weights import WEIGHTS, restore_weights
from lithoscope.packs.manifest import Pack
from lithoscope.packs.writing import write_pack
from lithoscope.sample import sample_window
from lithoscope.segmenters.network import PaperNetwork

# In probability. Rounding alone gives less than a tenth of this.
LARGEST_DIFFERENCE = 2e-3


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
    """A pack holds only the name of its architecture: a config would be code."""
    network = PaperNetwork.named(pack.network["architecture"], pack.network["outputs"])
    restore_weights(network, pack)
    return network.eval()
