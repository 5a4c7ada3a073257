"""The `cpu` device: OpenVINO, with one compiled model for each fixed shape."""

import hashlib
import platform
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import openvino as ov

from ocrserve.engines.base import Engine, Facts
from ocrserve.engines.compiled_cache import CompiledCache
from ocrserve.engines.openvino.compiling import Compiled, compiled
from ocrserve.engines.openvino.core import shared_core
from ocrserve.engines.openvino.networks import AnySizeNetwork, FixedNetwork, OpenVinoNetwork, Variant
from ocrserve.ocr.network import Shape

# Every stream holds working memory, and lines spread over the widths, so one width seldom needs more.
MAX_STREAMS_PER_SHAPE = 16
# A model for any size builds kernels for each size, in about 3 ms. OpenVINO's default keeps nearly a GiB of them.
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

    @property
    def facts(self) -> Facts:
        return self._facts

    def load(self, model: bytes, shapes: Sequence[Shape], home: Path | None = None) -> OpenVinoNetwork:
        variant = partial(Variant, partial(self._compile, model, hashlib.sha256(model).hexdigest()))
        if shapes:
            streams = min(self.threads, MAX_STREAMS_PER_SHAPE)
            return FixedNetwork({shape: variant(shape, streams, streams) for shape in shapes})
        # OpenVINO frees the working memory of a whole model only, so each core gets one of its own.
        on_one_core = [variant(None, 1, 1) for _ in range(self.threads)]
        return AnySizeNetwork(on_one_core, variant(None, 1, self.threads) if self.threads > 1 else on_one_core[0])

    def _compile(self, model: bytes, digest: str, shape: Shape | None, streams: int, threads: int) -> Compiled:
        config = {
            "INFERENCE_PRECISION_HINT": self._precision,
            "NUM_STREAMS": str(streams),
            "INFERENCE_NUM_THREADS": str(threads),
            # Every model would pin its streams to the same first cores.
            "ENABLE_CPU_PINNING": "NO",
            "ENABLE_HYPER_THREADING": "YES",
            "CPU_RUNTIME_CACHE_CAPACITY": str(HEAD_KERNELS_KEPT if shape else KERNELS_KEPT),
        }

        def source() -> Any:
            read = self._core.read_model(model)
            read.reshape([1, *(shape or (-1, -1)), 3])
            return read

        return compiled(source, (digest, shape), config, self.cache)
