"""Measure what INT8 needs to know of a network, on generated text: python -m tools.calibrate det|rec FILE.onnx OUT.npz

Prints the weights' fingerprint, which their profile needs beside OUT. It needs the `reference` extra, and Debian's
fonts-liberation, fonts-wqy-zenhei and fonts-arphic-uming.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from ocrserve.engines.starting import start_engine
from ocrserve.graphs import edits, quick_gelu, recogniser_head
from ocrserve.graphs.graph import Graph, parse_graph
from ocrserve.graphs.int8 import Calibration
from ocrserve.networks import editing
from ocrserve.ocr.geometry import resize
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.recognise import buckets
from tools.synthetic import Scanner

FONTS = Path("/usr/share/fonts/truetype")
LINES, PAGES = 400, 160
HEIGHT = 32
PAGE_PART = (320, 480)
# Narrower layers gain no time.
MIN_CHANNELS = 8
# Of each picture's values in a channel, which are kept for the means and the fits.
SAMPLES = 256
# Holds a channel that hardly varies to the usual factor.
STIFFNESS, USUAL_FACTOR = 1e-4, 0.4


def dense_convolutions(graph: Graph) -> list[onnx.NodeProto]:
    """Return the heavy layers: not squeeze-excitation, which sees one pixel, and not a recogniser's neck."""
    pooled: set[str] = set()
    chosen = []
    for node in graph.needed_nodes():
        if node.op_type == "AveragePool":
            break
        varying = [name for name in node.input if name and name not in graph.constants]
        if node.op_type in ("GlobalAveragePool", "ReduceMean") or (varying and pooled.issuperset(varying)):
            pooled.update(node.output)
        elif node in graph.weighted("Conv") and min(graph.constants[node.input[1]].shape[:2]) >= MIN_CHANNELS:
            chosen.append(node)
    return chosen


def of_recogniser(graph: Graph, lines: Iterable[Pixels]) -> Calibration:
    """The lines have the graph's height."""
    layers = dense_convolutions(graph)
    recogniser_head.give_best_class(graph)
    # The head, as that edit has just widened it.
    layers.append(graph.weighted("MatMul")[-1])
    gelus = list(quick_gelu.gelus(graph))
    return measure(graph, layers, gelus, (buckets.batch([line], line.shape[1] // 32 * 32 + 32) for line in lines))


def of_detector(graph: Graph, scanner: Scanner) -> Calibration:
    editing.streamline_detector(graph)
    pages = (scanner.page()[None, : PAGE_PART[0], : PAGE_PART[1]] for _ in range(PAGES))
    # The last layer gives the map, which would show every step.
    return measure(graph, dense_convolutions(graph)[:-1], [], pages)


def measure(
    graph: Graph, layers: Sequence[onnx.NodeProto], gelus: Sequence[quick_gelu.Gelu], batches: Iterable[Pixels]
) -> Calibration:
    edits.take_pixels(graph, editing.HALVES, editing.HALVES)
    approximations = [quick_gelu.approximation(graph, gelu.input) for gelu in gelus]
    values = sample(graph, [*(layer.input[0] for layer in layers), *approximations], batches)
    calibration = {}
    for layer in layers:
        inputs = values[layer.input[0]]
        calibration[graph.key_of(layer)] = [inputs.min(1), inputs.max(1), inputs.mean(1)]
    for gelu, name in zip(gelus, approximations, strict=True):
        rough, exact = values[name], values[gelu.layer.input[0]]
        covariance = (rough * exact).mean(1) - rough.mean(1) * exact.mean(1)
        factors = (covariance + STIFFNESS * USUAL_FACTOR) / (rough.var(1) + STIFFNESS)
        calibration[gelu.key] = [factors, exact.mean(1) - factors * rough.mean(1)]
    return {key: np.array(rows, np.float16) for key, rows in calibration.items()}


def sample(graph: Graph, tensors: Sequence[str], batches: Iterable[Pixels]) -> dict[str, NDArray[Any]]:
    """Return [channels, samples] of each tensor. Those of one size are taken at the same places."""
    graph.outputs = [graph.add("Identity", tensor) for tensor in tensors]
    network = start_engine("reference").load(graph.serialise(), [])
    pictures = []
    for seed, batch in enumerate(batches):
        planes = [output[0].T if output.ndim == 3 else output[0] for output in network.run(batch)]
        rows = [values.reshape(len(values), -1) for values in planes]
        pictures.append([row[:, np.random.default_rng(seed).integers(row.shape[1], size=SAMPLES)] for row in rows])
    return dict(zip(tensors, map(np.hstack, zip(*pictures, strict=True)), strict=True))


def main(task: str, weights: str, out: str) -> None:
    graph = parse_graph(Path(weights).read_bytes())
    scanner = Scanner(
        sorted(FONTS.glob("liberation/*.ttf")), [FONTS / "wqy/wqy-zenhei.ttc", FONTS / "arphic/uming.ttc"]
    )
    print(f"fingerprint: {graph.fingerprint()}")
    if task == "det":
        save(out, of_detector(graph, scanner))
    else:
        edits.take_height(graph, HEIGHT)
        lines = (scanner.line() for _ in range(LINES))
        scaled = (resize(line, max(8, HEIGHT * line.shape[1] // line.shape[0]), HEIGHT) for line in lines)
        save(out, of_recogniser(graph, scaled))


def save(path: str, arrays: Mapping[str, Any]) -> None:
    np.savez_compressed(path, **arrays)


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("det", "rec"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
