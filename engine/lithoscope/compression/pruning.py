"""Removes whole channels between convolutions, which makes a network smaller and faster.

The channels that go are those that the others predict best on the user's pictures. The next
convolution takes that prediction in their place, so no training is needed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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


class Reader(NamedTuple):
    """A convolution that takes the channels after those of the tensors `before`."""

    node: NodeProto
    before: tuple[str, ...] = ()


@dataclass(frozen=True)
class Chain:
    """Channels that the first of `makers` makes, that the others keep apart, and that only
    `readers` mix, from the tensor `features`."""

    makers: list[NodeProto]
    readers: list[Reader]
    features: str


def prune(
    model: onnx.ModelProto, inputs: Sequence[NDArray[np.float32]], share: float
) -> onnx.ModelProto:
    """Without that share of each chain's channels."""
    graph = model.graph
    weights = _own_weights(graph)
    chains = list(_chains(graph, weights))
    pruned = False
    measured, widths = _moments(model, chains, inputs)
    for chain, moments in zip(chains, measured, strict=True):
        count = max(1, round(len(moments) * (1 - share) / CHANNEL_BLOCK)) * CHANNEL_BLOCK
        if count < len(moments):
            _narrow(chain, weights, widths, moments, count)
            widths[chain.features] = count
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


def _narrow(
    chain: Chain, weights: Weights, widths: dict[str, int], moments: NDArray[np.float64], count: int
) -> None:
    kernels = []
    for node, before in chain.readers:
        first = sum(widths[name] for name in before)
        whole = np.moveaxis(weights[node.input[1]], 1, -1)
        kernels.append(np.split(whole, [first, first + len(moments)], axis=-1))
    rows = [kernel.reshape(-1, len(moments)) for _, kernel, _ in kernels]
    kept, matrix = least_missed(np.vstack(rows).astype(float), moments, count)
    parts = np.split(matrix, np.cumsum([len(one) for one in rows])[:-1])
    for (node, _), (ahead, kernel, behind), part in zip(chain.readers, kernels, parts, strict=True):
        narrowed = part.reshape(*kernel.shape[:-1], count).astype(kernel.dtype)
        weights[node.input[1]] = np.moveaxis(np.concatenate([ahead, narrowed, behind], -1), -1, 1)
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

    def stacks_for_mixing(node: NodeProto) -> bool:
        stacks = node.op_type == "Concat" and node.attribute[0].i == 1
        once = len(set(node.input)) == len(node.input) and node.output[0] not in outputs
        return stacks and once and all(map(mixes, users[node.output[0]]))

    def resizes_any_channels(node: NodeProto) -> bool:
        """By factors, or to sizes that are worked out from its input's."""
        measured = any(user.op_type == "Shape" for user in users[node.input[0]])
        return node.op_type == "Resize" and (len(node.input) < 4 or measured)

    for first in filter(mixes, graph.node):
        channels = len(weights[first.input[1]])
        tensors, makers, readers, joins = [first.output[0]], [first], [], []
        features = set()
        # The list grows while it is read, as the channels are followed through the graph.
        for tensor, node in ((one, user) for one in tensors for user in users[one]):
            kernel = weights.get(node.input[1]) if len(node.input) > 1 else None
            if mixes(node):
                readers.append(Reader(node))
                features.add(tensor)
                continue
            if stacks_for_mixing(node):
                before = tuple(node.input[: list(node.input).index(tensor)])
                readers += [Reader(user, before) for user in users[node.output[0]]]
                features.add(tensor)
                continue
            if node.op_type == "Shape":
                continue
            if kernel is not None and kernel.shape[:2] in ((channels,), (channels, 1)):
                makers.append(node)
            elif node.op_type in ("Mul", "Add"):
                joins.append(node)
            elif node.op_type not in ACTIVATIONS and not resizes_any_channels(node):
                break
            if node.output[0] not in tensors:
                tensors.append(node.output[0])
        else:
            closed = all(set(node.input) <= set(tensors) for node in joins)
            if closed and outputs.isdisjoint(tensors) and len(features) == 1:
                yield Chain(makers, readers, features.pop())


def _moments(
    model: onnx.ModelProto, chains: Sequence[Chain], inputs: Sequence[NDArray[np.float32]]
) -> tuple[list[NDArray[np.float64]], dict[str, int]]:
    """Also gives the number of channels in each tensor that is stacked before a chain's."""
    if not chains:
        return [], {}
    beside = [name for chain in chains for reader in chain.readers for name in reader.before]
    names = list(dict.fromkeys([*(chain.features for chain in chains), *beside]))
    watched = onnx.ModelProto()
    watched.CopyFrom(model)
    watched.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = FATAL_ONLY
    session = onnxruntime.InferenceSession(watched.SerializeToString(), options, [PROVIDERS["cpu"]])
    rng = np.random.default_rng(0)
    totals: list[Any] = [0.0] * len(chains)
    for one in inputs:
        found = dict(zip(names, session.run(names, {model.graph.input[0].name: one}), strict=True))
        for place, features in enumerate(found[chain.features] for chain in chains):
            values = features[0].reshape(features.shape[1], -1)
            values = values[:, rng.permutation(values.shape[1])[:POSITIONS_A_WINDOW]].astype(float)
            totals[place] += values @ values.T / (values.shape[1] * len(inputs))
    return totals, {name: found[name].shape[1] for name in beside}
