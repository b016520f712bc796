"""The pictures that arrive in a folder, each once it is whole."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.imagery.orthophoto import SUFFIXES

# A file that has not changed for this long is taken to be whole. Network drives report no events.
SETTLE_SECONDS = 2.0
Stamp = tuple[int, int]


def arrivals(folder: Path, apart: list[Path], idle_seconds: float | None) -> Iterator[Path | None]:
    """Oldest first, and again if one is rewritten. The subfolders `apart` are passed over.

    None comes before each pause. It ends only when nothing has arrived for `idle_seconds`.
    """
    given: dict[Path, Stamp] = {}
    waiting: dict[Path, tuple[Stamp, float]] = {}
    active, reachable = time.monotonic(), True
    while True:
        if reachable and not folder.is_dir():
            progress.warn(f"{folder} cannot be reached. Waiting for it to come back.")
        reachable, now = folder.is_dir(), time.monotonic()
        waiting = {
            path: waiting[path] if path in waiting and waiting[path][0] == stamp else (stamp, now)
            for path in _pictures(folder, {one.resolve() for one in apart})
            if (stamp := stamp_of(path)) and given.get(path) != stamp
        }
        # A folder of many thousand pictures is looked through less often.
        pause = max(SETTLE_SECONDS / 2, 10 * (time.monotonic() - now))
        for path in sorted(waiting, key=lambda path: (waiting[path][0], path)):
            stamp, since = waiting[path]
            if now - since >= SETTLE_SECONDS and stamp_of(path) == stamp:
                given[path] = stamp
                yield path
        if waiting:
            active = time.monotonic()
        elif idle_seconds is not None and now - active >= idle_seconds:
            return
        yield None
        time.sleep(pause)


def stamp_of(path: Path) -> Stamp | None:
    """When it was last written, and its size. None if it is gone."""
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None


def check_filled(picture: Path) -> None:
    """Windows gives a copy its full size first, and a JPEG's zeros decode without a complaint."""
    if picture.suffix.lower() in (".jpg", ".jpeg"):
        content = picture.read_bytes()
        if content.endswith(bytes(4096)) and b"\xff\xd9" not in content.rstrip(b"\0")[-4096:]:
            raise LithoscopeError(f"{picture} is only partly written. Copy it again.")


def _pictures(folder: Path, apart: set[Path]) -> Iterator[Path]:
    for place, folders, names in os.walk(folder):
        folders[:] = [
            name for name in folders if name[0] != "." and Path(place, name).resolve() not in apart
        ]
        paths = (Path(place, name) for name in names if name[0] != ".")
        yield from (path for path in paths if path.suffix.lower() in SUFFIXES)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl+C, or a service manager's signal, is how a watch is meant to end."""
    main = threading.current_thread() is threading.main_thread()
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler) if main else None
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        if earlier is not None:
            signal.signal(signal.SIGTERM, earlier)
