"""Graph edits for every engine: pixels go in, and only what the pipeline needs comes out."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, helper

from ocrserve.errors import ModelError
from ocrserve.graphs.graph import Graph, attribute

TRAINED_HEIGHT = 48
# Rows of a line for each row of the recogniser's last feature map.
ROW_STRIDE = 16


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
    graph.outputs = [graph.reduce("Squeeze", graph.outputs[0], 1)]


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
