"""A graph edit that drops the hidden channels that training left unused."""

import numpy as np
import onnx

from ocrserve.graphs.graph import Graph, attributes

# Exporters spell GELU with these, and each works on every channel alone.
GELU = ("Div", "Erf", "Add", "Mul")
# A channel whose outgoing weights are all smaller changes no output in float32.
UNUSED = 1e-7
# Whole vector registers.
CHANNEL_STEP = 32


def drop_unused_channels(graph: Graph) -> None:
    """Narrow each pair of 1 x 1 convolutions that has only GELU between them."""
    fold_biases(graph)
    for second in filter(lambda node: _is_pointwise(graph, node), graph.weighted("Conv")):
        outgoing = graph.constants[second.input[1]]
        strength = np.abs(outgoing).max(axis=(0, 2, 3))
        count = -(-np.count_nonzero(strength > UNUSED) // CHANNEL_STEP) * CHANNEL_STEP
        if 0 < count < len(strength) and (first := _layer_before(graph, second)):
            kept = np.sort(np.argsort(-strength, kind="stable")[:count])
            second.input[1] = graph.constant(outgoing[:, kept])
            first.input[1:] = [graph.constant(graph.constants[name][kept]) for name in first.input[1:]]


def fold_biases(graph: Graph) -> None:
    """Some exporters add a convolution's bias in a node of its own."""
    for add in [node for node in graph.nodes if node.op_type == "Add"]:
        product, name = sorted(add.input, key=lambda name: name in graph.constants)
        bias = graph.constants.get(name)
        if bias is None or bias.ndim != 4 or not (layer := graph.producer(product)) or layer.op_type != "Conv":
            continue
        channels = len(graph.constants[layer.input[1]])
        if len(layer.input) == 2 and bias.shape == (1, channels, 1, 1) and graph.users(product) == [add]:
            layer.input.append(graph.constant(bias.ravel()))
            layer.output[0] = add.output[0]
            graph.nodes.remove(add)


def _is_pointwise(graph: Graph, node: onnx.NodeProto) -> bool:
    return (
        node.op_type == "Conv"
        and all(name in graph.constants for name in node.input[1:])
        and graph.constants[node.input[1]].shape[2:] == (1, 1)
        and attributes(node).get("group", 1) == 1
    )


def _layer_before(graph: Graph, second: onnx.NodeProto) -> onnx.NodeProto | None:
    """Return the convolution that feeds this one, and nothing else, through an activation."""
    sources, tensors, waiting = [], set(), [second.input[0]]
    while waiting:
        if (tensor := waiting.pop()) in tensors:
            continue
        tensors.add(tensor)
        if (node := graph.producer(tensor)) is None:
            return None
        if node.op_type in GELU:
            waiting += [name for name in node.input if name not in graph.constants or graph.constants[name].size > 1]
        else:
            sources.append(node)
    users = [node for node in graph.nodes if tensors.intersection(node.input) and node.output[0] not in tensors]
    return sources[0] if len(sources) == 1 and users == [second] and _is_pointwise(graph, sources[0]) else None
