"""The lowered recogniser in PyTorch, with its correction as the only parameters."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ocrserve.graphs import distilled, quick_gelu
from ocrserve.graphs.graph import Graph, attributes
from ocrserve.graphs.recogniser_head import find_head
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.recognise.strips import GAP

RANK, LARGE_RANK, LARGE = 16, 32, 100_000
# A kernel with at most so many weights for each channel is corrected in full.
SMALL_KERNEL = 63
BIAS_SCALE = 0.3

Tensor = Any


def _padded(settings: dict[str, Any], x: Tensor) -> Tensor:
    return functional.pad(x, (0, 1, 0, 1)) if "auto_pad" in settings else x


# Only as far as the official exports use them.
OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda _, x, y: x + y,
    "AveragePool": lambda _, x: functional.avg_pool2d(x, (1, 2), ceil_mode=True),
    "BatchNormalization": lambda _, x, scale, bias, mean, var: functional.batch_norm(x, mean, var, scale, bias),
    "Concat": lambda a, *parts: torch.cat(parts, a["axis"]),
    "Conv": lambda a, x, weights, bias=None: functional.conv2d(
        _padded(a, x), weights, bias, a["strides"], a.get("pads", [0, 0])[:2], 1, a["group"]
    ),
    "Div": lambda _, x, y: x / y,
    "Gelu": lambda _, x: functional.gelu(x),
    "HardSigmoid": lambda _, x: functional.hardsigmoid(x),
    "MatMul": lambda _, x, y: x @ y,
    "MaxPool": lambda a, x: functional.max_pool2d(_padded(a, x), 2, 1),
    "Mul": lambda _, x, y: x * y,
    "Pow": lambda _, x, y: x**y,
    "ReduceMean": lambda a, x: x.mean(a["axes"], keepdim=True),
    "Relu": lambda _, x: x.relu(),
    "Reshape": lambda _, x, shape: x.reshape([size or x.shape[axis] for axis, size in enumerate(shape.tolist())]),
    "Shape": lambda _, x: torch.tensor(x.shape),
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Slice": lambda _, x, start, end, axis=0, *__: x[(*int(axis) * [slice(None)], slice(int(start), int(end)))],
    "Softmax": lambda _, x: x.softmax(-1),
    "Sqrt": lambda _, x: x.sqrt(),
    "Squeeze": lambda a, x: x.squeeze(a["axes"]),
    "Sub": lambda _, x, y: x - y,
    "Transpose": lambda a, x: x.permute(a["perm"]),
    "Unsqueeze": lambda a, x: x.unsqueeze(*a["axes"]),
}


class Pupil:
    def __init__(self, graph: Graph) -> None:
        graph.outputs = [find_head(graph).features]
        distilled.lower(graph)
        for gelu in list(quick_gelu.gelus(graph)):
            gelu.layer.input[0] = graph.add("Gelu", gelu.input)
        graph.nodes = graph.needed_nodes()
        self._graph, self._settings = graph, [attributes(node) for node in graph.nodes]
        self._stock = {name: torch.tensor(value) for name, value in graph.constants.items()}
        self._stem = next(node.input[0] for node in graph.weighted("Conv") if attributes(node)["group"] > 1)
        self._parts: dict[str, tuple[str, Tensor, list[Tensor]]] = {}
        for node in graph.weighted("Conv", "MatMul"):
            weights, key = self._stock[node.input[1]].flatten(1), graph.key_of(node)
            rows, columns = weights.shape
            # Squeeze-excitation is left alone.
            if self._stock[node.input[1]].shape[2:] != (1, 1) or max(rows, columns) != 4 * min(rows, columns):
                rank = LARGE_RANK if rows * columns > LARGE else RANK
                right = torch.eye(columns) if columns <= SMALL_KERNEL else torch.randn(rank, columns) / rank**0.5
                factors = [
                    torch.zeros(rows, len(right), requires_grad=True),
                    right.requires_grad_(columns > SMALL_KERNEL),
                ]
                # One rate of learning suits all layers if each moves in units of its own weights.
                self._parts[node.input[1]] = key, weights.square().mean(1, keepdim=True).sqrt(), factors
            if len(node.input) > 2:
                self._parts[node.input[2]] = key, BIAS_SCALE, [torch.zeros(rows, requires_grad=True)]
        self.parameters = [part for *_, parts in self._parts.values() for part in parts if part.requires_grad]

    def features(self, lines: Sequence[Pixels]) -> Tensor:
        """Return [steps, features] for lines of one length, each as it lies in a strip."""
        bgr = torch.from_numpy(np.stack(lines)[..., ::-1].copy()) / 127.5 - 1
        values = {**self._stock, self._graph.input.name: functional.pad(bgr, (0, 0, 0, GAP)).permute(0, 3, 1, 2)}
        for name, (_, scale, parts) in self._parts.items():
            change = scale * (parts[0] @ parts[1] if len(parts) > 1 else parts[0])
            values[name] = values[name] + change.reshape(values[name].shape)
        for node, settings in zip(self._graph.nodes, self._settings, strict=True):
            output = OPERATORS[node.op_type](settings, *(values[name] for name in node.input))
            if node.output[0] == self._stem:
                # The last column parts it from the next line.
                output = output[..., :-1].contiguous(memory_format=torch.channels_last)
            values[node.output[0]] = output
        return values[self._graph.outputs[0]].flatten(0, 1)

    def correction(self) -> distilled.Correction:
        tensors: dict[str, Tensor] = {}
        for key, scale, (first, *rest) in self._parts.values():
            tensors |= (
                {f"{key}.left": scale * first, f"{key}.right": rest[0]} if rest else {f"{key}.bias": scale * first}
            )
        return {name: tensor.detach().numpy().astype(np.float16) for name, tensor in tensors.items()}
