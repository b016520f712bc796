"""A synthetic wall whose damage is known, and a model that finds part of it by colour alone."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import onnx
import rasterio
from affine import Affine
from safetensors.numpy import load_file, save_file

from box_models import colour, write_detector
from lithoscope.packs.loading import load_pack
from lithoscope.packs.manifest import Pack, PackClass, write_manifest
from synthetic import write_image

PLACE = Affine(0.002, 0, 500_000, 0, -0.002, 5_000_000)


def draw_wall():
    wall = np.full((600, 800, 3), 170, np.uint8)
    # Found: three losses of 0.04, 0.012 and 0.0064 m², and a crack 0.8 m long and 8 mm wide.
    wall[100:200, 100:200] = (230, 100, 100)
    wall[100:150, 300:360] = (200, 130, 130)
    wall[100:140, 500:540] = (215, 115, 115)
    wall[300:304, 100:500] = 20
    # Missed: a blue patch of 0.0302 m², and a pale crack 1 m long that bends at a right angle.
    cv2.ellipse(wall, (650, 450), (60, 40), 0, 0, 360, (110, 120, 190), -1)
    wall[400:403, 100:450] = wall[400:550, 447:450] = 110
    return wall + np.random.default_rng(0).integers(0, 5, (600, 800, 1), np.uint8)


def write_wall(folder):
    wall = draw_wall()
    shape = {"width": 800, "height": 600, "count": 3, "dtype": "uint8"}
    with rasterio.open(folder / "façade nord.tif", "w", crs=32633, transform=PLACE, **shape) as out:
        out.write(wall.transpose(2, 0, 1))
    (folder / "no scale.png").write_bytes(cv2.imencode(".png", wall[..., ::-1])[1].tobytes())
    # Minutes of work, in a file of a few lines.
    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{band}"><SimpleSource><SourceBand>{band}'
        '</SourceBand><SourceFilename relativeToVRT="1">façade nord.tif</SourceFilename>'
        '<SrcRect xOff="0" yOff="0" xSize="800" ySize="600"/>'
        '<DstRect xOff="0" yOff="0" xSize="40000" ySize="30000"/></SimpleSource></VRTRasterBand>'
        for band in (1, 2, 3)
    )
    place = "<SRS>EPSG:32633</SRS><GeoTransform>5e5, 0.002, 0, 5e6, 0, -0.002</GeoTransform>"
    vast = f'<VRTDataset rasterXSize="40000" rasterYSize="30000">{place}{bands}</VRTDataset>'
    (folder / "vast.vrt").write_text(vast, encoding="utf-8")


def write_weeds(folder):
    """Two plants, in boxes of 0.04 and 0.012 m², and a detector that finds them."""
    wall = np.full((600, 800, 3), 170, np.uint8)
    wall[100:200, 100:200], wall[300:350, 300:360] = colour(0), colour(1)
    write_image(folder / "weeds.tif", wall, transform=PLACE)
    write_detector(folder / "weeds.onnx")


def write_first_stage(folder):
    """The starter without its careful stage, which is slow to teach and the same to the dock."""
    starter = load_pack()
    folder.mkdir()
    shutil.copy(starter.network_file, folder)
    weights = load_file(starter.folder / "weights.safetensors")
    small = {name: one for name, one in weights.items() if name.startswith("small.")}
    save_file(small, folder / "weights.safetensors")
    write_manifest(replace(starter, foundation=None), folder)


def write_model(folder):
    """Dark is a crack, and red is loss."""
    folder.mkdir()
    weights = {"weight": [[[[-30]], [[0]], [[0]]], [[[12]], [[-12]], [[0]]]], "bias": [9, -2.4]}
    ends = [
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", bands, "h", "w"])]
        for name, bands in (("rgb", 3), ("logits", 2))
    ]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Conv", ["rgb", *weights], ["logits"])],
        "colours",
        *ends,
        [onnx.numpy_helper.from_array(np.float32(v), name) for name, v in weights.items()],
    )
    opsets = [onnx.helper.make_opsetid("", 17)]
    network = folder / "model.onnx"
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), network)
    classes = (PackClass("crack", linear=True), PackClass("loss"))
    write_manifest(Pack(network, "colours", classes, mean=(0, 0, 0), std=(1, 1, 1)), folder)
