"""Graph edits that let a recogniser read many lines side by side, as if each were alone."""

from collections.abc import Sequence

import numpy as np
from onnx import NodeProto, TensorProto, helper

from ocrserve.errors import ModelError
from ocrserve.graphs.graph import Graph, attributes
from ocrserve.ocr.recognise.ctc import STEP_WIDTH
from ocrserve.ocr.recognise.strips import BACKBONE_STRIDE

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
    _excite_by_line(graph, fine, height)
    _convolve_by_line(graph, fine, coarse, places - 1)
    _attend_by_line(graph, coarse)


def _convolve_by_line(graph: Graph, fine: str, coarse: str, lines: int) -> None:
    """Clear the column between two lines, which is the padding that each has when it is alone."""

    def mask(members: str, first: int, step: int) -> str:
        row = graph.reduce("ReduceSum", _slice(graph, members, {0: (first, lines, step)}), 0)
        return graph.add("Reshape", row, graph.constant([1, 1, 1, -1], np.int64))

    backbone, pool, neck = _sections(graph)
    own = mask(fine, 0, 1)
    for members, node in [(m, n) for m, part in ((fine, backbone), (coarse, neck)) for n in _depthwise(part)]:
        if graph.constants[node.input[1]].shape[3] <= 3 and members == fine:
            node.input[0] = graph.add("Mul", node.input[0], own)
            continue
        # It would see over that column. So every other line takes its turn, with those between them cleared.
        turns = [mask(members, first, 2) for first in (0, 1)]
        alone = [graph.add("Mul", node.input[0], turn) for turn in turns]
        seen = [graph.add("Conv", tensor, *node.input[1:], **attributes(node)) for tensor in alone]
        joined = graph.add("Add", *(graph.add("Mul", *pair) for pair in zip(seen, turns, strict=True)))
        graph.reroute(node.output[0], joined, graph.users(node.output[0]))
    # A line's last step has one column of its own, not two.
    pool.input[0] = graph.add("Mul", pool.input[0], own)
    share = graph.add("Max", graph.add("AveragePool", own, kernel_shape=[1, 2], strides=[1, 2]), graph.constant(0.5))
    users = graph.users(pool.output[0])
    graph.reroute(pool.output[0], graph.add("Div", pool.output[0], share), users)


def _sections(graph: Graph) -> tuple[list[NodeProto], NodeProto, list[NodeProto]]:
    """Return the backbone, the pooling of its rows and columns into steps, and the rest."""
    nodes = graph.needed_nodes()
    place = max(place for place, node in enumerate(nodes) if node.op_type == "AveragePool")
    return nodes[:place], nodes[place], nodes[place + 1 :]


def _depthwise(nodes: Sequence[NodeProto]) -> list[NodeProto]:
    return [node for node in nodes if node.op_type == "Conv" and attributes(node).get("group", 1) > 1]


def _excite_by_line(graph: Graph, members: str, height: int) -> None:
    shares = graph.add("Div", members, graph.add("Max", graph.reduce("ReduceSum", members, 1), graph.constant(1)))
    backbone = _sections(graph)[0]
    gates = [node for node in backbone if node.op_type == "HardSigmoid"]
    means = [node for node in graph.nodes if node.op_type == "ReduceMean" and graph.axes(node) == [2, 3]]
    if not gates or len(gates) != len(means):
        raise ModelError("its squeeze-excitation cannot be kept to each line. Remove tuning.draft_height.")

    def mixed(matrix: str, tensor: str) -> str:
        # Channels last is how the convolutions keep their data, so these move nothing.
        product = graph.add("MatMul", matrix, graph.add("Transpose", tensor, perm=[0, 2, 3, 1]))
        return graph.add("Transpose", product, perm=[0, 3, 1, 2])

    rows = height
    for node in backbone:
        if node.op_type == "Conv" and (layer := attributes(node)).get("strides", [1])[0] > 1:
            rows = (rows + 2 * layer.get("pads", [0])[0] - layer["kernel_shape"][0]) // layer["strides"][0] + 1
        elif node in means:
            # Several times faster than ReduceMean over the rows.
            by_line = mixed(shares, graph.add("AveragePool", node.input[0], kernel_shape=[rows, 1]))
            graph.reroute(node.output[0], by_line, graph.users(node.output[0]))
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
