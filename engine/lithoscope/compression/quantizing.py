"""INT8 weights and activations, by ONNX Runtime's static quantization."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import version_converter
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from lithoscope.errors import LithoscopeError

QUANTIZED = ["Conv", "MatMul", "Relu", "Add", "Resize", "Concat", "MaxPool", "Mul", "Sigmoid"]
# Among a transformer's layers, sums and products are of positions and masks, and must stay exact.
QUANTIZED_WITH_ATTENTION = ["Conv", "MatMul", "Relu"]
# The first in which each channel may have its own scale.
PER_CHANNEL_OPSET = 13


class _Samples(CalibrationDataReader):
    def __init__(self, name: str, inputs: Sequence[NDArray[np.float32]]) -> None:
        self._feeds: Iterator[dict[str, NDArray[np.float32]]] = ({name: one} for one in inputs)

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self._feeds, None)


def quantize(
    model: onnx.ModelProto, inputs: Sequence[NDArray[np.float32]], scratch: Path
) -> onnx.ModelProto:
    kinds = {node.op_type for node in model.graph.node}
    if "DequantizeLinear" in kinds:
        raise LithoscopeError("The model is quantized already. Start from the original.")
    if any(not one.domain and one.version < PER_CHANNEL_OPSET for one in model.opset_import):
        try:
            model = version_converter.convert_version(model, PER_CHANNEL_OPSET)
        except (RuntimeError, version_converter.ConvertError) as error:
            raise LithoscopeError(
                f"To be quantized, the model must be exported with opset {PER_CHANNEL_OPSET} or up."
            ) from error
    for number, node in enumerate(model.graph.node):
        node.name = f"{node.op_type}_{number}"
    source, target = scratch / "float.onnx", scratch / "int8.onnx"
    onnx.save(model, source)
    # It advises, through the root logger, a step that only merges layers we have merged.
    logging.disable(logging.WARNING)
    try:
        quantize_static(
            source,
            target,
            _Samples(model.graph.input[0].name, inputs),
            op_types_to_quantize=QUANTIZED_WITH_ATTENTION if "MatMul" in kinds else QUANTIZED,
            per_channel=True,
            # With eight bits, sums overflow on x86 processors that lack the VNNI instructions.
            reduce_range=True,
            activation_type=QuantType.QUInt8,
            nodes_to_exclude=_last_nodes(model.graph),
            extra_options={"MatMulConstBOnly": True},
        )
    finally:
        logging.disable(logging.NOTSET)
    return onnx.load(target)


def _last_nodes(graph: onnx.GraphProto) -> list[str]:
    """From the last convolutions on. Coordinates and scores cannot share one scale."""
    feeding: set[str] = set()
    last = []
    for node in reversed(graph.node):
        leads_on = not feeding.isdisjoint(node.output)
        if not leads_on:
            last.append(node.name)
        if (leads_on or node.op_type == "Conv") and node.op_type != "Shape":
            feeding.update(node.input)
    return last
