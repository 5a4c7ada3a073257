"""Finding the layer norms that an exporter has spelt out. Their squares overflow FP16 above 255."""

from collections.abc import Iterator
from typing import NamedTuple

import onnx

from ocrserve.graphs.graph import Graph, attributes

# From the last node backwards, along the divisor.
PATTERN = ("Div", "Sqrt", "Add", "ReduceMean", "Pow", "Sub", "ReduceMean")


class LayerNorm(NamedTuple):
    """Over the last axis, without its scale and shift."""

    nodes: list[onnx.NodeProto]
    input: str
    output: str
    epsilon: float


def layer_norms(graph: Graph) -> Iterator[LayerNorm]:
    producers = {name: node for node in graph.nodes for name in node.output}
    for last in graph.nodes:
        nodes = [last]
        while len(nodes) < len(PATTERN) and nodes[-1].op_type == PATTERN[len(nodes) - 1]:
            if not (earlier := [producers[name] for name in nodes[-1].input if name in producers]):
                break
            nodes.append(earlier[-1])
        if tuple(node.op_type for node in nodes) != PATTERN:
            continue
        divide, _, add, variance, square, subtract, mean = nodes
        if (
            (divide.input[0], subtract.input[0]) == (subtract.output[0], mean.input[0])
            and graph.constants.get(square.input[1]) == 2
            and add.input[1] in graph.constants
            and attributes(mean).get("axes") == attributes(variance).get("axes") == [-1]
        ):
            yield LayerNorm(nodes, mean.input[0], divide.output[0], graph.constants[add.input[1]].item())
