"""Graph edits of a recogniser's last layer, so that only what CTC decoding needs comes out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from ocrserve.errors import ModelError
from ocrserve.graphs.graph import Graph

# Classes in each group of the arg-max: near the square root of a dictionary's size, and whole vector registers.
GROUP = 128
# The logit of the classes that fill up the last group; within FP16's range.
NEVER = -1e4
SHORTLIST = 256


class Head(NamedTuple):
    features: str
    weights: NDArray[Any]
    bias: NDArray[Any]


def find_head(graph: Graph) -> Head:
    """Match Softmax(MatMul + bias)."""
    softmax = graph.producer(graph.outputs[0])
    add = graph.producer(softmax.input[0]) if softmax and softmax.op_type == "Softmax" else None
    if add and add.op_type == "Add":
        product_name, bias_name = sorted(add.input, key=lambda name: name in graph.constants)
        product, bias = graph.producer(product_name), graph.constants.get(bias_name)
        if product and product.op_type == "MatMul" and product.input[1] in graph.constants and bias is not None:
            return Head(product.input[0], graph.constants[product.input[1]], bias.ravel())
    raise ModelError("it is not a recogniser: it does not end in a linear layer and a softmax. Give the rec model.")


def give_best_class(graph: Graph) -> None:
    """Give each step's best class, its probability, and that of the last class, the space."""
    graph.outputs = _best_class(graph, find_head(graph))


def give_best_class_by_shortlist(graph: Graph, alphabet: Sequence[str], sure: float) -> None:
    """Like `give_best_class` for a batch of one, but most steps are settled among a few hundred classes.

    Those are the blank, ASCII, and the classes that look most like them. A step gets the whole dictionary if a
    look-alike wins, or if the winner's logit is less than `sure` times the length of the step's features. The logit
    alone would not do: on a Chinese sign the features are long, and the blank's logit is high too.
    """
    head = find_head(graph)
    plain = [index for index, text in enumerate(alphabet) if text.isascii()]
    weights, bias = head.weights - head.weights.mean(axis=1, keepdims=True), head.bias - head.bias.mean()
    listed = _with_look_alikes(plain, weights)
    product = graph.add("MatMul", head.features, graph.constant(weights[:, listed]))
    logits = graph.add("Add", product, graph.constant(bias[listed]))
    probabilities, place = graph.add("Softmax", logits, axis=2), graph.add("ArgMax", logits, axis=2, keepdims=0)
    quick = [
        graph.add("Gather", graph.constant(listed, np.int32), place),
        graph.reduce("ReduceMax", probabilities, 2, keepdims=0),
        graph.add("Gather", probabilities, graph.constant(len(plain) - 1, np.int64), axis=2),
    ]
    needed = graph.add("Mul", graph.reduce("ReduceL2", head.features, 2, keepdims=0), graph.constant(sure))
    weak = graph.add("Less", graph.reduce("ReduceMax", logits, 2, keepdims=0), needed)
    foreign = graph.add("Greater", place, graph.constant(len(plain) - 1, np.int64))
    steps = _marked_steps(graph, graph.add("Or", weak, foreign))
    features = graph.add("Gather", head.features, graph.reduce("Squeeze", steps, 0), axis=1)
    thorough = _best_class(graph, head._replace(features=features))
    graph.outputs = [graph.add("ScatterElements", a, steps, b, axis=1) for a, b in zip(quick, thorough, strict=True)]


def _with_look_alikes(plain: Sequence[int], weights: NDArray[Any]) -> list[int]:
    directions = weights / np.linalg.norm(weights, axis=0)
    likeness = (directions[:, plain].T @ directions).max(axis=0)
    likeness[plain] = -1
    return [
        *plain,
        *sorted(np.argsort(-likeness, kind="stable")[: max(0, min(SHORTLIST, len(likeness)) - len(plain))].tolist()),
    ]


def _marked_steps(graph: Graph, marked: str) -> str:
    """[1, count]. The first step is always among them, as an empty tensor cannot be reshaped."""
    marks = graph.add("Cast", graph.reduce("Squeeze", marked, 0), to=TensorProto.INT32)
    with_first = graph.add("ScatterElements", marks, graph.constant([0], np.int64), graph.constant([1], np.int32))
    return graph.add("NonZero", with_first)


def _best_class(graph: Graph, head: Head) -> list[str]:
    missing = -head.bias.size % GROUP
    product = graph.add("MatMul", head.features, graph.constant(np.pad(head.weights, [(0, 0), (0, missing)])))
    logits = graph.add("Add", product, graph.constant(np.pad(head.bias, (0, missing), constant_values=NEVER)))
    probabilities = graph.add("Softmax", logits, axis=2)
    grouped = graph.add("Reshape", probabilities, graph.constant([0, 0, -1, GROUP], np.int64))
    # A plain ArgMax over thousands of classes is a scalar loop, and a tenth of the whole network's time. The
    # maximum of each group is vectorised, and leaves two short searches.
    peaks = graph.reduce("ReduceMax", grouped, 3, keepdims=0)
    group = graph.add("ArgMax", peaks, axis=2, keepdims=1)
    whole_group = graph.add("Expand", graph.reduce("Unsqueeze", group, 3), graph.constant([1, 1, 1, GROUP], np.int64))
    member = graph.add("ArgMax", graph.add("GatherElements", grouped, whole_group, axis=2), axis=3, keepdims=0)
    best = graph.add("Add", graph.add("Mul", group, graph.constant(GROUP, np.int64)), member)
    return [
        graph.add("Cast", graph.reduce("Squeeze", best, 2), to=TensorProto.INT32),
        graph.reduce("ReduceMax", peaks, 2, keepdims=0),
        graph.add("Gather", probabilities, graph.constant(head.bias.size - 1, np.int64), axis=2),
    ]
