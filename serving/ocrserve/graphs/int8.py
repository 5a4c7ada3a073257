"""INT8 arithmetic in chosen layers, as a graph edit."""

from collections.abc import Mapping

import numpy as np
import onnx

from ocrserve.graphs.graph import Graph, tensor_hash

# Seven bits. Without VNNI a CPU adds pairs of products in 16 bits, which 255 * 127 * 2 would overflow.
MAX_WEIGHT = 63

InputRanges = Mapping[str, tuple[float, float]]
"""The lowest and highest input of each layer during calibration, by the hash of its weights."""


def quantise(graph: Graph, ranges: InputRanges) -> None:
    for node in graph.weighted("Conv", "MatMul") if ranges else ():
        if measured := ranges.get(tensor_hash(graph.constants[node.input[1]])):
            _quantise_input(graph, node, min(measured[0], 0), max(measured[1], 0))
            _quantise_weights(graph, node)


def _quantise_input(graph: Graph, node: onnx.NodeProto, low: float, high: float) -> None:
    step = (high - low) / 255
    scale = graph.constant(step), graph.constant(round(-low / step), np.uint8)
    node.input[0] = graph.add("DequantizeLinear", graph.add("QuantizeLinear", node.input[0], *scale), *scale)


def _quantise_weights(graph: Graph, node: onnx.NodeProto) -> None:
    weights = graph.constants[node.input[1]]
    within_channel = (1, 2, 3) if node.op_type == "Conv" else (0,)
    steps = np.maximum(np.abs(weights).max(axis=within_channel, keepdims=True), 1e-8) / MAX_WEIGHT
    integers = graph.constant(np.round(weights / steps), np.int8)
    # Opset 11 has no DequantizeLinear with a scale for each channel.
    node.input[1] = graph.add("Mul", graph.add("Cast", integers, to=onnx.TensorProto.FLOAT), graph.constant(steps))
