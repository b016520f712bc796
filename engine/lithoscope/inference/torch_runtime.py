"""A network in torch, for GPUs."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from lithoscope.errors import LithoscopeError
from lithoscope.inference.runtime import Choice, Levels, Planes, worker_count

# A generous bound on a network's activations in half precision, for each pixel of a batch.
BYTES_PER_PIXEL = 600
LARGEST_BATCH = 4

Value = TypeVar("Value")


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
        # One lasting thread drives the device, since cuDNN plans each convolution anew in each
        # thread and Metal is not safe in two. The other threads read and trace meanwhile.
        self._driver = ThreadPoolExecutor(1)

    def run(self, *inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        def work(*tensors: torch.Tensor) -> NDArray[np.float32]:
            return self._fetched(self._network(*(one.to(self._precision) for one in tensors)))

        return self._driven(work, *inputs)

    def run_sifted(self, rgb: NDArray[np.uint8], levels: Levels, choose: Choice) -> list[Planes]:
        def work(pictures: torch.Tensor) -> list[Planes]:
            mean, std = torch.tensor(levels, dtype=torch.float32).to(self.device)[..., None, None]
            batch = (pictures.permute(0, 3, 1, 2).contiguous() / 255 - mean) / std
            output = self._network(batch.to(self._precision))
            flat = output.flatten(2)
            extremes = torch.stack([flat.amin(2), flat.amax(2)], 2)[:, :, None].float().cpu()
            chosen = [choose(one) for one in extremes.numpy()]
            wanted = [output[at, one] for at, channels in enumerate(chosen) for one in channels]
            planes = iter(self._fetched(torch.stack(wanted)) if wanted else ())
            return [{channel: next(planes) for channel in channels} for channels in chosen]

        return self._driven(work, rgb)

    def _driven(self, work: Callable[..., Value], *arrays: NDArray[Any]) -> Value:
        def on_device(tensors: list[torch.Tensor]) -> Value:
            with torch.inference_mode():
                return work(*(one.to(self.device) for one in tensors))

        try:
            # CUDA takes the next batch from any thread while it works on this one.
            staging = self.device if self.device == "cuda" else "cpu"
            tensors = [torch.from_numpy(one).to(staging) for one in arrays]
            return self._driver.submit(on_device, tensors).result()
        except torch.OutOfMemoryError as error:
            raise LithoscopeError(
                f"The {self.device} GPU ran out of memory. Close other programs that use it, "
                "or choose the device cpu."
            ) from error

    def _fetched(self, output: torch.Tensor) -> NDArray[np.float32]:
        # A GPU writes to pinned memory several times faster.
        result = torch.empty(output.shape, pin_memory=self.device == "cuda")
        return result.copy_(output.float()).numpy()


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
