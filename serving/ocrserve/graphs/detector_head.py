"""A graph edit that gives a DB detector's map with the same arithmetic, in a cheaper order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.graphs.graph import Graph, attributes

DOUBLING = {"strides": [2, 2], "kernel_shape": [2, 2], "pads": [0, 0, 0, 0], "dilations": [1, 1], "group": 1}


def enlarge_last(graph: Graph) -> None:
    """The head doubles its map twice with transposed convolutions, which take a fifth of the network's time.

    Their windows do not overlap, so each small pixel decides its own 4 x 4 block. Two 1 x 1 convolutions give those
    16 values as channels, which are then only rearranged. A head of another form stays as it is.
    """
    second = _doubling(graph, graph.outputs[0], "Sigmoid")
    first = _doubling(graph, second[0], "Relu") if second else None
    if not first or not second or second[1].shape[1] != 1:
        return
    (features, first_weights, first_bias), (_, second_weights, second_bias) = first, second
    # Channels by (row, column, channel) of the first doubling.
    widening = first_weights.transpose(2, 3, 1, 0).reshape(-1, first_weights.shape[0])
    hidden = graph.add("Relu", _pointwise(graph, features, widening, np.tile(first_bias, 4)))
    # Channels by (first row, second row, first column, second column), which is the block's row and column.
    to_block = np.einsum("ai,bj,cde->adbeijc", np.eye(2), np.eye(2), second_weights[:, 0]).reshape(16, -1)
    block = graph.add("Sigmoid", _pointwise(graph, hidden, to_block, np.tile(second_bias, 16)))
    graph.outputs = [graph.add("DepthToSpace", block, blocksize=4)]


def _doubling(graph: Graph, tensor: str, activation: str) -> tuple[str, NDArray[Any], NDArray[Any]] | None:
    """Match activation(ConvTranspose + bias), and return its input, weights and bias."""
    last = graph.producer(tensor)
    add = graph.producer(last.input[0]) if last and last.op_type == activation else None
    if not add or add.op_type != "Add":
        return None
    product, bias_name = sorted(add.input, key=lambda name: name in graph.constants)
    layer, bias = graph.producer(product), graph.constants.get(bias_name)
    if not layer or layer not in graph.weighted("ConvTranspose") or len(layer.input) != 2 or bias is None:
        return None
    weights = graph.constants[layer.input[1]]
    if attributes(layer) != DOUBLING or bias.shape != (1, weights.shape[1], 1, 1):
        return None
    return layer.input[0], weights, bias.ravel()


def _pointwise(graph: Graph, tensor: str, weights: NDArray[Any], bias: NDArray[Any]) -> str:
    return graph.add("Conv", tensor, graph.constant(weights[..., None, None]), graph.constant(bias))
