"""Threads that a cancel does not have to wait for."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from lithoscope import progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MOST_THREADS = 4  # Each holds a whole photo with its masks.


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Unlike the executor's own `with`, it drops the work that has not started."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def each_in_parallel(
    work: Callable[[Item], Outcome], items: Sequence[Item], threads: int = _MOST_THREADS
) -> Iterator[Outcome]:
    """The outcomes in order, with progress, and with only a few of them in memory."""
    threads = min(threads, _MOST_THREADS, os.cpu_count() or 1)
    with thread_pool(threads) as pool:
        ahead = deque(pool.submit(work, item) for item in items[: threads + 1])
        for done in range(1, len(items) + 1):
            outcome = ahead.popleft().result()
            if done + threads < len(items):
                ahead.append(pool.submit(work, items[done + threads]))
            progress.advance(done / len(items))
            yield outcome
