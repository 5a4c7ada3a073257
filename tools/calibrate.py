"""Measure the input ranges that INT8 needs, on generated text: python -m tools.calibrate det|rec FILE.onnx

Prints the profile's `int8_ranges` and the weights' fingerprint. It needs the `reference` extra, and Debian's
fonts-liberation, fonts-wqy-zenhei and fonts-arphic-uming.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import yaml

from ocrserve.engines.starting import start_engine
from ocrserve.graphs import edits, recogniser_head
from ocrserve.graphs.graph import Graph, parse_graph, tensor_hash
from ocrserve.networks import editing
from ocrserve.ocr.geometry import resize
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.recognise import buckets
from tools.synthetic import Scanner

FONTS = Path("/usr/share/fonts/truetype")
LINES, PAGES = 300, 24
HEIGHT = 32
PAGE_PART = (320, 480)
# Narrower layers gain no time, and lose accuracy.
MIN_REC_CHANNELS, MIN_DET_CHANNELS = 96, 24
# Of each picture's values. Clipping the rarest leaves finer steps for the rest.
PERCENTILE = 99.99

Ranges = dict[str, list[float]]


def dense_convolutions(graph: Graph, min_channels: int) -> list[onnx.NodeProto]:
    """Return the heavy layers: not squeeze-excitation, which sees one pixel, and not a recogniser's neck."""
    pooled: set[str] = set()
    chosen = []
    for node in graph.needed_nodes():
        if node.op_type == "AveragePool":
            break
        varying = [name for name in node.input if name and name not in graph.constants]
        if node.op_type in ("GlobalAveragePool", "ReduceMean") or (varying and pooled.issuperset(varying)):
            pooled.update(node.output)
        elif node in graph.weighted("Conv") and min(graph.constants[node.input[1]].shape[:2]) >= min_channels:
            chosen.append(node)
    return chosen


def recogniser_ranges(graph: Graph, scanner: Scanner) -> Ranges:
    layers = dense_convolutions(graph, MIN_REC_CHANNELS)
    recogniser_head.give_best_class(graph)
    # The head, as that edit has just widened it.
    layers.append(graph.weighted("MatMul")[-1])
    edits.take_height(graph, HEIGHT)
    lines = (scanner.line() for _ in range(LINES))
    scaled = (resize(line, max(8, HEIGHT * line.shape[1] // line.shape[0]), HEIGHT) for line in lines)
    return input_ranges(graph, layers, (buckets.batch([line], line.shape[1] // 32 * 32 + 32) for line in scaled))


def detector_ranges(graph: Graph, scanner: Scanner) -> Ranges:
    editing.streamline_detector(graph)
    pages = (scanner.page()[None, : PAGE_PART[0], : PAGE_PART[1]] for _ in range(PAGES))
    return input_ranges(graph, dense_convolutions(graph, MIN_DET_CHANNELS), pages)


def input_ranges(graph: Graph, layers: list[onnx.NodeProto], batches: Iterable[Pixels]) -> Ranges:
    edits.take_pixels(graph, editing.HALVES, editing.HALVES)
    graph.outputs = [graph.add("Identity", layer.input[0]) for layer in layers]
    network = start_engine("reference").load(graph.serialise(), [])
    bounds = [100 - PERCENTILE, PERCENTILE]
    extremes = [[np.percentile(values, bounds) for values in network.run(batch)] for batch in batches]
    lows, highs = np.min(extremes, axis=0)[:, 0], np.max(extremes, axis=0)[:, 1]
    return {
        tensor_hash(graph.constants[layer.input[1]]): [round(float(low), 3), round(float(high), 3)]
        for layer, low, high in zip(layers, lows, highs, strict=True)
    }


def main(task: str, weights: str) -> None:
    graph = parse_graph(Path(weights).read_bytes())
    scanner = Scanner(
        sorted(FONTS.glob("liberation/*.ttf")), [FONTS / "wqy/wqy-zenhei.ttc", FONTS / "arphic/uming.ttc"]
    )
    measure = detector_ranges if task == "det" else recogniser_ranges
    profile = {"fingerprint": graph.fingerprint(), "int8_ranges": measure(graph, scanner)}
    print(yaml.safe_dump(profile, default_flow_style=None, sort_keys=False), end="")


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("det", "rec"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
