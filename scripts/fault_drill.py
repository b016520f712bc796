"""Kills each writing tool and fills its disk, while it writes over an earlier run's files.

Each file must stay whole, a full disk must get our error, and the next run must clear what a
killed one left. POSIX only.
"""

import argparse
import importlib
import logging
import multiprocessing
import os
import resource
import shutil
import signal
import sqlite3
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import Any

from benchmarking import scratch
from tool_jobs import JOBS, Inputs, call

from lithoscope import LithoscopeError
from lithoscope.storage import STAGING_PREFIX, staging_folder
from lithoscope.tools.declaration import TOOLS

# What Python reports as it changes a file. Libraries in C report nothing.
FILE_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "os.truncate", "sqlite3.connect"}
# Imported once, and not in each run.
LIBRARIES = ("rasterio", "scipy.ndimage", "scipy.spatial", "matplotlib.figure", "pyproj", "shapely")
TRAINING_LIBRARIES = ("torch", "timm", "torch.onnx")
KILLED = "killed"
Files = dict[str, bytes]


def apart(work: Callable[[], Any]) -> Any:
    """What the work gives in a process of its own, or the error that ended it."""

    def answer(pipe: Connection) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        try:
            pipe.send(work())
        except LithoscopeError as error:
            pipe.send(LithoscopeError(str(error)))
        except Exception:
            pipe.send(RuntimeError(traceback.format_exc()[-600:]))

    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=answer, args=[theirs])
    child.start()
    theirs.close()
    with suppress(EOFError):
        outcome = ours.recv()
    child.join()
    if child.exitcode == -signal.SIGKILL:
        return KILLED
    return RuntimeError(f"exit {child.exitcode}") if child.exitcode else outcome


def _sound(outcome: Any) -> Any:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def files_in(folder: Path) -> Files:
    """A GeoPackage is given as its number of rows in each table that lists defects or results."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    return {
        str(name): _rows(folder / name) if name.suffix == ".gpkg" else (folder / name).read_bytes()
        for name in shown
        if not name.name.endswith(".gpkg-journal")
    }


def _rows(path: Path) -> bytes:
    with closing(sqlite3.connect(path)) as package:
        assert package.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        query = "SELECT table_name FROM gpkg_contents WHERE table_name != 'runs' ORDER BY 1"
        tables = [name for (name,) in package.execute(query)]
        return repr([(t, *package.execute(f'SELECT count(*) FROM "{t}"')) for t in tables]).encode()


class Drill:
    """Two sound runs show which files come out the same each time."""

    def __init__(self, name: str, inputs: Inputs, folder: Path) -> None:
        self.name, self.folder = name, folder
        # Inputs are made apart, since a process that has run a model is not safe to fork.
        self.arguments, made = _sound(apart(lambda: (JOBS[name].arguments(inputs, folder), inputs)))
        vars(inputs).update(vars(made))
        _sound(apart(self.run))
        first = files_in(folder)
        # Two runs in one second would make a file that holds its time of writing seem steady.
        time.sleep(2)
        self.events, self.seconds = _sound(apart(self.run))
        self.whole = files_in(folder)
        self.steady = {name for name in first if first[name] == self.whole[name]}

    def run(self, last_event: int = 0, delay: float = 0, most_bytes: int = -1) -> tuple[int, float]:
        """Gives the number of file events, and the seconds from the first."""
        moments: list[float] = []

        def watch(event: str, arguments: tuple[Any, ...]) -> None:
            if event in FILE_EVENTS and str(arguments[0]).startswith(str(self.folder)):
                moments.append(time.perf_counter())
                if len(moments) == last_event:
                    kill = threading.Timer(delay, os.kill, [os.getpid(), signal.SIGKILL])
                    kill.start() if delay else kill.run()

        sys.addaudithook(watch)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
        call(self.name, self.arguments)
        return len(moments), time.perf_counter() - moments[0]

    def faults(self, outcome: Any) -> Iterator[str]:
        if isinstance(outcome, RuntimeError):
            yield f"no error of ours: {outcome}"
        elif isinstance(outcome, LithoscopeError) and "could not be written" not in str(outcome):
            yield f"an error that does not name the cause: {outcome}"
        if outcome == KILLED:
            with staging_folder(self.folder / "the next run's"):
                pass
        # A folder that was killed before it held a draft is cleared only after a minute.
        drafts = self.folder.rglob(f"{STAGING_PREFIX}*/*/*")
        if left := [str(path.relative_to(self.folder)) for path in drafts]:
            yield f"left behind: {left}"
        found = files_in(self.folder)
        for name, whole in self.whole.items():
            if name not in found:
                yield f"{name} is gone"
            elif name in self.steady and found[name] != whole:
                yield f"{name} differs"
            elif abs(len(found[name]) - len(whole)) > 200 + len(whole) / 100:
                yield f"{name} has {len(found[name]):,} bytes of {len(whole):,}"

    def trials(self, random: Random, rounds: int, disk: bool) -> Iterator[tuple[str, Any]]:
        """What was done to a run, and how it ended."""
        sizes = [path.stat().st_size for path in self.folder.rglob("*") if path.is_file()]
        for _ in range(rounds):
            event, delay = random.randint(1, self.events), random.uniform(0, self.seconds)
            yield f"killed at file event {event}", apart(partial(self.run, event))
            yield f"killed {delay:.3f} s into writing", apart(partial(self.run, 1, delay))
            # Often just short of a file's end, which libraries write as they close it.
            size = sum(sizes) if disk else random.choices(sizes, sizes)[0]
            room = max(0, size - round(size * random.random() ** 3))
            if disk:
                with _filled(self.folder.parent, room):
                    outcome = apart(self.run)
            else:
                outcome = apart(partial(self.run, most_bytes=room))
            yield f"room for {room:,} bytes", outcome


@contextmanager
def _filled(disk: Path, room: int) -> Iterator[None]:
    with tempfile.TemporaryFile(dir=disk) as ballast:
        os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(disk).free - room - 4096)
        yield


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="*", help=f"of {', '.join(JOBS)}; by default all")
    parser.add_argument("--rounds", type=int, default=10, help="each two kills and a full disk")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--disk",
        type=Path,
        help="a file system of under 1 GB to fill (Linux); otherwise the size of files is limited",
    )
    given = parser.parse_args()
    if given.disk and shutil.disk_usage(given.disk).total > 1e9:
        parser.error(f"{given.disk} is too large a disk to fill")
    logging.disable()
    for library in LIBRARIES:
        importlib.import_module(library)
    failed = False
    with scratch() as sources:
        inputs = Inputs(Path(sources), 1)
        for name in given.tools or [name for name, job in JOBS.items() if job.output]:
            for library in TRAINING_LIBRARIES if TOOLS[name].extra == "train" else ():
                importlib.import_module(library)
            with tempfile.TemporaryDirectory(dir=given.disk) as folder:
                drill, endings = Drill(name, inputs, Path(folder)), Counter[str]()
                random = Random(f"{given.seed} {name}")
                for trial, outcome in drill.trials(random, given.rounds, bool(given.disk)):
                    refused = isinstance(outcome, Exception)
                    endings["refused" if refused else KILLED if outcome == KILLED else "done"] += 1
                    for fault in drill.faults(outcome):
                        failed = True
                        print(f"  {name}, {trial}: {fault}", flush=True)
                print(f"{name}: {dict(endings)}", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
