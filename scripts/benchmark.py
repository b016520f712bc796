"""Times `segment` beside its bare network, geoai-py, and DINOv2 on every pixel."""

import argparse
import csv
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import rasterio
from affine import Affine
from benchmarking import DATA, LITHOSCOPE, best_time, command_cost, print_table, scratch
from checkout import ROOT
from rasterio.windows import Window

from lithoscope.inference.onnx_runtime import OnnxRuntime
from lithoscope.packs.loading import load_pack

WALL_PX = 1024
PEER = ROOT / ".work/peer"
# Its own imports are left out of its time.
PEER_RUN = """
import sys, time
from geoai.onnx import onnx_semantic_segmentation
image, model, folder = sys.argv[1:]
started = time.perf_counter()
onnx_semantic_segmentation(image, folder + "/peer.tif", model, folder + "/peer.gpkg")
print(time.perf_counter() - started)
"""


def walls(sound: bool | None = None) -> list[Path]:
    rows = csv.DictReader((DATA / "walls/index.csv").read_text("utf-8").splitlines())
    return [DATA / "walls" / row["file"] for row in rows if sound in (None, row["tags"] == "sound")]


def mostly_sound() -> list[Path]:
    sound, decayed = walls(sound=True), walls(sound=False)
    return [
        decayed[at // 10 * 3 % len(decayed)] if at % 10 == 5 else sound[at % len(sound)]
        for at in range(64)
    ]


def write_mosaic(path: Path, side: int, photos: Sequence[Path]) -> Path:
    place = Affine(0.001, 0, 500_000, 0, -0.001, 5_500_000)
    with rasterio.open(
        path, "w", "GTiff", side, side, 3, "EPSG:32633", place, "uint8", compress="lzw", tiled=True
    ) as raster:
        for number, (row, column) in enumerate(np.ndindex((side // WALL_PX,) * 2)):
            rgb = cv2.imread(str(photos[number % len(photos)]), cv2.IMREAD_COLOR_RGB)
            rgb = cv2.resize(rgb, (WALL_PX, WALL_PX), interpolation=cv2.INTER_AREA)
            window = Window(column * WALL_PX, row * WALL_PX, WALL_PX, WALL_PX)
            raster.write(rgb.transpose(2, 0, 1), window=window)
    return path


def bare_network(pixels: int, side: int) -> float:
    """Whole tiles in parallel, with nothing read, overlapped or traced."""
    runtime = OnnxRuntime(load_pack().network_file)
    tiles = [np.random.default_rng(0).random((1, 3, side, side), np.float32)] * (pixels // side**2)
    with ThreadPoolExecutor(runtime.workers) as pool:
        return best_time(lambda: [0 for _ in pool.map(runtime.run, tiles)], 2)


def dino_everywhere(pixels: int) -> float:
    """From a sample of 64 windows."""
    import torch
    from transformers import Dinov2Model

    model = Dinov2Model.from_pretrained("facebook/dinov2-small").eval()
    with torch.inference_mode():
        seconds = best_time(lambda: [model(torch.rand(8, 3, 224, 224)) for _ in range(8)], 2)
    return seconds * pixels / (64 * 256**2)


def peer(image: Path) -> float:
    python = PEER / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "geoai-py", "onnx", "onnxruntime"], check=True
        )
    given: list[str | Path] = [
        python,
        "-c",
        PEER_RUN,
        image,
        load_pack().network_file,
        image.parent,
    ]
    return float(subprocess.check_output(given, stderr=subprocess.DEVNULL).split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=8192)
    parser.add_argument("--only-fast", action="store_true", help="and nothing beside it")
    given = parser.parse_args()
    pixels = given.side**2
    with scratch() as name:
        image = write_mosaic(Path(name, "walls.tif"), given.side, walls())

        def segment(run: int, *options: str) -> tuple[float, float]:
            output = Path(name, f"{run}.gpkg")
            return command_cost(*LITHOSCOPE, "segment", image, "-o", output, *options)

        fast = min(segment(run, "--fast") for run in range(1 if given.only_fast else 3))
        rows: list[Sequence[object]] = [["segment --fast", fast]]
        for side in () if given.only_fast else (1024, 512):
            rows.append(
                [f"Its bare network, in tiles of {side}", f"{bare_network(pixels, side):.2f} s"]
            )
        if not given.only_fast:
            rows.append(["geoai-py with that network", f"{peer(image):.2f} s"])
            write_mosaic(image, given.side, mostly_sound())
            rows.append(["segment, nine tenths sound", segment(3)])
            rows.append(["DINOv2-small on every pixel", f"{dino_everywhere(pixels):.0f} s"])
            rows.append(["--help", min(command_cost(*LITHOSCOPE, "--help") for _ in range(3))])
    print_table([[f"{given.side:,} px square", "Cost"], *rows])


if __name__ == "__main__":
    main()
