"""A PP-OCR graph, edited for the pipeline, loaded on an engine and tried once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ocrserve.backends import detector_head, edits, int8
from ocrserve.backends.engine import Engine, LoadedNetwork
from ocrserve.backends.graph import Graph
from ocrserve.backends.tuning import Tuning
from ocrserve.errors import ModelError
from ocrserve.ocr.ctc import STEP_WIDTH
from ocrserve.ocr.network import Shape

DETECTOR_TRIAL = (64, 96)
# Maps a line's bytes to -1..1.
HALVES = (0.5, 0.5, 0.5)


def load_detector(
    engine: Engine, graph: Graph, mean: Sequence[float], std: Sequence[float], home: Path | None = None
) -> LoadedNetwork:
    if engine.tuned:
        detector_head.enlarge_last(graph)
    network = engine.load(edited_detector(graph, mean, std), [], home)
    _try(network, DETECTOR_TRIAL, (1, *DETECTOR_TRIAL), "detector")
    return network


def load_recogniser(
    engine: Engine, graph: Graph, tuning: Tuning, widths: Sequence[int], home: Path | None = None
) -> tuple[LoadedNetwork, int]:
    """Return the network and its class count. `widths` are those of lines at the trained height."""
    model, classes = edited_recogniser(graph, tuning)
    network = engine.load(model, sorted({line_shape(tuning.line_height, width) for width in widths}), home)
    _try(network, network.shapes[0], (1, network.shapes[0][1] // STEP_WIDTH), "recogniser")
    return network, classes


def edited_detector(graph: Graph, mean: Sequence[float], std: Sequence[float]) -> bytes:
    edits.give_map(graph)
    edits.take_pixels(graph, mean, std)
    return graph.serialise()


def edited_recogniser(graph: Graph, tuning: Tuning) -> tuple[bytes, int]:
    classes = edits.give_best_class(graph)
    int8.quantise(graph, tuning.int8_ranges)
    edits.take_height(graph, tuning.line_height)
    edits.take_pixels(graph, HALVES, HALVES)
    return graph.serialise(), classes


def line_shape(height: int, bucket_width: int) -> Shape:
    return height, round(bucket_width * height / edits.TRAINED_HEIGHT / STEP_WIDTH) * STEP_WIDTH


def _try(network: LoadedNetwork, shape: Shape, expected: tuple[int, ...], kind: str) -> None:
    for output in network.run(np.full((1, *shape, 3), 255, np.uint8)):
        if output.shape != expected:
            raise ModelError(
                f"it is not a PP-OCR {kind}: for {shape[0]} x {shape[1]} pixels it gives the shape {output.shape}, "
                f"not {expected}. Check that it is the right file."
            )
        if not np.isfinite(output).all():
            raise ModelError("its output is not a number, so its weights are damaged. Copy or export it again.")
