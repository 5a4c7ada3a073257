"""Measure the input ranges that INT8 needs, on generated lines: python -m tools.calibrate REC.onnx

Prints the profile's `int8_ranges` and the weights' fingerprint. It needs the `reference` extra, and Debian's
fonts-liberation, fonts-wqy-zenhei and fonts-arphic-uming.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import yaml

from ocrserve.backends import edits
from ocrserve.backends.devices import start_engine
from ocrserve.backends.graph import Graph, parse_graph, tensor_hash
from ocrserve.ocr import buckets
from ocrserve.ocr.geometry import resize
from tools.synthetic import Scanner

FONTS = Path("/usr/share/fonts/truetype")
LINES = 300
HEIGHT = 32
# Narrower layers gain no time, and lose accuracy.
MIN_CHANNELS = 96
# Of each line's values. Clipping the rarest leaves finer steps for the rest.
PERCENTILE = 99.99


def large_pointwise_convolutions(graph: Graph) -> list[onnx.NodeProto]:
    """Return the backbone's heavy layers: not squeeze-excitation, which sees one pixel, and not the neck."""
    pooled: set[str] = set()
    chosen = []
    for node in graph.nodes:
        if node.op_type == "AveragePool":
            break
        varying = [name for name in node.input if name and name not in graph.constants]
        if node.op_type in ("GlobalAveragePool", "ReduceMean") or (varying and pooled.issuperset(varying)):
            pooled.update(node.output)
        elif node in graph.weighted("Conv"):
            outputs, inputs, *kernel = graph.constants[node.input[1]].shape
            if kernel == [1, 1] and min(outputs, inputs) >= MIN_CHANNELS:
                chosen.append(node)
    return chosen


def input_ranges(graph: Graph, scanner: Scanner) -> dict[str, list[float]]:
    layers = large_pointwise_convolutions(graph)
    edits.give_best_class(graph)
    # The head, as that edit has just widened it.
    layers.append(graph.weighted("MatMul")[-1])
    edits.take_height(graph, HEIGHT)
    edits.take_pixels(graph, [0.5] * 3, [0.5] * 3)
    graph.outputs = [graph.add("Identity", layer.input[0]) for layer in layers]
    network = start_engine("reference").load(graph.serialise(), [])
    extremes = []
    for _ in range(LINES):
        line = scanner.line()
        line = resize(line, max(8, HEIGHT * line.shape[1] // line.shape[0]), HEIGHT)
        inputs = network.run(buckets.batch([line], line.shape[1] // 32 * 32 + 32))
        extremes.append([np.percentile(values, [100 - PERCENTILE, PERCENTILE]) for values in inputs])
    lows, highs = np.min(extremes, axis=0)[:, 0], np.max(extremes, axis=0)[:, 1]
    return {
        tensor_hash(graph.constants[layer.input[1]]): [round(float(low), 3), round(float(high), 3)]
        for layer, low, high in zip(layers, lows, highs, strict=True)
    }


def main(weights: str) -> None:
    graph = parse_graph(Path(weights).read_bytes())
    scanner = Scanner(
        sorted(FONTS.glob("liberation/*.ttf")), [FONTS / "wqy/wqy-zenhei.ttc", FONTS / "arphic/uming.ttc"]
    )
    profile = {"fingerprint": graph.fingerprint(), "int8_ranges": input_ranges(graph, scanner)}
    print(yaml.safe_dump(profile, default_flow_style=None, sort_keys=False), end="")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
