"""INT8 arithmetic in chosen layers, as a graph edit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from ocrserve.graphs.graph import Graph

# Without VNNI a CPU adds the products of two neighbouring channels in 16 bits, which 255 * 127 * 2 would overflow.
MAX_WEIGHT_PAIR = 127
# Real pages go further than those of the calibration.
HEADROOM = 1.1
BELOW_ALL = -1e30

Calibration = Mapping[str, NDArray[Any]]
"""By `Graph.key_of` a layer: the lowest, highest and mean value of each input channel."""


def quantise(graph: Graph, calibration: Calibration) -> None:
    for node in graph.weighted("Conv", "MatMul") if calibration else ():
        if (measured := calibration.get(graph.key_of(node))) is not None:
            _quantise_layer(graph, node, *measured.astype(np.float32))


def _quantise_layer(
    graph: Graph, node: onnx.NodeProto, lows: NDArray[Any], highs: NDArray[Any], means: NDArray[Any]
) -> None:
    is_conv = node.op_type == "Conv"
    by_channel = (1, -1, 1, 1) if is_conv else (-1,)
    zero, steps = _input_steps(lows, highs)
    factors = 1 / steps.reshape(by_channel)
    if (source := graph.producer(node.input[0])) and source.op_type == "Concat":
        # With one step for all channels, the parts are joined as bytes.
        factors, steps = factors.min(), np.full_like(steps, steps.max())
        source.input[:] = [_fusable(graph, part) for part in source.input]
    elif is_conv:
        node.input[0] = _fusable(graph, node.input[0])
    in_steps = graph.add("Mul", node.input[0], graph.constant(factors))
    scale = graph.constant(1), graph.constant(zero, np.uint8)
    node.input[0] = graph.add("DequantizeLinear", graph.add("QuantizeLinear", in_steps, *scale), *scale)

    stock = graph.constants[node.input[1]]
    weights = (stock if is_conv else stock.T[..., None, None]) * steps[:, None, None]
    largest = np.maximum(np.abs(weights[:, ::2] + weights[:, 1::2]), np.abs(weights[:, ::2]))
    largest = np.maximum(largest, np.abs(weights[:, 1::2])).max(axis=(1, 2, 3), keepdims=True)
    units = np.maximum(largest, 1e-12) / MAX_WEIGHT_PAIR
    integers = np.round(weights / units)
    # The inputs are far from zero on average, so most of what rounding does is a constant.
    drift = (weights - integers * units).sum(axis=(2, 3)) @ (means / steps)
    if not is_conv:
        integers, units = integers[..., 0, 0].T, units[..., 0, 0].T
    # Opset 11 has no DequantizeLinear with a scale for each channel.
    floats = graph.add("Cast", graph.constant(integers, np.int8), to=onnx.TensorProto.FLOAT)
    node.input[1] = graph.add("Mul", floats, graph.constant(units))
    users = graph.users(node.output[0])
    graph.reroute(node.output[0], graph.add("Add", node.output[0], graph.constant(drift.reshape(by_channel))), users)


def _fusable(graph: Graph, tensor: str) -> str:
    """Return the same values, from a node that OpenVINO can fuse with a quantiser.

    It cannot with a pooling, or a node that has other users. In bf16 a lone quantiser costs two changes of layout.
    """
    source = graph.producer(tensor)
    is_shared = sum(tensor in node.input for node in graph.needed_nodes()) > 1
    if is_shared or (source and source.op_type == "MaxPool"):
        return graph.add("Max", tensor, graph.constant(BELOW_ALL))
    return tensor


def _input_steps(lows: NDArray[Any], highs: NDArray[Any]) -> tuple[int, NDArray[Any]]:
    """Return the byte for zero, and each channel's step.

    A channel's own range would suit the inputs best, and the widest one the weights. Each gets the geometric mean.
    """
    below, above = (np.sqrt(reach * reach.max()) for reach in (np.maximum(-lows, 0), np.maximum(highs, 0)))
    zero = round(255 * below.mean() / (below + above).mean())
    steps = HEADROOM * np.maximum(below / max(zero, 1), above / (255 - zero))
    # A channel that was silent in the calibration need not be on every page.
    return zero, np.maximum(steps, steps.max() / 8)
