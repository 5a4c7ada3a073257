"""What the host spends on a page when the networks cost nothing, which bounds the pages that it can feed a GPU."""

import argparse
import os
import statistics
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from benchmarks.contenders import images_in
from ocrserve.batch.jobs import Job
from ocrserve.batch.runners.side_by_side import read_files
from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.document.options import ReadOptions
from ocrserve.engines.base import Engine, Facts, LoadedNetwork
from ocrserve.engines.cores import usable_cores
from ocrserve.engines.cuda.engine import MAX_BATCH_COLUMNS
from ocrserve.engines.starting import start_engine
from ocrserve.errors import OcrServeError
from ocrserve.limits import Limits
from ocrserve.ocr.network import Pixels, Shape
from ocrserve.repository.loading.loader import Loader
from ocrserve.repository.loading.snapshot import Model
from tools.weights import repository

PASSES = 5


class ReplayedNetwork:
    """It runs the real network once for each input, and from then on gives the same answer."""

    def __init__(self, network: LoadedNetwork) -> None:
        self.shapes, self._network = network.shapes, network
        self._answers: dict[object, Sequence[NDArray[Any]]] = {}

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        # Joining copies them, as fetching them from a card does.
        return [np.concatenate(output) for output in zip(*map(self._answer, batch), strict=True)]

    def warm_ups(self) -> Sequence[Callable[[], object]]:
        return []

    def _answer(self, image: Pixels) -> Sequence[NDArray[Any]]:
        key = image.shape, zlib.crc32(image[len(image) // 24 :: len(image) // 12].copy().data)
        return self._answers.get(key) or self._answers.setdefault(key, self._computed(image))

    def _computed(self, image: Pixels) -> Sequence[NDArray[Any]]:
        outputs = self._network.run(image[None])
        # A card gives a detector's map in FP16.
        return outputs if self.shapes else [output.astype(np.float16) for output in outputs]


class Replay(Engine):
    """It has the buckets and the batches of a large card."""

    device = "cuda"
    takes_batches = outruns_threads = plans_each_shape = True

    def __init__(self) -> None:
        self._real = start_engine("reference")
        self.threads = self._real.threads

    @property
    def facts(self) -> Facts:
        return self._real.facts

    def batch_size(self, shape: Shape) -> int:
        return MAX_BATCH_COLUMNS // shape[1]

    def load(self, model: bytes, shapes: Sequence[Shape], home: Path | None = None) -> ReplayedNetwork:
        return ReplayedNetwork(self._real.load(model, shapes))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.host", description=__doc__)
    parser.add_argument("folder", type=Path, help="PNG or JPEG pages")
    parser.add_argument("--pages", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    jobs = [Job(path, path) for path in images_in(arguments.folder)[: arguments.pages]]
    engine, allowed = Replay(), sorted(os.sched_getaffinity(0))
    with repository() as root:
        model = Loader(root, engine, None).snapshot(["sys"]).model("sys")
    measure(engine, model, jobs, allowed)
    counts = sorted({min(2**power, usable_cores()) for power in range(8)})
    runs = defaultdict(list)
    for _ in range(arguments.rounds):
        for count in counts:
            runs[count].append(measure(engine, model, jobs * PASSES, allowed[:count]))
    for count, figures in runs.items():
        rate, milliseconds, in_parent = map(statistics.median, zip(*figures, strict=True))
        gain = statistics.median(run[0] / single[0] for run, single in zip(figures, runs[1], strict=True))
        spent = f"{milliseconds:5.1f} ms of CPU a page, {in_parent:4.1f} of them in the parent"
        print(f"{count:3} cores: {spent}, {rate:6.1f} pages/s, {gain:.2f} times one core")


def measure(engine: Replay, model: Model, jobs: Sequence[Job], cores: Sequence[int]) -> tuple[float, ...]:
    """Return pages/s and CPU milliseconds a page, with those of its processes and without. Linux only."""
    for process in _family():
        for thread in process.threads():
            os.sched_setaffinity(thread.id, cores)
    engine.threads = len(cores)
    with closing(Scheduler(engine, Limits())) as scheduler:
        # This starts its processes.
        _read(scheduler, model, jobs[: 3 * scheduler.open_pages])
        began, spent = time.perf_counter(), _cpu_seconds()
        _read(scheduler, model, jobs)
        figures = len(jobs) / (time.perf_counter() - began), *(1000 * (_cpu_seconds() - spent) / len(jobs))
    # The scheduler's threads end.
    time.sleep(0.2)
    return figures


def _read(scheduler: Scheduler, model: Model, jobs: Sequence[Job]) -> None:
    for _, outcome in read_files(scheduler, model, jobs, ReadOptions(), ordered=False):
        if isinstance(outcome, OcrServeError):
            raise outcome


def _family() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children()]


def _cpu_seconds() -> NDArray[np.float64]:
    return np.array([sum(sum(process.cpu_times()[:2]) for process in _family()), time.process_time()])


if __name__ == "__main__":
    main()
