"""From an edited ONNX graph to ML Program packages in FP16. It runs wherever coremltools does."""

import json
import tempfile
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import get_new_symbol, types
from onnx import helper

from ocrserve.engines.coreml import routes
from ocrserve.engines.coreml.operators import OPERATORS, Value, require
from ocrserve.engines.coreml.widths import fill_in
from ocrserve.graphs.graph import Graph, attributes, reopen_graph
from ocrserve.graphs.layer_norms import layer_norms

TARGET = ct.target.macOS15
# The few of the default pipeline's passes that change these graphs.
PASSES = [
    "common::fuse_gelu_exact",
    "common::fuse_conv_bias",
    "common::fuse_conv_batchnorm",
    "common::fuse_matmul_weight_bias",
    "common::noop_elimination",
    "common::dead_code_elimination",
    "common::add_fp16_cast",
    "common::const_elimination",
    "common::cast_optimization",
    "common::dead_code_elimination",
]


def convert_detector(model: bytes, folder: Path, advance: Callable[[float], None]) -> None:
    """Write one package for the listed page shapes and one for any size."""
    graph, usual = reopen_graph(model), (1, 3, routes.PAGE_SIDE, 736)
    listed = ct.EnumeratedShapes([(1, 3, *shape) for shape in routes.PAGE_SHAPES], default=usual)
    ranged = ct.Shape(
        (1, 3, *(ct.RangeDim(*routes.SIDE_RANGE, symbol=name) for name in ("rows", "columns"))), default=usual
    )
    for name, shapes in {routes.PAGES: listed, routes.ANY_SIZE: ranged}.items():
        _convert(graph, (get_new_symbol(), get_new_symbol()), shapes, routes.PAGE_OUTPUTS).save(str(folder / name))
        _finish(folder / name)
        advance(1 / 2)


def convert_recogniser(
    model: bytes, folder: Path, advance: Callable[[float], None], widths: Sequence[int] = routes.BUCKETS
) -> None:
    """Write one package with a function for each of three or more widths. They share their weights."""
    graph = reopen_graph(model)
    _fuse_layer_norms(graph)
    _stop_at_groups(graph)
    functions = ct.utils.MultiFunctionDescriptor()
    converted = widths[0], widths[len(widths) // 2], widths[-1]
    with tempfile.TemporaryDirectory(prefix="ocrserve-") as scratch:
        for width in converted:
            shape, single = (routes.LINE_HEIGHT, width), f"{scratch}/{width}.mlpackage"
            _convert(graph, shape, (1, 3, *shape), routes.LINE_OUTPUTS).save(single)
            functions.add_function(single, "main", routes.function_for(width))
            advance(1 / 6)
        functions.default_function_name = routes.function_for(widths[0])
        ct.utils.save_multifunction(functions, str(folder / routes.LINES))
    _finish(folder / routes.LINES, lambda specification: fill_in(specification, converted, widths))
    advance(1 / 2)


def _fuse_layer_norms(graph: Graph) -> None:
    for norm in list(layer_norms(graph)):
        graph.nodes.remove(norm.nodes[0])
        graph.nodes.append(helper.make_node("LayerNormalization", [norm.input], [norm.output], epsilon=norm.epsilon))


def _stop_at_groups(graph: Graph) -> None:
    """Give each group's best class, and leave the best group to the host: FP16 holds integers only up to 2048."""
    (choice,) = (node for node in graph.needed_nodes() if node.op_type == "GatherElements")
    grouped = choice.input[0]
    peaks = graph.add("ReduceMax", grouped, axes=[3], keepdims=0)
    graph.outputs = [peaks, graph.add("ArgMax", grouped, axis=3, keepdims=0), graph.outputs[2]]


def _convert(graph: Graph, size: Sequence[Any], shapes: Any, outputs: Sequence[str]) -> Any:
    def network(pixels: Value) -> tuple[Value, ...]:
        results = zip(outputs, _translate(graph, mb.cast(x=pixels, dtype="fp32")), strict=True)
        return tuple(
            mb.cast(x=value, dtype="fp16", name=name) if value.dtype == types.fp32 else _named(value, name)
            for name, value in results
        )

    program = mb.program([mb.TensorSpec((1, 3, *size), types.fp16)], opset_version=TARGET)(network)
    return ct.convert(
        program,
        inputs=[ct.TensorType(routes.INPUT, shapes, np.float16)],
        convert_to="mlprogram",
        minimum_deployment_target=TARGET,
        compute_precision=ct.precision.FLOAT16,
        pass_pipeline=ct.PassPipeline(list(PASSES), "ocrserve"),
        skip_model_load=True,
    )


def _named(value: Value, name: str) -> Value:
    value.set_name(name)
    return value


def _translate(graph: Graph, planes: Value) -> list[Value]:
    # The host hands over planes, as the Neural Engine would pad a last axis of three to 64 bytes.
    to_planes, *nodes = graph.needed_nodes()
    values: dict[str, Value] = {"": None, to_planes.output[0]: planes}
    # Some passes change a constant in place, which would spoil the next conversion.
    values |= {name: constant.copy() for name, constant in graph.constants.items()}
    for node in nodes:
        require(node.op_type in OPERATORS and len(node.output) == 1, f"the operator {node.op_type}")
        try:
            values[node.output[0]] = OPERATORS[node.op_type](*(values[name] for name in node.input), **attributes(node))
        except (TypeError, ValueError) as error:
            require(False, f"an unusual {node.op_type} ({error!s:.200})")
    return [values[name] for name in graph.outputs]


def _finish(package: Path, edit: Callable[[Any], None] = lambda _: None) -> None:
    """Take out the date and the random identifiers, so that equal weights give equal bytes."""
    specification = ct.proto.Model_pb2.Model.FromString((package / routes.SPECIFICATION).read_bytes())
    edit(specification)
    specification.description.metadata.userDefined.pop("com.github.apple.coremltools.conversion_date", None)
    (package / routes.SPECIFICATION).write_bytes(specification.SerializeToString(deterministic=True))
    index = json.loads((package / "Manifest.json").read_bytes())
    entries = index["itemInfoEntries"]
    fixed = {key: str(uuid.uuid5(uuid.NAMESPACE_URL, entry["path"])) for key, entry in entries.items()}
    index["itemInfoEntries"] = {fixed[key]: entry for key, entry in entries.items()}
    index["rootModelIdentifier"] = fixed[index["rootModelIdentifier"]]
    (package / "Manifest.json").write_text(json.dumps(index, indent=4, sort_keys=True), "utf-8")
