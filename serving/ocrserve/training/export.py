"""The fitted heads as one ONNX file. Trees become table look-ups, since not every runtime has ONNX's tree operators."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from ocrserve.engines.openvino.heads import ROWS_SUFFIX
from ocrserve.ser.labelling import Schema
from ocrserve.ser.steps import FORMAT, Head
from ocrserve.ser.stored import FORMAT_KEY, SCHEMA, SCHEMA_KEY
from ocrserve.training.fitting import Fitted
from ocrserve.training.learners import MAX_DEPTH, Forest, Lexicon

OPSET, IR_VERSION = 17, 8
ACTIVATIONS = {"binary": "Sigmoid", "multiclass": "Softmax", "regression_l1": "Identity"}


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: str | NDArray[Any], name: str = "", **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [name or f"n{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def _constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return str(self.constants[-1].name)


def to_onnx(heads: Mapping[Head, Fitted], schema: Schema) -> bytes:
    graph, inputs, outputs = _Graph(), [], []
    for name, (learner, columns) in heads.items():
        rows = name + ROWS_SUFFIX
        if isinstance(learner, Lexicon):
            kind, width, result = TensorProto.INT32, len(learner.bias), _lexicon(graph, rows, learner)
        else:
            kind, width, result = TensorProto.FLOAT, learner.outputs, _forest(graph, rows, learner)
        graph("Identity", result, name=name)
        inputs.append(helper.make_tensor_value_info(rows, kind, [rows, columns]))
        outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [rows, width]))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "ser", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    helper.set_model_props(model, {FORMAT_KEY: str(FORMAT), SCHEMA_KEY: SCHEMA.dump_json(schema).decode()})
    return bytes(model.SerializeToString())


def _lexicon(graph: _Graph, rows: str, lexicon: Lexicon) -> str:
    weights, along = graph("Cast", lexicon.weights, to=TensorProto.FLOAT), np.array([1])
    total = graph("ReduceSum", graph("Gather", weights, rows), along, keepdims=0)
    used = graph("Min", graph("Cast", rows, to=TensorProto.FLOAT), np.array(1, np.float32))
    return graph("Add", graph("Div", total, graph("Sqrt", graph("ReduceSum", used, along))), lexicon.bias)


def _forest(graph: _Graph, rows: str, forest: Forest) -> str:
    """Every row walks down all trees at once, a level a step. A leaf leads to itself."""
    nothing = graph("Mul", graph("Gather", rows, np.array([0]), axis=1), np.array(0, np.float32))
    if not forest.boosters:
        return graph("Add", nothing, np.zeros(forest.outputs, np.float32))
    trees, outputs = [], []
    for index, booster in enumerate(forest.boosters):
        dump = booster.dump_model()
        trees += [_nodes(tree["tree_structure"]) for tree in dump["tree_info"]]
        outputs += [index + tree["tree_index"] % dump["num_tree_per_iteration"] for tree in dump["tree_info"]]
    column, value, jump = np.concatenate(trees).T
    roots = np.cumsum([0, *map(len, trees[:-1])]).astype(np.int32)
    values = graph("Cast", value.astype(np.float16), to=TensorProto.FLOAT)
    columns = graph("Cast", column.astype(np.uint16), to=TensorProto.INT32)
    jumps = graph("Cast", jump.astype(np.uint8), to=TensorProto.INT32)
    thresholds = graph("Where", graph("Equal", jumps, np.array(0, np.int32)), np.array(1e9, np.float32), values)
    node = graph("Add", graph("Cast", nothing, to=TensorProto.INT32), roots)
    for _ in range(MAX_DEPTH):
        found = graph("GatherElements", rows, graph("Gather", columns, node), axis=1)
        right = graph("Cast", graph("Greater", found, graph("Gather", thresholds, node)), to=TensorProto.INT32)
        node = graph("Add", graph("Add", node, graph("Gather", jumps, node)), right)
    belongs = graph("Cast", np.eye(forest.outputs, dtype=np.uint8)[outputs], to=TensorProto.FLOAT)
    return graph(ACTIVATIONS[forest.objective], graph("MatMul", graph("Gather", values, node), belongs))


def _nodes(root: dict[str, Any]) -> NDArray[np.float64]:
    """Return each node's column, its threshold or its value, and how far on its two children are."""
    queue, nodes = [root], []
    for index, node in enumerate(queue):
        if "leaf_value" in node:
            nodes.append((0, node["leaf_value"], 0))
        else:
            nodes.append((node["split_feature"], _half_below(node["threshold"]), len(queue) - index))
            queue += [node["left_child"], node["right_child"]]
    return np.array(nodes, np.float64)


def _half_below(threshold: float) -> float:
    """Features have half precision, so rounding down moves none to the other side."""
    half = np.float16(threshold)
    return float(half if float(half) <= threshold else np.nextafter(half, np.float16(-np.inf)))
