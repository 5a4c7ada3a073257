"""The `cpu` device: OpenVINO, with one compiled model for each fixed shape."""

import hashlib
import io
import logging
import platform
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from ocrserve.engines.base import Engine, Facts
from ocrserve.engines.compiled_cache import CompiledCache, page_out
from ocrserve.engines.memory import release_freed_memory
from ocrserve.engines.openvino.core import instruction_limits, shared_core
from ocrserve.errors import ModelError
from ocrserve.ocr.network import Pixels, Shape

logger = logging.getLogger(__name__)

# Every stream holds working memory, and lines spread over the widths, so one width seldom needs more.
MAX_STREAMS_PER_SHAPE = 16
# Large enough for every layer, for a model that takes any size.
WARM_UP_SHAPE = (64, 64)
# Such a model builds kernels for each size, in about 3 ms. OpenVINO's default keeps nearly a GiB of them.
KERNELS_KEPT = 100
# For a fixed shape they are those of the head, one set for each count of doubtful steps.
HEAD_KERNELS_KEPT = 32


class OpenVinoEngine(Engine):
    device = "cpu"
    tuned = True
    # Each compiled model has a fixed batch of one, which a core's cache suits.
    takes_batches = False
    cache: CompiledCache

    def __init__(self, threads: int, *, bf16: bool = True) -> None:
        """`bf16` allows it, where the processor has it."""
        self.threads = threads
        # On Arm, OpenVINO emulates INT8 in floating point.
        self.gains_from_int8 = is_x86 = platform.machine() == "x86_64"
        self._core = shared_core()
        self.cache = CompiledCache()
        capabilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self._precision = "bf16" if bf16 and "BF16" in capabilities else "f32"
        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self._facts = Facts(f"OpenVINO {ov.__version__.partition('-')[0]}", self._precision, processor, is_x86)
        self._identity = [ov.__version__, processor, capabilities, _instruction_sets(), instruction_limits()]

    @property
    def facts(self) -> Facts:
        return self._facts

    def load(self, model: bytes, shapes: Sequence[Shape], home: Path | None = None) -> "OpenVinoNetwork":
        variant = partial(Variant, partial(self._compile, model, hashlib.sha256(model).hexdigest()))
        if shapes:
            streams = min(self.threads, MAX_STREAMS_PER_SHAPE)
            return OpenVinoNetwork({shape: variant(shape, streams, streams) for shape in shapes})
        # Side by side on a core each is the most efficient, but would leave cores idle for a lone page.
        on_all_cores = variant(None, 1, self.threads) if self.threads > 1 else None
        return OpenVinoNetwork({None: variant(None, self.threads, self.threads)}, on_all_cores)

    def _compile(
        self, model: bytes, digest: str, shape: Shape | None, streams: int, threads: int
    ) -> tuple[Any, object]:
        """Return a compiled model, and the memory that must live as long as it does."""
        config = {
            "INFERENCE_PRECISION_HINT": self._precision,
            "NUM_STREAMS": str(streams),
            "INFERENCE_NUM_THREADS": str(threads),
            # Every model would pin its streams to the same first cores.
            "ENABLE_CPU_PINNING": "NO",
            "ENABLE_HYPER_THREADING": "YES",
            "CPU_RUNTIME_CACHE_CAPACITY": str(HEAD_KERNELS_KEPT if shape else KERNELS_KEPT),
        }
        key = hashlib.sha256(repr([digest, shape, config, self._identity]).encode()).hexdigest()
        if (cached := self.cache.get(key)) is not None:
            blob = ov.Tensor(np.frombuffer(cached, np.uint8), shared_memory=True)
            try:
                imported = self._core.import_model(blob, "CPU", config)
            except RuntimeError as error:
                logger.warning("OpenVINO refuses a cached model (%s), so it is compiled again.", _cause(error))
            else:
                # Most weights are repacked by now. The few that are still read come back from the file.
                page_out(cached)
                return imported, blob
        source = self._core.read_model(model)
        source.reshape([1, *(shape or (-1, -1)), 3])
        compiled = self._core.compile_model(source, "CPU", config)
        exported = io.BytesIO()
        compiled.export_model(exported)
        self.cache.put(key, exported.getbuffer())
        return compiled, None


class Variant:
    """A model for one shape and one way of using the cores, compiled when it is first needed."""

    def __init__(self, compile_: Callable[..., tuple[Any, object]], shape: Shape | None, streams: int, threads: int):
        self._compile = partial(compile_, shape, streams, threads)
        self._shape, self._streams = shape, streams
        self._lock = threading.Lock()
        self._idle: LifoQueue[Any] | None = None
        self._has_run = False

    @property
    def nearly_full(self) -> bool:
        """Whether one more call would take the last stream."""
        return self._idle is not None and self._idle.qsize() <= 1

    def run(self, image: Pixels) -> list[NDArray[Any]]:
        with _failure_reported():
            idle = self._requests()
            request = idle.get()
            try:
                # A synchronous call would run on the caller's thread, and share one stream with other callers.
                request.start_async([np.require(image[None], requirements=["C", "W"])], share_inputs=True)
                request.wait()
                return [tensor.data[0].copy() for tensor in request.output_tensors]
            finally:
                self._has_run = True
                idle.put(request)

    def release_working_memory(self) -> None:
        """For a model of one stream, unless it is running. Its next run takes about half as long again."""
        if self._has_run and self._idle:
            with suppress(Empty):
                request = self._idle.get_nowait()
                try:
                    request.get_compiled_model().release_memory()
                finally:
                    self._has_run = False
                    self._idle.put(request)

    def warm_up(self) -> None:
        self.run(np.zeros((*(self._shape or WARM_UP_SHAPE), 3), np.uint8))

    def _requests(self) -> LifoQueue[Any]:
        with self._lock:
            if self._idle is None:
                compiled, self._weights = self._compile()
                idle: LifoQueue[Any] = LifoQueue()
                for _ in range(self._streams):
                    idle.put(compiled.create_infer_request())
                self._idle = idle
                release_freed_memory()
            return self._idle


class OpenVinoNetwork:
    def __init__(self, variants: dict[Shape | None, Variant], on_all_cores: Variant | None = None) -> None:
        self.shapes = [shape for shape in variants if shape]
        self._variants, self._on_all_cores = variants, on_all_cores

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        variant = self._variants[(batch.shape[1], batch.shape[2]) if self.shapes else None]
        if alone and self._on_all_cores:
            variant = self._on_all_cores
        elif self._on_all_cores and variant.nearly_full:
            # About 120 MiB that a busy server has no use for.
            self._on_all_cores.release_working_memory()
        return [np.stack(output) for output in zip(*map(variant.run, batch), strict=True)]

    def warm_ups(self) -> Sequence[Callable[[], object]]:
        return [variant.warm_up for variant in (*self._variants.values(), self._on_all_cores) if variant]


def _instruction_sets() -> list[str]:
    """Hosts that share a cache can have one processor name and different features."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return sorted({line for line in lines if line.startswith(("flags", "Features"))})


@contextmanager
def _failure_reported() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ModelError(f"OpenVINO cannot run it ({_cause(error)})") from None


def _cause(error: RuntimeError) -> str:
    """It comes last, after a list of OpenVINO's source files."""
    return str(error).strip().rpartition("\n")[2].strip()
