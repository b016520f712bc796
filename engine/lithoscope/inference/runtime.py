"""What ONNX Runtime and torch both offer to the code above them."""

import os
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

# Each tile in flight costs memory, so beyond this many, more cores go to each tile instead.
MOST_WORKERS = 4


class Runtime(Protocol):
    """A loaded network. Safe to call from `workers` threads at once, with `batch_size` tiles."""

    device: str
    workers: int
    batch_size: int

    def run(self, *inputs: NDArray[np.float32]) -> NDArray[np.float32]: ...


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worker_count() -> int:
    return min(core_count(), MOST_WORKERS)
