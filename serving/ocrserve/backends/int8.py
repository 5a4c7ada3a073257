"""INT8 arithmetic in chosen convolutions, as a graph edit."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from pydantic import BaseModel

from ocrserve.backends.graph import Graph, tensor_hash

# Seven bits. Without VNNI a CPU adds pairs of products in 16 bits, which 255 * 127 * 2 would overflow.
MAX_WEIGHT = 63


class InputRange(BaseModel, frozen=True):
    """What a convolution's input channels held during calibration."""

    low: Sequence[float]
    high: Sequence[float]


def quantise(graph: Graph, ranges: Mapping[str, InputRange]) -> None:
    """Quantise the convolutions that `ranges` names by the hash of their weights."""
    for node in [node for node in graph.nodes if node.op_type == "Conv" and node.input[1] in graph.constants]:
        if measured := ranges.get(tensor_hash(graph.constants[node.input[1]])):
            _quantise_convolution(graph, node, measured)


SMOOTH = 0.5


def _quantise_convolution(graph: Graph, node: onnx.NodeProto, measured: InputRange) -> None:
    weights = graph.constants[node.input[1]]
    low, high = np.minimum(measured.low, 0), np.maximum(measured.high, 0)
    source = node.input[0]
    if SMOOTH:
        # All channels share one 8-bit scale, so loud channels hand part of their range over to the weights.
        reach = np.maximum(np.maximum(-low, high), 1e-2)
        divisor = reach**SMOOTH / np.maximum(np.abs(weights).max(axis=(0, 2, 3)), 1e-3) ** (1 - SMOOTH)
        source = graph.add("Mul", source, graph.constant(1 / divisor.reshape(1, -1, 1, 1)))
        low, high, weights = low / divisor, high / divisor, weights * divisor.reshape(1, -1, 1, 1)
    step = (high.max() - low.min()) / 255
    scale = graph.constant(step), graph.constant(round(-low.min() / step), np.uint8)
    node.input[0] = graph.add("DequantizeLinear", graph.add("QuantizeLinear", source, *scale), *scale)
    weight_step = np.maximum(np.abs(weights).max(axis=(1, 2, 3), keepdims=True), 1e-8) / MAX_WEIGHT
    integers = graph.constant(np.round(weights / weight_step), np.int8)
    # Opset 11 has no DequantizeLinear with a scale for each channel.
    node.input[1] = graph.add("Mul", graph.add("Cast", integers, to=onnx.TensorProto.FLOAT), graph.constant(weight_step))
