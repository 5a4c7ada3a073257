"""A graph in FP16, with its fragile nodes in FP32."""

from functools import cache

import numpy as np
import onnx
from onnx import TensorProto

from ocrserve.graphs.graph import Graph, attribute, reopen_graph
from ocrserve.graphs.layer_norms import layer_norms

FULL, HALF = TensorProto.FLOAT, TensorProto.FLOAT16
# Squares and variances leave FP16's range. The others make floats out of nothing.
FRAGILE = ("Pow", "Sqrt", "Exp", "BatchNormalization", "ConstantOfShape", "Range")
MAX_HALF = float(np.finfo(np.float16).max)


def in_half_precision(model: bytes, outputs: int = FULL) -> bytes:
    """onnxruntime's own converter goes back to FP16 between two FP32 nodes, where a square would still overflow."""
    graph = reopen_graph(model)
    typed = onnx.shape_inference.infer_shapes(model).graph
    floats = {value.name for value in (*typed.value_info, *typed.output) if value.type.tensor_type.elem_type == FULL}
    floats |= {name for name, constant in graph.constants.items() if constant.dtype == np.float32}
    in_norms = {node.output[0] for norm in layer_norms(graph) for node in norm.nodes}
    precisions: dict[str, int] = {}

    @cache
    def as_type(tensor: str, precision: int) -> str:
        if tensor not in floats or precisions.get(tensor, FULL) == precision:
            return tensor
        if tensor in graph.constants:
            return graph.constant(graph.constants[tensor], np.float16)
        return graph.add("Cast", tensor, to=precision)

    for node in graph.needed_nodes():
        precision = FULL if node.output[0] in in_norms or _is_fragile(graph, node) else HALF
        # A Resize takes its scales in FP32.
        for place in range(1 if node.op_type == "Resize" else len(node.input)):
            node.input[place] = as_type(node.input[place], precision)
        if node.op_type == "Cast" and (target := attribute(node, "to")) and target.i == FULL:
            target.i = precision
        precisions |= dict.fromkeys(node.output, precision)
    graph.outputs = [as_type(name, outputs) for name in graph.outputs]
    return graph.serialise()


def _is_fragile(graph: Graph, node: onnx.NodeProto) -> bool:
    constants = (graph.constants[name] for name in node.input if name in graph.constants)
    too_large = (c.dtype == np.float32 and np.abs(c).max(initial=0) > MAX_HALF for c in constants)
    return node.op_type in FRAGILE or any(too_large)
