"""Times `segment` beside its bare networks and the papers' networks, on a GPU or on the CPU.

On a GPU it also counts the pixels on which the masks differ from the CPU's. The papers' networks
are untrained, since weights do not change their time.
"""

import argparse
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import torch
from benchmark import mostly_sound, walls, write_mosaic
from benchmarking import best_time, print_table, scratch

import lithoscope
from lithoscope.inference.loading import load_runtime
from lithoscope.networks.loading import load_network
from lithoscope.networks.papers.network import PaperNetwork
from lithoscope.networks.papers.saving import described, save_network
from lithoscope.packs.loading import load_pack
from lithoscope.packs.manifest import NETWORK, Pack, PackClass
from lithoscope.threads import thread_pool
from lithoscope.training.recipes import PAPER_NETWORKS

PICTURE = 512
_numbers = count()


def paper_pack(name: str, folder: Path) -> Pack:
    folder.mkdir()
    pack = Pack(
        folder / NETWORK, name, (PackClass("crack", threshold=0.999),), activation="none",
        channels=(1,), tile_size=PICTURE, fixed_shape=(PICTURE, PICTURE),
        network=described(name, 2),
    )  # fmt: skip
    save_network(PaperNetwork.named(name, 2), pack)
    return pack


def pipeline_speed(image: Path, pack: Pack, device: Any, fast: bool) -> float:
    """Megapixels a second from the file to the survey, with the model loaded already."""

    def segment(source: Path) -> None:
        output = image.with_name(f"{next(_numbers)}.gpkg")
        lithoscope.segment(source, output=output, model=pack.folder, device=device, fast=fast)

    with rasterio.open(image) as raster:
        megapixels = raster.width * raster.height / 1e6
    segment(write_mosaic(image.with_name("warm-up.tif"), 1024, walls()))
    return megapixels / best_time(lambda: segment(image), 1 if device == "cpu" else 2)


def bare_speed(pack: Pack, device: str, tiles: int) -> float:
    """Arrays in and arrays out, with nothing read, overlapped or traced."""
    runtime = load_runtime(pack, device)
    batch = np.ones((runtime.batch_size, 3, pack.tile_size, pack.tile_size), np.float32)
    batches = [batch] * max(runtime.workers, tiles // len(batch))
    with thread_pool(runtime.workers) as pool:
        seconds = best_time(lambda: [0 for _ in pool.map(runtime.run, batches)], 2)
    return len(batches) * batch[:, 0].size / 1e6 / seconds


@torch.inference_mode()
def resident_speed(pack: Pack, device: str) -> float:
    """With tiles that never leave the GPU."""
    network = load_network(pack)
    precision = torch.float32 if getattr(network, "needs_float32", False) else torch.float16
    network = network.eval().to(device, precision)
    batch = torch.ones(4, 3, pack.tile_size, pack.tile_size, device=device, dtype=precision)
    seconds = best_time(lambda: float(sum(network(batch)[0, 0, 0, 0] for _ in range(10))))
    return 10 * batch[:, 0].numel() / 1e6 / seconds


def differing_percent(image: Path, device: Any, fast: bool) -> float:
    """Of the pixels, on which any class differs."""
    masks = []
    for one in (device, "cpu"):
        stem = image.with_name(str(next(_numbers)))
        mask = stem.with_suffix(".tif")
        lithoscope.segment(
            image, output=stem.with_suffix(".gpkg"), mask=mask, device=one, fast=fast
        )
        with rasterio.open(mask) as raster:
            masks.append(raster.read())
    return 100 * float((masks[0] != masks[1]).any(axis=0).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "mps", "cpu"), default="cuda")
    device = parser.parse_args().device
    on_gpu = device != "cpu"
    rows: list[Sequence[object]] = [["Megapixels a second", "segment", "Bare", "Resident"]]
    with scratch() as name:
        large = write_mosaic(Path(name, "walls.tif"), 8192, mostly_sound())
        small = write_mosaic(Path(name, "small.tif"), 4096 if on_gpu else 1024, walls())
        starter = load_pack()
        rows.append(["Starter", f"{pipeline_speed(large, starter, device, False):.3g}", "", ""])
        papers = [paper_pack(one, Path(name, one)) for one in PAPER_NETWORKS]
        for pack in (starter, *papers):
            own = pack is starter
            speeds = [
                pipeline_speed(large if own else small, pack, device, fast=True),
                bare_speed(pack, device, 64 if own or on_gpu else 2),
                resident_speed(pack, device) if on_gpu else None,
            ]
            label = "Starter, --fast" if own else pack.name
            rows.append([label, *(f"{one:.3g}" if one else "" for one in speeds)])
        print_table(rows)
        for fast in (True, False) if on_gpu else ():
            share = differing_percent(small, device, fast)
            print(f"{'With' if fast else 'Without'} --fast, {share:.3f}% differ from the CPU's.")


if __name__ == "__main__":
    main()
