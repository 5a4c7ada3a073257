"""Where one core's time goes on a page, and how near the networks come to the machine's matrix rate."""

import argparse
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper
from PIL import Image

from benchmarks.contenders import images_in
from ocrserve.engines.base import Engine, Facts, LoadedNetwork
from ocrserve.engines.openvino.core import shared_core
from ocrserve.engines.starting import start_engine
from ocrserve.graphs import int8
from ocrserve.graphs.graph import Graph, tensor_hash
from ocrserve.networks.editing import DRAFT_WIDTHS
from ocrserve.ocr.network import Pixels, Shape
from ocrserve.repository.loading.loader import Loader
from ocrserve.stages.base import Pipeline
from tools.weights import repository

PEAK_CHANNELS, PEAK_LAYERS, PEAK_SHAPE = 512, 8, (16, 64)
DETECTOR, DRAFT, FULL = "detector", "first reading", "full-size reading"


class Metered(Engine):
    """The CPU on one thread, with a record of every call of a network."""

    device, tuned = "cpu", True

    def __init__(self) -> None:
        self.real = start_engine("cpu", 1)
        self.threads, self.gains_from_int8 = 1, self.real.gains_from_int8
        self.calls: list[tuple[str, float, bytes, Shape]] = []

    @property
    def facts(self) -> Facts:
        return self.real.facts

    def load(self, model: bytes, shapes: Sequence[Shape], home: Path | None = None) -> "MeteredNetwork":
        return MeteredNetwork(self, model, self.real.load(model, shapes))


class MeteredNetwork:
    def __init__(self, engine: Metered, model: bytes, network: LoadedNetwork) -> None:
        self.shapes, self._engine, self._model, self._network = network.shapes, engine, model, network
        self._stage = DETECTOR if not self.shapes else DRAFT if self.shapes[0][1] in DRAFT_WIDTHS else FULL

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        began = time.perf_counter()
        outputs = self._network.run(batch)
        seconds, (_, height, width, _) = time.perf_counter() - began, batch.shape
        self._engine.calls.append((self._stage, seconds, self._model, (height, width)))
        return outputs

    def warm_ups(self) -> Sequence[Callable[[], object]]:
        return self._network.warm_ups()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.stages", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="PNG or JPEG pages")
    parser.add_argument("--pages", type=int, default=15)
    arguments = parser.parse_args()
    engine = Metered()
    with repository() as root:
        model = Loader(root, engine, None, warm=True).snapshot(["sys"]).model("sys")
    for folder in arguments.folders:
        pages = images_in(folder)[: arguments.pages]
        engine.calls.clear()
        seconds = _spent(engine, model.pipeline, pages)
        work: Counter[str] = Counter()
        for stage, _, graph, shape in engine.calls:
            work[stage] += operations(graph, shape)
        floating, integer = (matrix_rate(engine.real, in_int8=in_int8) for in_int8 in (False, True))
        print(f"\n{folder.name}: matrix rate {floating / 1e9:.0f} GFLOP/s, and {integer / 1e9:.0f} in INT8")
        for stage, spent in seconds.items():
            share = f"{work[stage] / len(pages) / 1e9:5.1f} GFLOP, {work[stage] / spent / integer:.0%} of the INT8 rate"
            print(f"  {stage:20}{1000 * spent / len(pages):6.0f} ms  {share if work[stage] else ''}")


def _spent(engine: Metered, pipeline: Pipeline, pages: Sequence[Path]) -> dict[str, float]:
    seconds = dict.fromkeys(("decoding", DETECTOR, "boxes", DRAFT, FULL, "crops, CTC, order"), 0.0)
    for page in pages:
        began = time.perf_counter()
        image = np.asarray(Image.open(page).convert("RGB"))
        seconds["decoding"] += time.perf_counter() - began
        for stage, spent in pipeline.work_on(image).seconds.items():
            seconds["boxes" if stage == "det" else "crops, CTC, order"] += spent
    for stage, spent, *_ in engine.calls:
        seconds[stage] += spent
        seconds["boxes" if stage == DETECTOR else "crops, CTC, order"] -= spent
    return seconds


@cache
def operations(model: bytes, shape: Shape) -> int:
    """Count two for each product in a convolution or matrix product, unless its size depends on the data."""
    graph = shared_core().read_model(model)
    graph.reshape([1, *shape, 3])
    products = 0
    for node in graph.get_ops():
        kind = node.get_type_name()
        if kind in ("Convolution", "GroupConvolution", "MatMul") and node.get_output_partial_shape(0).is_static:
            first, second = (list(node.get_input_shape(port)) for port in (0, 1))
            each = first[-1] if kind == "MatMul" else math.prod(second[-3:])
            products += math.prod(node.get_output_shape(0)) * each
    return 2 * products


def matrix_rate(engine: Engine, *, in_int8: bool) -> float:
    """Return the operations a second of wide 1 x 1 convolutions, whose data stays in the cache."""
    pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["batch", "height", "width", 3])
    graph, random = Graph([], {}, pixels, [], 13, {}), np.random.default_rng(0)
    tensor = graph.add("Transpose", graph.add("Cast", "pixels", to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
    for inputs in (3, *[PEAK_CHANNELS] * PEAK_LAYERS):
        weights = graph.constant(random.normal(0, inputs**-0.5, (PEAK_CHANNELS, inputs, 1, 1)))
        tensor = graph.add("Relu", graph.add("Conv", tensor, weights))
    graph.outputs = [graph.reduce("ReduceMax", tensor, 1)]
    wide = (weights for weights in graph.constants.values() if weights.shape[1] == PEAK_CHANNELS)
    measured = np.outer([0, 255, 128], np.ones(PEAK_CHANNELS))
    int8.quantise(graph, {tensor_hash(weights): measured for weights in wide if in_int8})
    network = engine.load(model := graph.serialise(), [PEAK_SHAPE])
    batch, times = random.integers(0, 255, (1, *PEAK_SHAPE, 3), np.uint8), []
    for _ in range(30):
        began = time.perf_counter()
        network.run(batch)
        times.append(time.perf_counter() - began)
    return operations(model, PEAK_SHAPE) / float(np.median(times))


if __name__ == "__main__":
    main()
