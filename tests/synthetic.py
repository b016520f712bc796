"""Synthetic walls, and tiny models whose right answer on them is known."""

import json
import warnings

import numpy as np
import onnx
import pyogrio
import rasterio
import shapely
from affine import Affine
from onnx import TensorProto, helper, numpy_helper

WALL, DARK, RED = (170, 170, 160), (30, 30, 30), (230, 60, 60)
UTM = "EPSG:32633"
MILLIMETRES = Affine(0.001, 0, 500_000, 0, -0.001, 5_500_000)
# Weights of red, green and blue, then the bias. A crack is dark, and a loss is red.
RULES = {"crack": (-20, -20, -20, 23.3), "loss": (40, -40, 0, -12), "background": (0, 0, 0, 0)}


def wall(height, width):
    return np.full((height, width, 3), WALL, np.uint8)


def write_image(path, rgb, crs=UTM, transform=MILLIMETRES, colorinterp=None, **options):
    height, width, count = rgb.shape
    profile = {"height": height, "width": width, "count": count, "dtype": rgb.dtype, **options}
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(path, "w", "GTiff", crs=crs, transform=transform, **profile) as raster,
    ):
        if colorinterp:
            raster.colorinterp = [rasterio.enums.ColorInterp[name] for name in colorinterp]
        raster.write(rgb.transpose(2, 0, 1))
    return path


def write_model(path, classes=("crack", "loss"), ending=None, side=None, **metadata):
    """A bare ONNX file with Deepness metadata. `ending` is an operator applied to the logits."""
    rules = np.array([RULES[name] for name in classes], np.float32)
    nodes = [helper.make_node("Conv", ["image", "weights", "bias"], ["logits"])]
    settings = {"Softmax": {"axis": 1}, "Transpose": {"perm": [0, 2, 3, 1]}}.get(ending, {})
    nodes.append(helper.make_node(ending or "Identity", ["logits"], ["scores"], **settings))
    shape = ["batch", 3, side or "height", side or "width"]
    graph = helper.make_graph(
        nodes,
        "colour rules",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(rules[:, :3, None, None].copy(), "weights"),
            numpy_helper.from_array(rules[:, 3].copy(), "bias"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    usual = {"model_type": "Segmentor", "class_names": dict(enumerate(classes)), "tile_size": 256}
    given = {key: value for key, value in (usual | metadata).items() if value is not None}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in given.items()})
    onnx.save(model, path)
    return path


def features(path, layer="damage"):
    """A layer as GDAL reads it: a dict for each row, with its geometry under `shape`."""
    meta, fids, wkb, columns = pyogrio.raw.read(path, layer=layer, return_fids=True)
    table = {"fid": fids, **dict(zip(meta["fields"], columns, strict=True))}
    if wkb is not None:
        table["shape"] = shapely.from_wkb(wkb)
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def write_polygons(path, shapes, crs=UTM, layer=None, **fields):
    with warnings.catch_warnings(action="ignore"):
        pyogrio.raw.write(
            path,
            shapely.to_wkb(shapes),
            [np.array(values) for values in fields.values()],
            list(fields),
            layer=layer,
            crs=crs,
            geometry_type="Unknown",
        )
    return path


def on_map(left, top, right, bottom, transform=MILLIMETRES):
    """A box of pixels in map coordinates."""
    return shapely.box(*(transform @ (left, bottom)), *(transform @ (right, top)))


def defects_in(path):
    """All that a run found, without what names the run."""
    return [
        repr(row | {"run_id": None, "shape": row["shape"].wkb})
        for layer in ("damage", "cracks")
        for row in features(path, layer)
    ]
