"""What a cluster's scheduler and the final merge cost for each tile, and so how far it scales.

Processor time is measured, so the figures hold however few cores the processes share.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import distributed
import psutil  # type: ignore[import-untyped]
from benchmarking import print_table, scratch
from site_images import LZW, write_image

import lithoscope
from lithoscope.inference.tiling import Box, View, tile_grid
from lithoscope.packs.loading import load_pack

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
REST_SECONDS = 5


def started(kind: str, file: Path, *options: str) -> psutil.Popen:
    command = [sys.executable, "-P", "-m", f"distributed.cli.dask_{kind}", *LOOPBACK, *options]
    return psutil.Popen([*command, "--scheduler-file", str(file)], stderr=subprocess.DEVNULL)


def busy(*processes: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=8192)
    parser.add_argument("--stages", nargs="+", default=["fast", "both"], choices=["fast", "both"])
    given = parser.parse_args()
    tiles = sum(map(len, tile_grid(Box(0, 0, given.side, given.side), load_pack(), View())))
    rows: list[list[object]] = [
        ["Stages", "Workers", "Scheduler", "Merge", "Worker cores kept busy", "Wall time", "Alone"]
    ]
    with scratch() as name:
        folder = Path(name)
        image = write_image(folder / "wall.tif", given.side, given.side, **LZW)
        small = write_image(folder / "small.tif", 2048, 2048, **LZW)
        file = folder / "scheduler.json"
        scheduler = started("scheduler", file, "--port", "0")
        workers = [started("worker", file, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        try:
            with distributed.Client(scheduler_file=file, timeout=60) as client:
                client.wait_for_workers(len(workers))
                address = client.scheduler.address
            # Ticks and heartbeats go on whether or not there are tiles.
            resting = busy(scheduler)
            time.sleep(REST_SECONDS)
            idle = (busy(scheduler) - resting) / REST_SECONDS
            for stages in given.stages:

                def run(source: Path, where: str | None, fast: bool = stages == "fast") -> float:
                    (folder / "s.gpkg").unlink(missing_ok=True)
                    start = time.perf_counter()
                    lithoscope.segment(
                        source, output=folder / "s.gpkg", fast=fast, device="cpu", scheduler=where
                    )
                    return time.perf_counter() - start

                run(small, address)
                parties = (workers, [scheduler], [psutil.Process()])
                before = [busy(*party) for party in parties]
                seconds = run(image, address)
                before[1] += idle * seconds
                work, scheduling, merge = (
                    1000 * (busy(*party) - earlier) / tiles
                    for party, earlier in zip(parties, before, strict=True)
                )
                costs = [f"{each:.1f} ms a tile" for each in (work, scheduling, merge)]
                reach = f"{work / max(scheduling, merge):.0f}"
                rows.append(
                    [stages, *costs, reach, f"{seconds:.1f} s", f"{run(image, None):.1f} s"]
                )
        finally:
            for process in (*workers, scheduler):
                process.kill()
    print_table(rows)


if __name__ == "__main__":
    main()
