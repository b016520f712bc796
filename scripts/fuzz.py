"""Gives damaged files to the parsers that we wrote, under a cap on memory and time.

Each must answer or raise LithoscopeError. Text that another editor saved must give the same answer,
and damage within one line of a list must change no other line's record. POSIX only.
"""

import argparse
import faulthandler
import itertools
import logging
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path
from random import Random

from fuzz_mutations import ANYWHERE, WITHIN_A_LINE, saved_otherwise
from fuzz_parsers import PARSERS, Records, Sample

from lithoscope import LithoscopeError

MOST_BYTES = 3 << 30
MOST_CPU_SECONDS = 5
# For a hang inside a library, which Python cannot interrupt.
MOST_SECONDS = 300


class Overtime(BaseException):
    """Not an Exception, so that no parser takes it for bad input."""


def overtime(*_: object) -> None:
    raise Overtime(f"over {MOST_CPU_SECONDS} s of CPU time")


def damaged(random: Random, sample: Sample) -> tuple[bytes, int | None]:
    """With the number of records that may be lost or added, if that is known."""
    choice, data = random.random(), sample.content
    if choice < 0.02 and b"\0" not in data:
        return saved_otherwise(random, data), 0
    if choice < 0.4 and sample.first_record is not None:
        lines = data.splitlines()
        at = random.randrange(sample.first_record, len(lines))
        lines[at] = random.choice(WITHIN_A_LINE)(random, lines[at])
        return b"\n".join([*lines, b""]), 1
    for _ in range(random.choice((1, 1, 1, 2, 3))):
        data = random.choice(ANYWHERE)(random, data)
    return data, None


def answer(sample: Sample, path: Path) -> Records | None:
    signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
    faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
    try:
        return sample.read(path)
    except LithoscopeError:
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        faulthandler.cancel_dump_traceback_later()


def fault_of(sample: Sample, path: Path, sound: Records, most_lost: int | None) -> str | None:
    try:
        records = answer(sample, path)
    except (Exception, Overtime) as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if "site-packages" not in frame.filename][-1]
        return f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}: {error}"
    if records is None:
        return "refused sound text" if most_lost == 0 else None
    lost = Counter(map(repr, sound)) - Counter(map(repr, records))
    if most_lost is not None and lost.total() > most_lost:
        return f"wrong answer from {sample.name} {sample.content[:12]!r}: {records}"
    return None


def fuzz(name: str, folder: Path, seed: int, cases: int, seconds: float) -> dict[str, bytes]:
    """Each kind of fault, with a file that causes it."""
    placed = []
    for number, sample in enumerate(PARSERS[name]()):
        for file, content in (*sample.others, (sample.name, sample.content)):
            (path := folder / str(number) / file).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        placed.append((sample, path, sample.read(path)))
    faults: dict[str, tuple[str, bytes]] = {}
    ending, done = time.process_time() + seconds, 0
    for sample, path, sound in itertools.cycle(placed):
        if done == cases or time.process_time() > ending:
            break
        done += 1
        content, most_lost = damaged(Random(f"{seed} {done}"), sample)
        path.write_bytes(content)
        if fault := fault_of(sample, path, sound, most_lost):
            faults.setdefault(fault.partition(": ")[0], (fault, content))
    print(f"{name}: {done:,} files, {len(faults)} kinds of fault", flush=True)
    return dict(faults.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", help=f"of {', '.join(PARSERS)}; by default all")
    parser.add_argument("--seconds", type=float, default=120, help="of CPU time for each parser")
    parser.add_argument("--cases", type=int, default=-1, help="stop each after this many files")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the files that cause faults")
    given = parser.parse_args()
    # A damaged pack must not send us to fetch whatever it now names.
    os.environ["HF_HUB_OFFLINE"] = "1"
    logging.disable()
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, overtime)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    failed = False
    for name in given.parsers or PARSERS:
        with tempfile.TemporaryDirectory() as folder:
            faults = fuzz(name, Path(folder), given.seed, given.cases, given.seconds)
        for number, (fault, content) in enumerate(faults.items()):
            failed = True
            print(f"  {number}. {fault[:240]!a}", flush=True)
            if given.keep:
                given.keep.mkdir(parents=True, exist_ok=True)
                (given.keep / f"{name}-{number}").write_bytes(content)
    return failed


if __name__ == "__main__":
    sys.exit(main())
