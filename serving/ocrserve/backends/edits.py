"""Graph edits for every engine: pixels go in, and only what the pipeline needs comes out."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, helper

from ocrserve.backends.graph import Graph, attribute
from ocrserve.errors import ModelError

TRAINED_HEIGHT = 48
# Rows of a line for each row of the recogniser's last feature map.
ROW_STRIDE = 16
# Classes in each group of the arg-max: near the square root of a dictionary's size, and whole vector registers.
GROUP = 128
# The logit of the classes that fill up the last group; within FP16's range.
NEVER = -1e4


def take_pixels(graph: Graph, mean: Sequence[float], std: Sequence[float]) -> None:
    """Take RGB bytes [N,H,W,3] in place of normalised BGR floats [N,3,H,W]. `mean` and `std` are in BGR order."""
    dims = graph.input_dims
    if graph.input.type.tensor_type.elem_type != TensorProto.FLOAT or len(dims) != 4 or dims[1] not in (3, None):
        raise ModelError(f"its input {dims} is not a float32 image [N, 3, H, W]. Check that it is the right file.")
    if dims[3] is not None:
        raise ModelError(f"its input is fixed at {dims[3]} pixels wide. Export it with a dynamic width.")
    planes = graph.add("Transpose", "pixels", perm=[0, 3, 1, 2])
    bgr = graph.add(
        "Cast", graph.add("Gather", planes, graph.constant([2, 1, 0], np.int64), axis=1), to=TensorProto.FLOAT
    )
    centred = graph.add("Sub", bgr, graph.constant(255 * np.reshape(mean, (1, 3, 1, 1))))
    scale = graph.constant(1 / (255 * np.reshape(std, (1, 3, 1, 1))))
    graph.nodes.append(helper.make_node("Mul", [centred, scale], [graph.input.name]))
    graph.input = helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["batch", "height", "width", 3])


def give_map(graph: Graph) -> None:
    """Drop the channel axis of a detector's [N,1,H,W] output."""
    last = graph.producer(graph.outputs[0])
    if last is None or last.op_type == "Softmax":
        raise ModelError("it is not a detector: it gives classes, not a map of the text. Give the det model.")
    graph.outputs = [_with_axes(graph, "Squeeze", graph.outputs[0], 1, input_from_opset=13)]


def give_best_class(graph: Graph) -> int:
    """Give each step's best class, its probability, and that of the last class, the space. Return the class count."""
    logits, classes = _logits_in_groups(graph)
    probabilities = graph.add("Softmax", logits, axis=2)
    grouped = graph.add("Reshape", probabilities, graph.constant([0, 0, -1, GROUP], np.int64))
    # A plain ArgMax over thousands of classes is a scalar loop, and a tenth of the whole network's time. The
    # maximum of each group is vectorised, and leaves two short searches.
    peaks = _with_axes(graph, "ReduceMax", grouped, 3, input_from_opset=18, keepdims=0)
    group = graph.add("ArgMax", peaks, axis=2, keepdims=1)
    group_index = _with_axes(graph, "Unsqueeze", group, 3, input_from_opset=13)
    whole_group = graph.add("Expand", group_index, graph.constant([1, 1, 1, GROUP], np.int64))
    member = graph.add("ArgMax", graph.add("GatherElements", grouped, whole_group, axis=2), axis=3, keepdims=0)
    best = graph.add("Add", graph.add("Mul", group, graph.constant(GROUP, np.int64)), member)
    graph.outputs = [
        graph.add("Cast", _with_axes(graph, "Squeeze", best, 2, input_from_opset=13), to=TensorProto.INT32),
        _with_axes(graph, "ReduceMax", peaks, 2, input_from_opset=18, keepdims=0),
        graph.add("Gather", probabilities, graph.constant(classes - 1, np.int64), axis=2),
    ]
    return classes


def take_height(graph: Graph, height: int) -> None:
    """Let a recogniser read lower lines, by pooling over the rows that such a line leaves."""
    rows, trained_rows = -(-height // ROW_STRIDE), TRAINED_HEIGHT // ROW_STRIDE
    if rows == trained_rows:
        return
    windows = [
        window
        for node in graph.nodes
        if node.op_type == "AveragePool"
        for name in ("kernel_shape", "strides")
        if (window := attribute(node, name)) and window.ints[0] == trained_rows
    ]
    if len(windows) != 2:
        raise ModelError(f"it cannot be changed to read lines {height} pixels high. Remove tuning.line_height.")
    for window in windows:
        window.ints[0] = rows


def _logits_in_groups(graph: Graph) -> tuple[str, int]:
    """Match the head, Softmax(MatMul + bias), and widen it to whole groups."""
    softmax = graph.producer(graph.outputs[0])
    add = graph.producer(softmax.input[0]) if softmax and softmax.op_type == "Softmax" else None
    if add and add.op_type == "Add":
        product_name, bias_name = sorted(add.input, key=lambda name: name in graph.constants)
        product, bias = graph.producer(product_name), graph.constants.get(bias_name)
        if product and product.op_type == "MatMul" and product.input[1] in graph.constants and bias is not None:
            weights = graph.constants[product.input[1]]
            missing = -bias.size % GROUP
            wide = graph.add("MatMul", product.input[0], graph.constant(np.pad(weights, [(0, 0), (0, missing)])))
            wide_bias = graph.constant(np.pad(bias.ravel(), (0, missing), constant_values=NEVER))
            return graph.add("Add", wide, wide_bias), bias.size
    raise ModelError("it is not a recogniser: it does not end in a linear layer and a softmax. Give the rec model.")


def _with_axes(graph: Graph, operator: str, tensor: str, axis: int, input_from_opset: int, **attributes: int) -> str:
    if graph.opset >= input_from_opset:
        return graph.add(operator, tensor, graph.constant([axis], np.int64), **attributes)
    return graph.add(operator, tensor, axes=[axis], **attributes)
