"""Tiny ONNX detectors whose right answer is known, in every layout.

Each paints its answer from the picture: an object is all the pixels of one exact colour.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

OBJECTS = 12
FAR = 1e5


def colour(number, label=0):
    """Red numbers the object, and green is its class."""
    return (10 * (number + 1), 100 * label, 0)


class Graph:
    def __init__(self):
        self.nodes, self.constants = [], []

    def __call__(self, operator, *inputs, **settings):
        name = f"n{len(self.nodes)}"
        named = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        self.nodes.append(helper.make_node(operator, named, [name], **settings))
        return name

    def constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name


def write_detector(path, layout="yolo-v8", classes=("plant",), side=None, masks=False, **metadata):
    """`metadata` adds to that of an ultralytics export, and None takes a key away."""
    g = Graph()
    red, green, blue = (g("Mul", g("Slice", "images", [n], [n + 1], [1]), 255.0) for n in range(3))
    numbers = 10.0 * np.arange(1, OBJECTS + 1).reshape(1, -1, 1, 1)
    off = g("Add", g("Abs", g("Sub", red, numbers)), blue)
    mask = g("Cast", g("Less", off, 2.0), to=TensorProto.FLOAT)

    def greatest(values, *axes):
        return g("ReduceMax", values, axes=axes, keepdims=0)

    def span(axis):
        used = greatest(mask, axis)
        place = g("CumSum", g("Add", g("Mul", used, 0.0), 1.0), 2)
        high = g("ReduceMax", g("Mul", used, place), axes=[2])
        nearness = g("ReduceMax", g("Mul", used, g("Sub", FAR, place)), axes=[2])
        return g("Min", g("Sub", FAR - 1, nearness), high), high

    (left, right), (top, bottom) = span(2), span(3)
    score = g("Mul", g("Unsqueeze", greatest(mask, 2, 3), [2]), 0.9)
    label = g("Round", g("Unsqueeze", greatest(g("Mul", mask, g("Div", green, 100.0)), 2, 3), [2]))
    label = g("Min", label, len(classes) - 1.0)
    chosen = g("Equal", label, np.arange(len(classes), dtype=float))
    chosen = g("Cast", chosen, to=TensorProto.FLOAT)
    placed = [g("Mul", g("Add", *pair), 0.5) for pair in ((left, right), (top, bottom))]
    placed += [g("Sub", right, left), g("Sub", bottom, top)]
    values = {
        "yolo-v8": [*placed, g("Mul", chosen, score)],
        "yolo-v5": [*placed, score, chosen],
        "yolo-v6": [*placed, g("Mul", score, 0.0), g("Mul", chosen, score)],
        "end-to-end": [left, top, right, bottom, score, label],
        "normalised": [*(g("Div", one, 256.0) for one in placed), score, chosen],
        "unknown": [*placed, *placed, score],
    }[layout]
    if masks:
        values.append(g("Add", g("Mul", score, 0.0), np.eye(OBJECTS)))
    rows = g("Concat", *values, axis=2)
    outputs = [g("Transpose", rows, perm=[0, 2, 1]) if layout == "yolo-v8" else rows]
    if masks:
        outputs.append(g("Sub", g("AveragePool", mask, kernel_shape=[4, 4], strides=[4, 4]), 0.5))
    shape = [1, 3, *(side or ("height", "width"))]
    graph = helper.make_graph(
        g.nodes,
        "boxes by colour",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        g.constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    usual = {"names": dict(enumerate(classes)), "imgsz": [256, 256], "stride": 32}
    given = {key: str(value) for key, value in (usual | metadata).items() if value is not None}
    helper.set_model_props(model, given)
    onnx.save(model, path)
    return path
