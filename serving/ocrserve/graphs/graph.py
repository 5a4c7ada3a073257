"""An ONNX model in a form that is easy to match and edit, whichever exporter wrote it."""

import copy
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import helper, numpy_helper

from ocrserve.errors import ModelError

# The edits use operators as they are from this version on.
MIN_OPSET = 11
# Exporters differ in whether they keep weights this close to zero, and denormal numbers slow a CPU down.
NEGLIGIBLE = 1e-30
# Smaller constants are shapes, scales and epsilons, which exporters spell differently.
MIN_WEIGHT_SIZE = 8


@dataclass
class Graph:
    """One input, one or more outputs, no Identity or Constant nodes."""

    nodes: list[onnx.NodeProto]
    constants: dict[str, NDArray[Any]]
    input: onnx.ValueInfoProto
    outputs: list[str]
    opset: int
    metadata: Mapping[str, str]
    _prefix: str = "ocrserve"
    _names_made: int = 0
    _stock_keys: dict[str, str] = field(default_factory=dict)

    @property
    def input_dims(self) -> list[int | None]:
        return [dim.dim_value if dim.dim_value > 0 else None for dim in self.input.type.tensor_type.shape.dim]

    def fingerprint(self) -> str:
        """Identify the trained weights, regardless of names, order and metadata."""
        weights = (c for c in self.constants.values() if c.dtype == np.float32 and c.size >= MIN_WEIGHT_SIZE)
        return hashlib.sha256("".join(sorted(set(map(tensor_hash, weights)))).encode()).hexdigest()

    def weighted(self, *operators: str) -> list[onnx.NodeProto]:
        """Return the nodes of those operators whose second input is a constant."""
        return [node for node in self.nodes if node.op_type in operators and node.input[1] in self.constants]

    def key_of(self, layer: onnx.NodeProto) -> str:
        """Name a layer by its stock weights. Those of `reweigh` may differ in the last bit between machines."""
        return self._stock_keys.get(layer.input[1]) or tensor_hash(self.constants[layer.input[1]])

    def reweigh(self, layer: onnx.NodeProto, weights: ArrayLike) -> None:
        key, layer.input[1] = self.key_of(layer), self.constant(weights)
        self._stock_keys[layer.input[1]] = key

    def copy(self) -> "Graph":
        nodes = [copy.deepcopy(node) for node in self.nodes]
        return replace(self, nodes=nodes, constants=dict(self.constants), _stock_keys=dict(self._stock_keys))

    def producer(self, tensor: str) -> onnx.NodeProto | None:
        return next((node for node in self.nodes if tensor in node.output), None)

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = self._new_name()
        self.constants[name] = np.asarray(value, dtype)
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Add a node anywhere in the graph, and return its output's name."""
        name = self._new_name()
        self.nodes.append(helper.make_node(operator, inputs, [name], name=name, **attributes))
        return name

    def reduce(self, operator: str, tensor: str, axis: int, **attributes: int) -> str:
        """Add a node whose axes are an attribute in old opsets and an input in new ones."""
        if self.opset >= (13 if operator in ("Squeeze", "Unsqueeze", "ReduceSum") else 18):
            return self.add(operator, tensor, self.constant([axis], np.int64), **attributes)
        return self.add(operator, tensor, axes=[axis], **attributes)

    def axes(self, node: onnx.NodeProto) -> list[int]:
        return list(self.constants[node.input[1]] if len(node.input) > 1 else attributes(node).get("axes", ()))

    def users(self, tensor: str) -> list[onnx.NodeProto]:
        return [node for node in self.nodes if tensor in node.input]

    def reroute(self, tensor: str, new: str, users: Sequence[onnx.NodeProto]) -> None:
        for node in users:
            node.input[:] = [new if name == tensor else name for name in node.input]

    def serialise(self) -> bytes:
        """Return an ONNX file of the nodes that the outputs need, each after its inputs."""
        nodes = self.needed_nodes()
        used = dict.fromkeys(name for node in nodes for name in node.input if name in self.constants)
        graph = helper.make_graph(
            nodes,
            "ocrserve",
            [self.input],
            [helper.make_empty_tensor_value_info(name) for name in self.outputs],
            [numpy_helper.from_array(self.constants[name], name) for name in used],
        )
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", self.opset)])
        model.ir_version = max(model.ir_version, 4)
        return bytes(model.SerializeToString(deterministic=True))

    def needed_nodes(self) -> list[onnx.NodeProto]:
        waiting = {name: node for node in self.nodes for name in node.output}
        ordered = []
        stack: list[str | onnx.NodeProto] = list(self.outputs)
        while stack:
            item = stack.pop()
            if not isinstance(item, str):
                ordered.append(item)
            elif node := waiting.get(item):
                for name in node.output:
                    waiting.pop(name, None)
                stack += [node, *reversed(node.input)]
        return ordered

    def _new_name(self) -> str:
        self._names_made += 1
        return f"{self._prefix}.{self._names_made}"


