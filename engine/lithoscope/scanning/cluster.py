"""Workers on other machines, through dask.distributed.

Tasks depend on nothing that a worker holds, so the scheduler can give a lost one to any other.
"""

import logging
import pickle  # Only between a run and its own workers, as dask itself does
import sys
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Generic

from rasterio.env import set_gdal_config

from lithoscope import progress
from lithoscope.errors import LithoscopeError, require_extra
from lithoscope.inference.runtime import worker_count
from lithoscope.inference.tiling import Tile
from lithoscope.packs.loading import shipped_pack
from lithoscope.packs.manifest import NETWORK, Pack
from lithoscope.scanning.journal import Interrupted
from lithoscope.scanning.scanner import Model, Scanned, Scanner
from lithoscope.scanning.workers import Pending, Station, Value, Workers
from lithoscope.storage import checksum
from lithoscope.version import __version__

LOCAL = "local"
CONNECT_SECONDS = 10
# How long a run waits while the cluster has no worker at all.
PATIENCE_SECONDS = 120
POLL_SECONDS = 2
MOST_TILES_IN_TASK = 4

Loader = Callable[[Pack, str, bool], Model]


@dataclass(frozen=True)
class Order:
    """Tells a worker which model to load."""

    loader: Loader
    pack: Pack
    device: str
    fast: bool
    shipped: bool
    sha256: str
    version: str

    def load(self) -> Model:
        if self.version != __version__:
            raise LithoscopeError(f"It has Lithoscope {__version__}. Install {self.version}.")
        pack = self.pack
        if self.shipped:
            pack = replace(pack, network_file=shipped_pack(pack.name) / NETWORK)
        if not pack.network_file.is_file() or checksum(pack.network_file) != self.sha256:
            raise LithoscopeError(
                f"{pack.network_file} is missing or different there. Keep the model on a drive "
                "that every machine has under the same path."
            )
        return self.loader(pack, self.device, self.fast)


class Cluster:
    """`device` is what the workers run the model on."""

    def __init__(self, client: Any, address: str, order: Order) -> None:
        self._client, self._address, self._order = client, address, order
        self._threads, self._counted, self._attended = 0, 0.0, time.monotonic()
        self.device = self.submit(_device, order).result()

    @contextmanager
    def workers(self, scanner: Scanner) -> Iterator[Workers]:
        ticket = uuid.uuid4().hex, zlib.compress(pickle.dumps(scanner), 1)
        share = sum(map(len, scanner.rows())) // (4 * max(1, self.threads()))
        yield _Remote(self, self._order, ticket, min(max(share, 1), MOST_TILES_IN_TASK))

    def submit(self, work: Callable[..., Value], *arguments: Any) -> Pending[Value]:
        with self.watched():
            return _Task(self, self._client.submit(_Call(work, arguments), key=uuid.uuid4().hex))

    def threads(self) -> int:
        """Counted again now and then, since workers come and go."""
        now = time.monotonic()
        if now > self._counted + POLL_SECONDS:
            with self.watched():
                threads = sum(self._client.nthreads().values())
            if not threads and (self._threads or not self._counted):
                progress.say(f"Waiting for a worker to join {self._address}")
                self._attended = now
            self._threads, self._counted = threads, now
            if not threads and now > self._attended + PATIENCE_SECONDS:
                raise self._lost(f"has had no worker for {PATIENCE_SECONDS} s")
        return self._threads

    @contextmanager
    def watched(self) -> Iterator[None]:
        try:
            yield
        except (LithoscopeError, TimeoutError):
            raise
        except Exception as error:  # dask's errors share no narrower base.
            raise self._lost(f"failed ({type(error).__name__}: {error})") from error

    def _lost(self, cause: str) -> Interrupted:
        return Interrupted(
            f"The cluster at {self._address} {cause}. Check that its scheduler and workers run, "
            "with Lithoscope installed, and repeat the command to go on from here."
        )


@dataclass(frozen=True)
class _Call:
    """Hides the arguments from dask, which would search them for tasks of its own."""

    work: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __call__(self) -> Any:
        return self.work(*self.arguments)


@dataclass(frozen=True)
class _Task(Generic[Value]):
    cluster: Cluster
    future: Any

    def done(self) -> bool:
        return self.future.done()

    def result(self) -> Value:
        while True:
            try:
                with self.cluster.watched():
                    return self.future.result(POLL_SECONDS)
            except TimeoutError:
                self.cluster.threads()


@dataclass(frozen=True)
class _Remote:
    cluster: Cluster
    order: Order
    ticket: tuple[str, bytes]
    batch_size: int

    @property
    def ahead(self) -> int:
        return 4 * max(1, self.cluster.threads())

    def scan(self, tiles: Sequence[Tile]) -> Pending[list[Scanned]]:
        return self.submit(_scan, self.order, self.ticket, tiles)

    def submit(self, work: Callable[..., Value], *arguments: Any) -> Pending[Value]:
        return self.cluster.submit(work, *arguments)


@contextmanager
def cluster_at(
    address: str, loader: Loader, pack: Pack, device: str, fast: bool
) -> Iterator[Cluster]:
    """`local` starts workers on this machine, which listen on its loopback address only."""
    require_extra("cluster", "Running on a cluster")
    import distributed

    shipped = pack.folder == shipped_pack(pack.name)
    pack = replace(pack, network_file=pack.network_file.absolute())
    order = Order(loader, pack, device, fast, shipped, checksum(pack.network_file), __version__)
    with ExitStack() as stack:
        place = stack.enter_context(local_scheduler()) if address.lower() == LOCAL else address
        try:
            client = distributed.Client(place, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LithoscopeError(
                f"No dask scheduler answers at {address} ({error}). Give its address as it "
                f"prints it, such as tcp://10.0.0.5:8786, or '{LOCAL}'."
            ) from error
        stack.callback(client.close)
        yield Cluster(client, address, order)


@contextmanager
def local_scheduler() -> Iterator[str]:
    import distributed

    # Each new process would otherwise run the caller's script again.
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        with distributed.LocalCluster(
            n_workers=worker_count(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as local:
            yield local.scheduler_address
    finally:
        sys.modules["__main__"] = script


# What follows runs in the workers, which keep the model and the last two images open between tasks.
_preparing = threading.Lock()
_stations: dict[str, Station] = {}


@contextmanager
def _on_worker() -> Iterator[None]:
    try:
        with _preparing:
            yield
    except LithoscopeError as error:
        raise Interrupted(f"A worker of the cluster cannot do the job. {error}") from error


def _device(order: Order) -> str:
    with _on_worker():
        return order.load().runtime.device


def _scan(order: Order, ticket: tuple[str, bytes], tiles: Sequence[Tile]) -> list[Scanned]:
    name, packed = ticket
    with _on_worker():
        if name not in _stations:
            for older in list(_stations)[:-1]:
                del _stations[older]
            scanner = pickle.loads(zlib.decompress(packed))  # nosec B301
            set_gdal_config("GDAL_CACHEMAX", scanner.image.cache_bytes(2 * tiles[0].window.height))
            _stations[name] = Station(scanner, order.load())
        station = _stations[name]
    return station.scan(tiles)
