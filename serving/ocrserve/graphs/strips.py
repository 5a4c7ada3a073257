"""Graph edits that let a recogniser read many lines side by side, as if each were alone."""

import numpy as np
from onnx import TensorProto, helper

from ocrserve.errors import ModelError
from ocrserve.graphs.graph import Graph
from ocrserve.ocr.recognise.ctc import STEP_WIDTH

# Columns of the input for each of the backbone's.
BACKBONE_STRIDE = 4
UNSEEN = -1e4


def keep_lines_apart(graph: Graph, height: int, places: int) -> None:
    """Take one more row of pixels, which numbers the line of each column from 0. The last place is for the gaps.

    Squeeze-excitation and attention see the whole input, and would cost two points of word F1 if they mixed the lines.
    Convolutions would carry a character over a gap, and so read 5.26 as 15.26.
    """
    pixels = graph.input.name
    graph.input = helper.make_tensor_value_info("strip", TensorProto.UINT8, ["batch", "height", "width", 3])
    graph.nodes.append(helper.make_node("Identity", [_slice(graph, "strip", {1: (0, height, 1)})], [pixels]))

    def members(stride: int) -> str:
        """[places, columns], with 1 where a column is in a place."""
        numbers = _slice(graph, "strip", {1: (height, height + 1, 1), 2: (0, 1 << 30, stride), 3: (0, 1, 1)})
        row = graph.add("Cast", graph.add("Reshape", numbers, graph.constant([1, -1], np.int64)), to=TensorProto.INT32)
        same = graph.add("Equal", row, graph.constant(np.arange(places)[:, None], np.int32))
        return graph.add("Cast", same, to=TensorProto.FLOAT)

    fine, coarse = members(BACKBONE_STRIDE), members(STEP_WIDTH)
    _convolve_by_line(graph, *(_slice(graph, lines, {0: (0, places - 1, 1)}) for lines in (fine, coarse)))
    _excite_by_line(graph, fine)
    _attend_by_line(graph, coarse)


def _convolve_by_line(graph: Graph, *lines: str) -> None:
    """Clear the columns between lines, which is the padding that a line has when it is alone."""
    as_row = graph.constant([1, 1, 1, -1], np.int64)
    mask, after_pooling = (graph.add("Reshape", graph.reduce("ReduceSum", members, 0), as_row) for members in lines)
    depthwise = [node for node in graph.weighted("Conv") if graph.constants[node.input[1]].shape[1] == 1]
    for node in list(graph.nodes):
        if node.op_type == "AveragePool":
            mask = after_pooling
        elif node in depthwise:
            node.input[0] = graph.add("Mul", node.input[0], mask)


def _excite_by_line(graph: Graph, members: str) -> None:
    shares = graph.add("Div", members, graph.add("Max", graph.reduce("ReduceSum", members, 1), graph.constant(1)))
    gates = [node for node in graph.nodes if node.op_type == "HardSigmoid"]
    means = [node for node in graph.nodes if node.op_type == "ReduceMean" and graph.axes(node) == [2, 3]]
    if not gates or len(gates) != len(means):
        raise ModelError("its squeeze-excitation cannot be kept to each line. Remove tuning.draft_height.")

    def mixed(matrix: str, tensor: str) -> str:
        # Channels last is how the convolutions keep their data, so these move nothing.
        product = graph.add("MatMul", matrix, graph.add("Transpose", tensor, perm=[0, 2, 3, 1]))
        return graph.add("Transpose", product, perm=[0, 3, 1, 2])

    for mean in means:
        by_line = mixed(shares, graph.reduce("ReduceMean", mean.input[0], 2))
        graph.reroute(mean.output[0], by_line, graph.users(mean.output[0]))
    columns = graph.add("Transpose", members, perm=[1, 0])
    for gate in gates:
        users = graph.users(gate.output[0])
        graph.reroute(gate.output[0], mixed(columns, gate.output[0]), users)


def _attend_by_line(graph: Graph, members: str) -> None:
    together = graph.add("MatMul", graph.add("Transpose", members, perm=[1, 0]), members)
    bias = graph.add("Mul", graph.add("Sub", graph.constant(1), together), graph.constant(UNSEEN))
    for node in list(graph.nodes):
        if node.op_type == "Softmax" and (scores := graph.producer(node.input[0])) and scores.op_type == "MatMul":
            node.input[0] = graph.add("Add", node.input[0], bias)


def _slice(graph: Graph, tensor: str, ranges: dict[int, tuple[int, int, int]]) -> str:
    starts, ends, steps = zip(*ranges.values(), strict=True)
    return graph.add("Slice", tensor, *(graph.constant(part, np.int64) for part in (starts, ends, [*ranges], steps)))
