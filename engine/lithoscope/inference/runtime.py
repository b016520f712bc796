"""What ONNX Runtime and torch both offer to the code above them."""

import os
from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

# Each tile in flight costs memory, so beyond this many, more cores go to each tile instead.
MOST_WORKERS = 4

# Some channels of one picture, by number.
Planes = dict[int, NDArray[np.float32]]
# From each channel's least and greatest value (channels × 1 × 2), the channels that are wanted.
Choice = Callable[[NDArray[np.float32]], list[int]]
Levels = tuple[tuple[float, ...], tuple[float, ...]]


class Runtime(Protocol):
    """A loaded network. Safe to call from `workers` threads at once, with `batch_size` tiles."""

    device: str
    workers: int
    batch_size: int

    def run(self, *inputs: NDArray[np.float32]) -> NDArray[np.float32]: ...


@runtime_checkable
class SiftingRuntime(Runtime, Protocol):
    """Spares the host most of the bytes of a tile, which a GPU would otherwise wait for."""

    def run_sifted(self, rgb: NDArray[np.uint8], levels: Levels, choose: Choice) -> list[Planes]:
        """`rgb` is batch × height × width × 3, and `levels` its means and standard deviations."""


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worker_count() -> int:
    return min(core_count(), MOST_WORKERS)
