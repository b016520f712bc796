"""A network in torch, for GPUs."""

import threading

import numpy as np
import torch
from numpy.typing import NDArray

from lithoscope.errors import LithoscopeError
from lithoscope.inference.runtime import worker_count

# A generous bound on a network's activations in half precision, for each pixel of a batch.
BYTES_PER_PIXEL = 600
LARGEST_BATCH = 4


def torch_devices() -> list[str]:
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return ["cpu", *(device for device, present in found.items() if present)]


def batch_size_for(free_bytes: int, tile_size: int) -> int:
    """Half of the free memory is left to the desktop and to QGIS."""
    return max(1, min(LARGEST_BATCH, free_bytes // 2 // (BYTES_PER_PIXEL * tile_size**2)))


def _free_bytes(device: str) -> int:
    if device == "cuda":
        return torch.cuda.mem_get_info()[0]
    if device == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
    return 0


class TorchRuntime:
    """On a GPU it computes in half precision, unless the network sets `needs_float32`."""

    def __init__(self, network: torch.nn.Module, device: str, tile_size: int) -> None:
        self.device = device
        self.workers = worker_count()
        self.batch_size = batch_size_for(_free_bytes(device), tile_size)
        exact = device == "cpu" or getattr(network, "needs_float32", False)
        self._precision = torch.float32 if exact else torch.float16
        self._network = network.eval().to(device, self._precision)
        # One batch on the device at a time; the other threads read and trace meanwhile.
        self._turn = threading.Lock()

    def run(self, *inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        try:
            with torch.inference_mode():
                tensors = [torch.from_numpy(one).to(self.device) for one in inputs]
                with self._turn:
                    output = self._network(*(one.to(self._precision) for one in tensors)).float()
                    # A GPU writes to pinned memory several times faster.
                    result = torch.empty(output.shape, pin_memory=self.device == "cuda")
                    result.copy_(output)
        except torch.OutOfMemoryError as error:
            raise LithoscopeError(
                f"The {self.device} GPU ran out of memory. Close other programs that use it, "
                "or choose the device cpu."
            ) from error
        return result.numpy()


class LearningRuntime:
    """A network between rounds of its training, which must be left as it is."""

    workers = batch_size = 1

    def __init__(self, network: torch.nn.Module, device: str) -> None:
        self._network, self.device = network, device
        self._turn = threading.Lock()

    def run(self, *inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        with self._turn, torch.no_grad():
            tensors = [torch.from_numpy(one).to(self.device) for one in inputs]
            return self._network(*tensors).cpu().numpy()
