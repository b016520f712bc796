"""What the benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from checkout import ROOT

DATA = ROOT.parent / "shared" / "data"
LITHOSCOPE = (sys.executable, "-P", "-m", "lithoscope")


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def best_time(work: Callable[[], Any], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def command_cost(*command: str | Path) -> Cost:
    """The time and the peak resident memory of a whole process."""
    # A child starts with the peak of whatever started it, so a small process stands between.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "status = subprocess.call(sys.argv[1:], stdout=sys.stderr);"
        "print(time.perf_counter() - start, resource.getrusage(-1).ru_maxrss); sys.exit(status)"
    )
    ended = subprocess.run(
        [sys.executable, "-S", "-c", measure, *command], capture_output=True, text=True, check=False
    )
    if ended.returncode:
        sys.exit(ended.stderr)
    seconds, peak = map(float, ended.stdout.split())
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def scratch() -> tempfile.TemporaryDirectory[str]:
    """On the checkout's disk, since a system's temporary folder may be memory."""
    (ROOT / ".work").mkdir(exist_ok=True)
    return tempfile.TemporaryDirectory(dir=ROOT / ".work")


def print_table(rows: Sequence[Sequence[object]]) -> None:
    print(f"\nOn {os.cpu_count()} cores:\n")
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
