"""Where the work on an image is done. Threads and a cluster offer the same."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, nullcontext
from typing import Any, Protocol, TypeVar

from lithoscope.inference.runtime import core_count
from lithoscope.inference.tiling import Tile
from lithoscope.scanning.scanner import Model, Scanned, Scanner, batches
from lithoscope.threads import thread_pool

# More threads than this only wait for Python's lock.
MOST_THREADS = 16
# Up to this many threads, one decoder keeps up.
ONE_READER_SERVES = 4

Value = TypeVar("Value")
Value_co = TypeVar("Value_co", covariant=True)


class Pending(Protocol[Value_co]):
    def result(self) -> Value_co: ...

    def done(self) -> bool: ...


class Workers(Protocol):
    """`ahead` is how many tasks keep them all busy, and `batch_size` the tiles in one."""

    @property
    def batch_size(self) -> int: ...

    @property
    def ahead(self) -> int: ...

    def scan(self, tiles: Sequence[Tile]) -> Pending[list[Scanned]]: ...

    def submit(self, work: Callable[..., Value], *arguments: Any) -> Pending[Value]: ...


class Station:
    """A scanner with its loaded model, for the threads of one process."""

    def __init__(self, scanner: Scanner, model: Model) -> None:
        self._scanner, self._model = scanner, model
        runtime = model.runtime
        # A GPU queues its own work, and starves unless every core prepares tiles for it.
        feeds_gpu = runtime.device != "cpu" and runtime.workers > 1
        self._turn = threading.Semaphore(MOST_THREADS if feeds_gpu else runtime.workers)

    def scan(self, tiles: Sequence[Tile]) -> list[Scanned]:
        return [
            one
            for batch in batches(tiles, self._model.runtime.batch_size)
            for one in self._scanner.scan(batch, self._model, self._turn)
        ]


class Threads:
    def __init__(self, station: Station, pool: Executor, ahead: int, batch_size: int) -> None:
        self._station, self._pool = station, pool
        self.ahead, self.batch_size = ahead, batch_size

    def scan(self, tiles: Sequence[Tile]) -> Pending[list[Scanned]]:
        return self._pool.submit(self._station.scan, tiles)

    def submit(self, work: Callable[..., Value], *arguments: Any) -> Pending[Value]:
        return self._pool.submit(work, *arguments)


@contextmanager
def local_workers(scanner: Scanner, model: Model) -> Iterator[Workers]:
    runtime = model.runtime
    threads = max(runtime.workers, min(core_count(), MOST_THREADS))
    image, rows = scanner.image, scanner.rows()
    rows_in_work = -(-threads * runtime.batch_size // len(rows[0])) + (runtime.batch_size > 1)
    parallel = threads > ONE_READER_SERVES and len(rows) > 1
    with (
        image.caching_rows(rows_in_work * max(row[0].window.height for row in rows)),
        image.decoding_on(threads) if parallel else nullcontext(),
        thread_pool(threads) as pool,
    ):
        yield Threads(Station(scanner, model), pool, 3 * threads, runtime.batch_size)


def in_order(tasks: Iterable[tuple[Pending[Value], bool]], workers: Workers) -> Iterator[Value]:
    """The results of tasks that start as they are drawn, with a bounded number under way.

    Each comes with whether it is heavy: it takes so much memory that none may start beside it.
    """
    waiting: deque[Pending[Value]] = deque()
    for task, heavy in tasks:
        waiting.append(task)
        while waiting and (heavy or len(waiting) > workers.ahead or waiting[0].done()):
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
