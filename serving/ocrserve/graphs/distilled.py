"""A graph edit that makes a quick copy of a recogniser: a third of the rows, and a correction that makes up for it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper

from ocrserve.graphs import edits, pruning
from ocrserve.graphs.graph import Graph, attributes

HEIGHT = 28
# The first layer takes every third row, not every second, which leaves as many as a line of 16 pixels would.
STRIDE, KERNEL_ROWS = 3, 7

Correction = Mapping[str, NDArray[Any]]
"""By `Graph.key_of` a layer and a suffix: `.left` times `.right` is added to its weights, and `.bias` to its bias."""


def lower(graph: Graph) -> None:
    """Take lines of `HEIGHT`. The last stage is left with one row."""
    pruning.fold_biases(graph)
    edits.take_height(graph, edits.ROW_STRIDE)
    first, *others = (node for node in graph.needed_nodes() if node.op_type == "Conv")
    # Each of its three rows becomes the tent that would have shrunk the line.
    tents = np.maximum(STRIDE / 2 - abs(np.arange(KERNEL_ROWS)[:, None] - STRIDE * np.array([0.5, 1, 1.5])), 0)
    _mix_rows(graph, first, tents / tents.sum(axis=0), STRIDE)
    depthwise = [node for node in others if graph.constants[node.input[1]].shape[1:] == (1, 3, 3)]
    last = max(place for place, node in enumerate(depthwise) if attributes(node)["strides"][0] == 2)
    # The mean of what the stock layer gives for two rows.
    _mix_rows(graph, depthwise[last], [[0.5, 0.5, 0], [0, 0.5, 0.5]], 2)
    for node in depthwise[last + 1 :]:
        _mix_rows(graph, node, [[0.5, 1, 0.5]], 1)


def correct(graph: Graph, correction: Correction) -> None:
    for node in graph.weighted("Conv", "MatMul"):
        key, weights = graph.key_of(node), graph.constants[node.input[1]]
        if f"{key}.left" in correction:
            left, right = (correction[f"{key}.{part}"].astype(np.float32) for part in ("left", "right"))
            graph.reweigh(node, weights + (left @ right).reshape(weights.shape))
        if f"{key}.bias" in correction:
            node.input[2] = graph.constant(graph.constants[node.input[2]] + correction[f"{key}.bias"])


def _mix_rows(graph: Graph, node: onnx.NodeProto, shares: ArrayLike, stride: int) -> None:
    """`shares` says how much of each old row of the kernel each new one has. There is no padding above or below."""
    weights = np.einsum("no,ciow->cinw", np.asarray(shares), graph.constants[node.input[1]])
    graph.reweigh(node, weights)
    old = attributes(node)
    new = {"kernel_shape": weights.shape[2:], "strides": [stride, old["strides"][1]], "pads": [0, 1, 0, 1]}
    del node.attribute[:]
    node.attribute.extend(helper.make_attribute(*item) for item in (old | new).items())
