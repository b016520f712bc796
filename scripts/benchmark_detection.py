"""Times `detect` on a picture, on an orthophoto beside SAHI, and its merging of boxes.

The weights are a YOLO11n's random ones, so both sides run the same network without a download.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyogrio
from benchmarking import LITHOSCOPE, best_time, command_cost, print_table, scratch
from checkout import ROOT
from site_images import LZW, mosaic, write_image

from lithoscope.detection.boxes import Boxes, areas, shared
from lithoscope.detection.loading import load_detector
from lithoscope.detection.pictures import picture_boxes
from lithoscope.detection.seams import merged
from lithoscope.inference.tiling import Box, View, tile_grid
from lithoscope.packs.loading import load_pack, shipped_pack
from lithoscope.packs.manifest import Pack

OFFLINE = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}
# Its norms are fitted to a wall, and its scores shifted so that a few places on that wall pass.
MAKE_WEIGHTS = """
import sys, numpy, torch
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel
torch.manual_seed(0)
network = DetectionModel("yolo11n.yaml", nc=1, verbose=False)
walls = torch.from_numpy(numpy.load(sys.argv[2])).permute(0, 3, 1, 2) / 255
with torch.no_grad():
    for module in network.modules():
        module.momentum = 1.0
    network(walls)
    shift = -1.1 - network.eval()(walls)[0][:, 4].logit().quantile(0.9995)
    for scores, sizes in zip(network.model[-1].cv3, network.model[-1].cv2):
        scores[-1].bias += shift
        sizes[-1].bias.view(4, -1)[:, 2] += 8
torch.save({"model": network, "train_args": {}}, sys.argv[1])
YOLO(sys.argv[1]).export(format="onnx", dynamic=True, simplify=False)
"""
# Its imports and the loading of its model are left out of its time. It writes nothing.
PEER_RUN = """
import sys, time
from sahi import AutoDetectionModel
from sahi.predict import get_sliced_prediction
model = AutoDetectionModel.from_pretrained(
    "ultralytics", model_path=sys.argv[2], confidence_threshold=0.25, device="cpu", image_size=640
)
started = time.perf_counter()
found = get_sliced_prediction(
    sys.argv[1], model, 640, 640, 0.2, 0.2, perform_standard_pred=False, verbose=0
)
print(time.perf_counter() - started, len(found.object_prediction_list))
"""
BOXES_IN_TILE = 40


def python(script: str, peer: Path, folder: Path, *given: Path) -> list[str]:
    settings = {**os.environ, **OFFLINE, "YOLO_CONFIG_DIR": str(folder), "PYTHONPATH": str(peer)}
    command: list[str | Path] = [sys.executable, "-P", "-c", script, *given]
    return subprocess.check_output(command, env=settings, cwd=folder, text=True).split()


def picture_seconds(model: Path) -> str:
    detector = load_detector(load_pack(model), "cpu")
    return f"{1000 * best_time(lambda: picture_boxes(detector, mosaic(0, 5)), 10):.0f} ms"


def merging_seconds(pack: Pack, count: int) -> float:
    """Of evenly spread objects, as a perfect detector would see them on a wall that grows."""
    step = pack.tile_size - 2 * pack.tile_margin
    side = round((count / BOXES_IN_TILE) ** 0.5 * step)
    tiles = [tile for row in tile_grid(Box(0, 0, side, side), pack, View()) for tile in row]
    places = np.linspace(0, side - 60, round(count**0.5))
    found = []
    for window, _ in tiles:
        x, y = (places[(places > window[n] - 60) & (places < window[n + 2])] for n in (0, 1))
        corner = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2)
        corners = shared(np.hstack([corner, corner + 60]), np.array([window], float))
        corners = corners[areas(corners) > 0]
        found.append(Boxes(corners, np.ones(len(corners)), np.zeros(len(corners), np.int64)))
    started = time.perf_counter()
    boxes = merged(tiles, found, np.zeros(1, np.int64)).boxes
    if len(boxes) != len(places) ** 2:
        sys.exit("Merging lost or doubled an object.")
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=8192)
    parser.add_argument("--boxes", type=int, nargs="*", default=[10**4, 10**5, 10**6])
    parser.add_argument("--peer", type=Path, default=ROOT / ".work/sahi", help="SAHI goes here")
    given = parser.parse_args()
    peer = given.peer.absolute()
    if not peer.exists():
        install = ["install", "--quiet", "--no-deps", "--target", str(peer), "sahi", "tqdm"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    with scratch() as name:
        folder = Path(name)
        weights, model = folder / "yolo11n.pt", folder / "yolo11n.onnx"
        np.save(folder / "walls.npy", [mosaic(0, n)[:320, :320] for n in range(8)])
        python(MAKE_WEIGHTS, peer, folder, weights, folder / "walls.npy")
        image = write_image(folder / "wall.tif", given.side, given.side, **LZW)

        rows: list[list[object]] = [["A 1,024 px picture", picture_seconds(model), ""]]
        if (shipped_pack("plants") / "pack.json").exists():
            rows.append(["The same, by plants", picture_seconds(shipped_pack("plants")), ""])
        command = (*LITHOSCOPE, "detect", image, "--model", model, "--device", "cpu")
        cost = command_cost(*command, "-o", folder / "a.gpkg")
        count = len(pyogrio.read_bounds(folder / "a.gpkg", layer="damage")[0])
        rows.append([f"detect on {given.side:,} px square, the whole command", cost, count])
        for file in (weights, model):
            seconds, boxes = python(PEER_RUN, peer, folder, image, file)[-2:]
            times = float(seconds) / cost.seconds
            taken = f"{float(seconds):.2f} s, {times:.1f} times as long"
            rows.append([f"SAHI with the {file.suffix} file, less loading", taken, boxes])
        pack = load_pack(model)
        rows += [["Merging", f"{merging_seconds(pack, n):.3f} s", f"{n:,}"] for n in given.boxes]
    print_table([["Work", "Cost", "Boxes"], *rows])


if __name__ == "__main__":
    main()
