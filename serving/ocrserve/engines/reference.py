"""The `reference` device: onnxruntime in FP32, which the other engines are compared with."""

import platform
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from ocrserve.engines.base import Engine, Facts
from ocrserve.errors import ModelError
from ocrserve.ocr.network import Pixels, Shape

FATAL_ONLY = 4


class ReferenceEngine(Engine):
    device = "reference"
    takes_batches = True

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._cores = threading.Semaphore(threads)

    @property
    def facts(self) -> Facts:
        machine = platform.machine()
        return Facts(f"onnxruntime {onnxruntime.__version__}", "f32", f"{machine} CPU", machine == "x86_64")

    def load(self, model: bytes, shapes: Sequence[Shape], home: Path | None = None) -> "ReferenceNetwork":
        options = onnxruntime.SessionOptions()
        # Callers run one line or page on each core.
        options.intra_op_num_threads = 1
        # The arena would keep the memory of the largest page for good.
        options.enable_cpu_mem_arena = False
        # Errors are raised as well, and reported from there.
        options.log_severity_level = FATAL_ONLY
        try:
            session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no narrower base class.
            raise ModelError(f"onnxruntime cannot load it ({error})") from None
        return ReferenceNetwork(session, shapes, self._cores)


@dataclass(frozen=True, eq=False)
class ReferenceNetwork:
    session: onnxruntime.InferenceSession
    shapes: Sequence[Shape]
    cores: threading.Semaphore

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        try:
            with self.cores:
                return list(self.session.run(None, {self.session.get_inputs()[0].name: batch}))
        except Exception as error:
            raise ModelError(f"onnxruntime cannot run it ({error})") from None

    def warm_ups(self) -> Sequence[Callable[[], object]]:
        return []
