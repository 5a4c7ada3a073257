"""Running compiled models, and bounding the memory that they work in."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from math import inf
from queue import LifoQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.engines.base import QUEUED_RUNS
from ocrserve.engines.memory import release_freed_memory
from ocrserve.engines.openvino.compiling import Compiled
from ocrserve.engines.openvino.core import cause_of
from ocrserve.errors import ModelError
from ocrserve.ocr.detect.tiles import MAX_TILE_PIXELS
from ocrserve.ocr.network import Pixels, Shape

# Large enough for every layer, for a model that takes any size.
WARM_UP_SHAPE = (64, 64)
# Letter paper at the default long side. Ordinary pages must not wait for room, as moving it costs half a run.
PAGE_PIXELS = 960 * 768


class Variant:
    """A model for one shape and one way of using the cores, compiled when it is first needed."""

    def __init__(self, compile_: Callable[..., Compiled], shape: Shape | None, streams: int, threads: int):
        self._compile = partial(compile_, shape, streams, threads)
        # A model for any size is lent to one caller at a time.
        self._shape, self._requests = shape, streams + QUEUED_RUNS if shape else 1
        self._lock = threading.Lock()
        self._idle: LifoQueue[Any] = LifoQueue()
        self._compiled: Any = None

    def run(self, image: Pixels) -> list[NDArray[Any]]:
        with _failure_reported():
            self._ensure_compiled()
            request = self._idle.get()
            try:
                # A synchronous call would run on the caller's thread, and share one stream with other callers.
                request.start_async([np.require(image[None], requirements=["C", "W"])], share_inputs=True)
                request.wait()
                return [tensor.data[0].copy() for tensor in request.output_tensors]
            finally:
                self._idle.put(request)

    def release_working_memory(self) -> None:
        """Not while it runs. Its next run takes about half as long again."""
        if self._compiled is not None:
            self._compiled.release_memory()
            # The peak is about to come, and the gaps in the heap grow with the length of a document.
            release_freed_memory()

    def warm_up(self) -> None:
        self.run(np.zeros((*(self._shape or WARM_UP_SHAPE), 3), np.uint8))

    def _ensure_compiled(self) -> None:
        with self._lock:
            if self._compiled is None:
                compiled, self._weights = self._compile()
                for _ in range(self._requests):
                    self._idle.put(compiled.create_infer_request())
                self._compiled = compiled
                # It holds the ONNX model, which goes with the last variant to be compiled.
                del self._compile
                release_freed_memory()


class OpenVinoNetwork(ABC):
    shapes: Sequence[Shape] = ()

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        return [np.stack(output) for output in zip(*(self._run(image, alone) for image in batch), strict=True)]

    @abstractmethod
    def warm_ups(self) -> Sequence[Callable[[], object]]: ...

    @abstractmethod
    def _run(self, image: Pixels, alone: bool) -> list[NDArray[Any]]: ...


class FixedNetwork(OpenVinoNetwork):
    def __init__(self, variants: Mapping[Shape, Variant]) -> None:
        self.shapes, self._variants = list(variants), variants

    def warm_ups(self) -> Sequence[Callable[[], object]]:
        return [variant.warm_up for variant in self._variants.values()]

    def _run(self, image: Pixels, alone: bool) -> list[NDArray[Any]]:
        return self._variants[image.shape[0], image.shape[1]].run(image)


class AnySizeNetwork(OpenVinoNetwork):
    """A variant keeps the working memory of the largest image that it has seen, about 200 bytes for each pixel.

    All share one budget. An image waits until it fits beside those that run, and takes the room of idle variants.
    """

    def __init__(self, on_one_core: Sequence[Variant], on_all_cores: Variant) -> None:
        self._on_one_core, self._on_all_cores = on_one_core, on_all_cores
        # On two cores, that is two ordinary pages. A larger image runs when nothing else does.
        self._budget = 2 * PAGE_PIXELS + max(len(on_one_core) - 2, 0) * MAX_TILE_PIXELS
        self._held = dict.fromkeys([*on_one_core, on_all_cores], 0)
        """The pixels that each has working memory for."""
        self._running: set[Variant] = set()
        self._changed = threading.Condition()
        # Held while waiting, so that small images cannot keep overtaking a large one.
        self._turn = threading.Lock()

    def warm_ups(self) -> Sequence[Callable[[], object]]:
        return [partial(self._warm_up, variant) for variant in self._held]

    def _warm_up(self, variant: Variant) -> None:
        with self._lend([variant], 0):
            variant.warm_up()

    def _run(self, image: Pixels, alone: bool) -> list[NDArray[Any]]:
        pixels = image.shape[0] * image.shape[1]
        # A core each is the most efficient, but would leave cores idle where no second image can run.
        choices = [self._on_all_cores] if alone or 2 * pixels > self._budget else self._on_one_core
        with self._lend(choices, pixels) as variant:
            return variant.run(image)

    @contextmanager
    def _lend(self, choices: Sequence[Variant], pixels: int) -> Iterator[Variant]:
        with self._turn, self._changed:
            while not (variant := self._fitting(choices, pixels)):
                self._changed.wait()
            self._held[variant] = max(self._held[variant], pixels)
            for idle in sorted(self._held.keys() - self._running - {variant}, key=self._held.__getitem__, reverse=True):
                if self._held[idle] and sum(self._held.values()) > self._budget:
                    idle.release_working_memory()
                    self._held[idle] = 0
            self._running.add(variant)
        try:
            yield variant
        finally:
            with self._changed:
                self._running.remove(variant)
                self._changed.notify()

    def _fitting(self, choices: Sequence[Variant], pixels: int) -> Variant | None:
        """Return the idle one that has to grow the least, if there is room for it."""
        room = self._budget - sum(self._held[variant] for variant in self._running) if self._running else inf
        idle = (one for one in choices if one not in self._running and max(self._held[one], pixels) <= room)
        return min(idle, key=lambda one: (max(pixels - self._held[one], 0), self._held[one]), default=None)


@contextmanager
def _failure_reported() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ModelError(f"OpenVINO cannot run it ({cause_of(error)})") from None
