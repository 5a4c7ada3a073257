"""A graph edit that puts straight lines and a parabola in place of GELU, whose erf takes a fifth of an INT8 network."""

from collections.abc import Iterator
from typing import NamedTuple

import onnx

from ocrserve.graphs.graph import Graph
from ocrserve.graphs.int8 import Calibration

# A least-squares fit. The input is scaled, shifted and bent twice, and then hard-swish gives the rest of the curve.
SCALE = 2.5829
SHIFTS_AND_SLOPES = ((2.2771, 0.4272), (-5.5703, 0.8858))
LAST_SHIFT = 3.0418
# From the erf, the nodes that remain: one more, times the input, and halved.
AFTER_ERF = 3


class Gelu(NamedTuple):
    input: str
    layer: onnx.NodeProto
    """The convolution that takes its output."""
    key: str
    """In a calibration: each channel's factor and offset, from `approximation` to GELU."""


def gelus(graph: Graph) -> Iterator[Gelu]:
    for erf in [node for node in graph.nodes if node.op_type == "Erf"]:
        scaled, layer = graph.producer(erf.input[0]), erf
        for _ in range(AFTER_ERF + 1):
            layer = graph.users(layer.output[0])[0]
        assert scaled
        yield Gelu(scaled.input[0], layer, f"{graph.key_of(layer)}.gelu")


def approximate(graph: Graph, calibration: Calibration) -> None:
    for gelu in list(gelus(graph)) if calibration else ():
        factors, offsets = (graph.constant(row.reshape(1, -1, 1, 1)) for row in calibration[gelu.key])
        gelu.layer.input[0] = graph.add("Add", graph.add("Mul", approximation(graph, gelu.input), factors), offsets)


def approximation(graph: Graph, tensor: str) -> str:
    """OpenVINO runs all of it inside the convolution before."""
    tensor = graph.add("Mul", tensor, graph.constant(SCALE))
    for shift, slope in SHIFTS_AND_SLOPES:
        tensor = graph.add("LeakyRelu", graph.add("Add", tensor, graph.constant(shift)), alpha=slope)
    tensor = graph.add("Add", tensor, graph.constant(LAST_SHIFT))
    gate = graph.add("Clip", graph.add("Add", tensor, graph.constant(3)), graph.constant(0), graph.constant(6))
    return graph.add("Div", graph.add("Mul", tensor, gate), graph.constant(6))
