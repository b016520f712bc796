"""Work on pictures side by side, with only a few of them in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from lithoscope import progress
from lithoscope.threads import thread_pool

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MOST_THREADS = 4  # Each holds a whole photo with its masks.


def each_in_parallel(
    work: Callable[[Item], Outcome], items: Sequence[Item], threads: int = _MOST_THREADS
) -> Iterator[Outcome]:
    """The outcomes in order, with progress."""
    threads = min(threads, _MOST_THREADS, os.cpu_count() or 1)
    with thread_pool(threads) as pool:
        ahead = deque(pool.submit(work, item) for item in items[: threads + 1])
        for done in range(1, len(items) + 1):
            outcome = ahead.popleft().result()
            if done + threads < len(items):
                ahead.append(pool.submit(work, items[done + threads]))
            progress.advance(done / len(items))
            yield outcome
