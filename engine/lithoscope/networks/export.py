"""Torch networks as ONNX files."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from lithoscope.inference.foundation import WINDOW
from lithoscope.networks.dino import Dino

OPSET = 17


def to_onnx(
    network: nn.Module,
    inputs: dict[str, Tensor],
    free_axes: dict[str, dict[int, str]] | None = None,
    *,
    any_size: bool = False,
    fold: bool = True,
) -> onnx.ModelProto:
    """Every input and the output have a free batch size, unless `free_axes` says otherwise."""
    axes = {0: "batch", 2: "height", 3: "width"} if any_size else {0: "batch"}
    if free_axes is None:
        free_axes = dict.fromkeys([*inputs, "output"], axes)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes under a second where the new one takes ten.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=["output"],
            dynamic_axes=free_axes,
            opset_version=OPSET,
            do_constant_folding=fold,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def export_foundation(dino: Dino, path: Path) -> None:
    """The graph alone, with INT8 products. Its weights are supplied whenever it is loaded."""
    model = to_onnx(dino, {"windows": torch.zeros(1, 3, WINDOW, WINDOW)}, fold=False)
    graph = model.graph
    products = {
        node.output[0]: node
        for node in graph.node
        if node.op_type == "MatMul" and node.input[1].endswith(".matrix")
    }
    for node in list(graph.node):
        if node.op_type == "Add" and (product := products.get(node.input[0])):
            tokens, matrix = product.input
            operands = [tokens, matrix, f"{matrix}.scale", "", node.input[1]]
            node.CopyFrom(
                onnx.helper.make_node(
                    "DynamicQuantizeMatMul", operands, node.output, domain="com.microsoft"
                )
            )
            graph.node.remove(product)
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    empty = []
    for weight in graph.initializer:
        if weight.name.endswith(".matrix"):
            empty.append(hollow(weight.name, onnx.TensorProto.INT8, weight.dims[:]))
            empty.append(hollow(f"{weight.name}.scale", weight.data_type, weight.dims[1:]))
        else:
            empty.append(hollow(weight.name, weight.data_type, weight.dims[:]))
    graph.ClearField("initializer")
    graph.initializer.extend(empty)
    path.write_bytes(model.SerializeToString())


def hollow(name: str, kind: int, shape: list[int]) -> onnx.TensorProto:
    tensor = onnx.TensorProto(
        name=name, data_type=kind, dims=shape, data_location=onnx.TensorProto.EXTERNAL
    )
    tensor.external_data.add(key="location", value="supplied-at-load")
    return tensor
