"""Times each tool through Python, the command line and qgis_process, on inputs of two sizes.

Each figure is one run. Python's is a call whose libraries are already imported, as in the QGIS
window. The other two are whole processes.
"""

import argparse
import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarking import LITHOSCOPE, command_cost, print_table, scratch
from in_qgis import new_profile
from tool_jobs import JOBS, Inputs, call, command_words, processing_words

WAYS = {"python": "Python", "command": "Command", "qgis": "`qgis_process`"}
Way = Callable[[str, dict[str, Any]], object]


def through_qgis(folder: Path) -> Way:
    profile = new_profile(folder)
    profile.process("plugins", "enable", "lithoscope_qgis")

    def run(name: str, arguments: dict[str, Any]) -> None:
        ended = profile.process(*processing_words(name, arguments))
        if ended.returncode:
            sys.exit(ended.stderr)

    return run


def through_command(name: str, arguments: dict[str, Any]) -> None:
    command_cost(*LITHOSCOPE, *command_words(name, arguments))


def cpu_seconds() -> float:
    """Of this process and of the children that have ended."""
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="*", help=f"of {', '.join(JOBS)}; by default all")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument(
        "--cpu", action="store_true", help="CPU time on a busy machine, without QGIS"
    )
    given = parser.parse_args()
    if given.cpu:
        # qgis_process does not wait for the engine to end, so its CPU time would go uncounted.
        given.ways = [way for way in given.ways if way != "qgis"]
        # Otherwise torch's threads spin while they wait for a core, and that counts as work.
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    clock = cpu_seconds if given.cpu else time.perf_counter
    logging.disable()
    heads = [f"{WAYS[way]} × {scale}" for scale in given.scales for way in given.ways]
    rows = [["Seconds", "Input × 1", *heads]]
    with scratch() as folder:
        sizes = [Inputs(Path(folder, str(scale)), scale) for scale in given.scales]
        ways: dict[str, Way] = {"python": call, "command": through_command}
        if "qgis" in given.ways:
            ways["qgis"] = through_qgis(Path(folder))

        def seconds(name: str, way: str, inputs: Inputs) -> str:
            with tempfile.TemporaryDirectory(dir=folder) as output:
                arguments = JOBS[name].arguments(inputs, Path(output))
                started = clock()
                ways[way](name, arguments)
                return f"{clock() - started:.2f}"

        for name in given.tools or JOBS:
            seconds(name, "python", sizes[0])  # Imports, compiles and fills the disk's cache.
            times = [
                seconds(name, way, inputs) if JOBS[name].grows or inputs is sizes[0] else ""
                for inputs in sizes
                for way in given.ways
            ]
            rows.append([f"`{name.replace('_', '-')}`", JOBS[name].size, *times])
            print(name, *times, file=sys.stderr, flush=True)
    print_table(rows)


if __name__ == "__main__":
    main()
