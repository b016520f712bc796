"""Removes whole channels between convolutions, which makes a network smaller and faster.

The channels that go are those that the others predict best on the user's pictures. The next
convolution takes that prediction in their place, so no training is needed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, numpy_helper

from lithoscope.errors import LithoscopeError
from lithoscope.inference.onnx_runtime import FATAL_ONLY, PROVIDERS

ACTIVATIONS = {"Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Identity"}
# Processors work on this many channels at once, so fewer cost as much.
CHANNEL_BLOCK = 8
POSITIONS_A_WINDOW = 2000
RIDGE = 1e-4

Weights = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Chain:
    """Channels that the first of `makers` makes, that the others keep apart, and that only
    `readers` mix, from the tensor `features`."""

    makers: list[NodeProto]
    readers: list[NodeProto]
    features: str


def prune(
    model: onnx.ModelProto, inputs: Sequence[NDArray[np.float32]], share: float
) -> onnx.ModelProto:
    """Without that share of each chain's channels."""
    graph = model.graph
    weights = _own_weights(graph)
    chains = list(_chains(graph, weights))
    pruned = False
    for chain, moments in zip(chains, _moments(model, chains, inputs), strict=True):
        count = max(1, round(len(moments) * (1 - share) / CHANNEL_BLOCK)) * CHANNEL_BLOCK
        if count < len(moments):
            _narrow(chain, weights, moments, count)
            pruned = True
    if not pruned:
        raise LithoscopeError(
            "The model has no channels between convolutions that this share could remove. "
            "Choose a larger share, or start from a model that is not quantized."
        )
    for tensor in graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(numpy_helper.from_array(weights[tensor.name], tensor.name))
    graph.ClearField("value_info")
    return model


def least_missed(
    matrix: NDArray[np.float64], moments: NDArray[np.float64], count: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Which `count` inputs of a linear map to keep, and the least-squares map from those alone.

    `moments` are the means of the inputs' products. Inputs go one by one, as in Optimal Brain
    Surgeon.
    """
    size = len(moments)
    moments = moments + (RIDGE * np.trace(moments) / size + 1e-12) * np.eye(size)
    inverse, energy, kept = np.linalg.inv(moments), matrix.T @ matrix, np.arange(size)
    while len(kept) > count:
        gone = np.argmin(energy.diagonal() / inverse.diagonal())
        rest = np.delete(np.arange(len(kept)), gone)
        stand_in = -inverse[gone, rest] / inverse[gone, gone]
        shared = np.outer(energy[rest, gone] + energy[gone, gone] * stand_in / 2, stand_in)
        energy = energy[np.ix_(rest, rest)] + shared + shared.T
        inverse = inverse[np.ix_(rest, rest)] + np.outer(inverse[rest, gone], stand_in)
        kept = kept[rest]
    return kept, matrix @ np.linalg.solve(moments[np.ix_(kept, kept)], moments[kept]).T


def _narrow(chain: Chain, weights: Weights, moments: NDArray[np.float64], count: int) -> None:
    kernels = [np.moveaxis(weights[node.input[1]], 1, -1) for node in chain.readers]
    rows = [kernel.reshape(-1, len(moments)) for kernel in kernels]
    kept, matrix = least_missed(np.vstack(rows).astype(float), moments, count)
    parts = np.split(matrix, np.cumsum([len(one) for one in rows])[:-1])
    for node, kernel, part in zip(chain.readers, kernels, parts, strict=True):
        narrowed = part.reshape(*kernel.shape[:-1], count).astype(kernel.dtype)
        weights[node.input[1]] = np.moveaxis(narrowed, -1, 1)
    for node in chain.makers:
        for name in node.input[1:]:
            weights[name] = weights[name][kept]
        for attribute in node.attribute:
            if attribute.name == "group" and attribute.i > 1:
                attribute.i = count


def _own_weights(graph: onnx.GraphProto) -> Weights:
    """Give each layer its own tensors: exporters store equal ones once."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    aliases = [n for n in graph.node if n.op_type == "Identity" and n.input[0] in stored]
    stored |= {node.output[0]: stored[node.input[0]] for node in aliases}
    weights: Weights = {}
    for number, node in enumerate(graph.node):
        if node.op_type in ("Conv", "BatchNormalization") and set(node.input[1:]) <= set(stored):
            for place in range(1, len(node.input)):
                weights[f"layer{number}.{place}"] = numpy_helper.to_array(stored[node.input[place]])
                node.input[place] = f"layer{number}.{place}"
    used = {name for node in graph.node if node not in aliases for name in node.input}
    for node in aliases:
        if node.output[0] in used:
            used.add(node.input[0])
        else:
            graph.node.remove(node)
    remaining = [tensor for tensor in graph.initializer if tensor.name in used]
    graph.ClearField("initializer")
    graph.initializer.extend(remaining)
    graph.initializer.extend(numpy_helper.from_array(one, name) for name, one in weights.items())
    return weights


def _chains(graph: onnx.GraphProto, weights: Weights) -> Iterator[Chain]:
    users: dict[str, list[NodeProto]] = defaultdict(list)
    for node in graph.node:
        for name in set(node.input):
            users[name].append(node)
    outputs = {output.name for output in graph.output}

    def mixes(node: NodeProto) -> bool:
        groups = next((one.i for one in node.attribute if one.name == "group"), 1)
        return node.op_type == "Conv" and node.input[1] in weights and groups == 1

    for first in filter(mixes, graph.node):
        channels = len(weights[first.input[1]])
        tensors, makers, readers, joins = [first.output[0]], [first], [], []
        # The list grows while it is read, as the channels are followed through the graph.
        for node in (user for tensor in tensors for user in users[tensor]):
            kernel = weights.get(node.input[1]) if len(node.input) > 1 else None
            if mixes(node):
                readers.append(node)
                continue
            if kernel is not None and kernel.shape[:2] in ((channels,), (channels, 1)):
                makers.append(node)
            elif node.op_type in ("Mul", "Add"):
                joins.append(node)
            elif node.op_type not in ACTIVATIONS:
                break
            if node.output[0] not in tensors:
                tensors.append(node.output[0])
        else:
            closed = all(set(node.input) <= set(tensors) for node in joins)
            if closed and outputs.isdisjoint(tensors) and len({r.input[0] for r in readers}) == 1:
                yield Chain(makers, readers, readers[0].input[0])


def _moments(
    model: onnx.ModelProto, chains: Sequence[Chain], inputs: Sequence[NDArray[np.float32]]
) -> list[NDArray[np.float64]]:
    if not chains:
        return []
    names = [chain.features for chain in chains]
    watched = onnx.ModelProto()
    watched.CopyFrom(model)
    watched.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = FATAL_ONLY
    session = onnxruntime.InferenceSession(watched.SerializeToString(), options, [PROVIDERS["cpu"]])
    rng = np.random.default_rng(0)
    totals: list[Any] = [0.0] * len(names)
    for one in inputs:
        for place, features in enumerate(session.run(names, {model.graph.input[0].name: one})):
            values = features[0].reshape(features.shape[1], -1)
            values = values[:, rng.permutation(values.shape[1])[:POSITIONS_A_WINDOW]].astype(float)
            totals[place] += values @ values.T / (values.shape[1] * len(inputs))
    return totals
