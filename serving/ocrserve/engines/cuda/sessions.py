"""An InferenceSession for one fixed shape, and the one thread that opens, runs and closes it.

A convolution keeps cuDNN's plan for its last shape only, so a session that changes shapes plans again at every call.
In onnxruntime 1.26, each thread that calls a session gets its own activations on the card.
"""

import atexit
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from ocrserve.engines.cuda.driver import Link
from ocrserve.engines.reference import FATAL_ONLY
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.recognise.buckets import PADDING_GREY

DIMENSIONS = ("batch", "height", "width")
NO_GRAPH = "-1"
# onnxruntime's messages hold the path and the whole C++ signature of each function on the way.
SOURCE_PLACE = re.compile(r"/\S+\.(?:cc|cu|h):\d+ .*?\)(?: const)?(?: \[with .*?\])? ")

Outputs = list[NDArray[Any]]


class Gate:
    """While one thread captures a CUDA graph, another that allocates, frees or waits would spoil it."""

    def __init__(self) -> None:
        self._changed, self._entry, self._inside = threading.Condition(), threading.Lock(), 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._entry, self._changed:
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._entry:
            with self._changed:
                self._changed.wait_for(lambda: not self._inside)
            yield


# CUDA's rule holds for the whole process.
GATE = Gate()


@dataclass(frozen=True)
class Provider:
    """All that differs between a card and the CPU, on which most tests run this code."""

    name: str
    options: Mapping[str, str]
    memory_kind: str
    ordinal: int
    used_bytes: Callable[[], int]
    budget: int
    """Bytes for all sessions together."""
    link: Callable[[], Link] = field(repr=False)

    @property
    def captures(self) -> bool:
        """Whether a session's kernels are recorded once, and then launched in one call."""
        return self.options.get("enable_cuda_graph") == "1"


class BoundSession:
    """Its input and outputs stay at the same place in the device's memory."""

    def __init__(self, provider: Provider, link: Link, model: bytes, size: Sequence[int]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, FATAL_ONLY
        # With every size known, the recogniser's shape arithmetic folds away and needs no CPU.
        for name, length in zip(DIMENSIONS, size, strict=True):
            options.add_free_dimension_override_by_name(name, length)
        if provider.name != "CPUExecutionProvider":
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        providers, place = [(provider.name, dict(provider.options))], (provider.memory_kind, provider.ordinal)
        self._link, self._session = link, onnxruntime.InferenceSession(model, options, providers, enable_fallback=0)
        if self._session.get_providers()[0] != provider.name:
            raise RuntimeError(f"{provider.name} did not load")
        self._binding = self._session.io_binding()
        self._input = onnxruntime.OrtValue.ortvalue_from_shape_and_type([*size, 3], np.uint8, *place)
        self._binding.bind_ortvalue_input(self._session.get_inputs()[0].name, self._input)
        self._pixels = link.array((*size, 3), np.uint8)
        self._pixels[:] = PADDING_GREY
        link.upload(self._pixels, self._input.data_ptr())
        # This run makes cuDNN's plans, and shows the outputs' shapes.
        names, plainly = [output.name for output in self._session.get_outputs()], onnxruntime.RunOptions()
        plainly.add_run_config_entry("gpu_graph_id", NO_GRAPH)
        for name in names:
            self._binding.bind_output(name, *place)
        self._session.run_with_iobinding(self._binding, plainly)
        kinds = [(list(output.shape), output.dtype.type) for output in self._binding.copy_outputs_to_cpu()]
        self._results = [link.array(*kind) for kind in kinds]
        self._outputs = [onnxruntime.OrtValue.ortvalue_from_shape_and_type(*kind, *place) for kind in kinds]
        for name, output in zip(names, self._outputs, strict=True):
            self._binding.bind_ortvalue_output(name, output)

    def compute(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def run(self, batch: Pixels) -> Outputs:
        # The rows that a partial batch leaves keep earlier lines, which touch no other row.
        pixels, *results = (array[: len(batch)] for array in (self._pixels, *self._results))
        pixels[:] = batch
        self._link.upload(pixels, self._input.data_ptr())
        self.compute()
        self._link.download(results, [output.data_ptr() for output in self._outputs])
        return [result.copy() for result in results]


class SessionError(Exception):
    """It has no traceback, which would keep the session alive in another thread."""

    @property
    def lacks_memory(self) -> bool:
        return bool(re.search("out of memory|Failed to allocate|Available memory of|ALLOC(ATION)?_FAILED", str(self)))


def cause_of(error: Exception) -> str:
    return f"{SOURCE_PLACE.sub('', ' '.join(str(error).split())):.500}"


class Runner(threading.Thread):
    """It has opened its session when it has been made. It ends at the first failure, or when it is told to."""

    def __init__(self, provider: Provider, model: bytes, size: Sequence[int]) -> None:
        super().__init__(name="cuda", daemon=True)
        self._provider, self._model, self._size = provider, model, size
        self._jobs: SimpleQueue[tuple[Pixels, Future[Outputs]] | None] = SimpleQueue()
        self._answer: Future[Outputs] = Future()
        self._session: BoundSession | None = None
        self._link: Link | None = None
        opened = self._answer
        self.start()
        opened.result()

    def infer(self, batch: Pixels) -> Outputs:
        self._jobs.put((batch, answer := Future[Outputs]()))
        return answer.result()

    def end(self) -> None:
        """It does not wait, and may be called from a finaliser."""
        self._jobs.put(None)

    def run(self) -> None:
        failure = None
        try:
            self._open()
            self._serve()
        except Exception as error:  # onnxruntime's errors share no narrower base class.
            failure = SessionError(cause_of(error))
            with GATE.shared():
                # Its frames hold the session.
                error.__traceback__ = None
        # After a fault of the card, CUDA refuses even this.
        with GATE.shared(), suppress(RuntimeError):
            self._session = None
            if self._link:
                self._link.close()
        if failure:
            self._answer.set_exception(failure)

    def _open(self) -> None:
        with GATE.shared():
            self._link = self._provider.link()
            self._session = BoundSession(self._provider, self._link, self._model, self._size)
        # The second run is the first with the memory planned, so the arena grows no more after it.
        with GATE.alone() if self._provider.captures else GATE.shared():
            self._session.compute()
        self._answer.set_result([])

    def _serve(self) -> None:
        assert self._session
        while job := self._jobs.get():
            batch, self._answer = job
            with GATE.shared():
                self._answer.set_result(self._session.run(batch))


@atexit.register
def _end_runners() -> None:
    """A thread that is inside onnxruntime when Python ends would abort the process."""
    for thread in threading.enumerate():
        if isinstance(thread, Runner):
            thread.end()
            thread.join()