def tensor_hash(tensor: NDArray[Any]) -> str:
    return hashlib.sha256(np.ascontiguousarray(tensor).data).hexdigest()[:16]


def attribute(node: onnx.NodeProto, name: str) -> onnx.AttributeProto | None:
    return next((candidate for candidate in node.attribute if candidate.name == name), None)


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def parse_graph(content: bytes) -> Graph:
    try:
        model = onnx.load_model_from_string(content)
        nodes, constants, outputs = _flatten(model.graph)
        onnx.checker.check_model(content)
    except (DecodeError, ValueError, TypeError, onnx.checker.ValidationError) as error:
        cause = str(error).partition("\n")[0]
        raise ModelError(f"it is not a whole ONNX model ({cause}). Copy or export it again.") from None
    opset = max((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), default=0)
    if opset < MIN_OPSET:
        raise ModelError(f"it uses ONNX opset {opset}. Export it with opset {MIN_OPSET} or newer.")
    inputs = [value for value in model.graph.input if value.name not in constants]
    if len(inputs) != 1 or len(outputs) != 1:
        raise ModelError(
            f"it has {len(inputs)} inputs and {len(outputs)} outputs, but a PP-OCR detector or recogniser "
            "has one of each. Check that it is the right file."
        )
    return Graph(nodes, constants, inputs[0], outputs, opset, {p.key: p.value for p in model.metadata_props})


def reopen_graph(content: bytes) -> Graph:
    """Return what `serialise` wrote, for an engine's own edits."""
    model = onnx.load_model_from_string(content)
    nodes, constants, outputs = _flatten(model.graph)
    return Graph(nodes, constants, model.graph.input[0], outputs, model.opset_import[0].version, {}, "engine")


def _flatten(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], dict[str, NDArray[Any]], list[str]]:
    constants = {tensor.name: _array(tensor) for tensor in graph.initializer}
    aliases: dict[str, str] = {}
    nodes = []

    def resolved(names: Sequence[str]) -> list[str]:
        return [aliases.get(name, name) for name in names]

    for node in graph.node:
        node.input[:] = resolved(node.input)
        if node.op_type == "Identity":
            aliases[node.output[0]] = node.input[0]
        elif node.op_type == "Constant" and (value := attribute(node, "value")):
            constants[node.output[0]] = _array(value.t)
        else:
            nodes.append(node)
    return nodes, constants, resolved([output.name for output in graph.output])


def _array(tensor: onnx.TensorProto) -> NDArray[Any]:
    # External data would also let a model name other files on the host.
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        raise ModelError("it keeps its weights in another file. Export it as one file.")
    array = numpy_helper.to_array(tensor)
    return np.where(np.abs(array) < NEGLIGIBLE, np.float32(0), array) if array.dtype == np.float32 else array
