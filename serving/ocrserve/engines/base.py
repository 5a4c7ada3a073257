"""What the rest of the program knows of a runtime."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ocrserve.engines.compiled_cache import CompiledCache
from ocrserve.errors import NotANumberError
from ocrserve.ocr.network import Network, Shape

# Runs that wait inside an engine whose threads are all busy, so that a thread goes on to the next without the GIL.
QUEUED_RUNS = 2


class LoadedNetwork(Network, Protocol):
    def warm_ups(self) -> Sequence[Callable[[], object]]:
        """Return the jobs, independent of each other, that would otherwise slow down the first requests."""


@dataclass(frozen=True)
class Facts:
    runtime: str
    precision: str
    device_name: str
    device_validated: bool
    """Whether this project has tested the engine on such hardware."""
    more: Mapping[str, Any] = field(default_factory=dict)


class Engine(ABC):
    device: str
    """Its name as `--device` spells it."""
    threads: int
    tuned = False
    """Whether speed tricks and a version's tuning apply here."""
    gains_from_int8 = False
    takes_batches = False
    """Whether several lines in one call run as one batch."""
    outruns_threads = False
    """Whether it is too fast for one Python process to feed."""
    plans_each_shape = False
    """Whether a new size of page is slow, and takes memory."""
    cache: CompiledCache | None = None
    """Where edited graphs may be kept."""

    @property
    @abstractmethod
    def facts(self) -> Facts: ...

    @property
    def description(self) -> str:
        facts = self.facts
        return f"{facts.runtime}, {facts.precision}, {facts.device_name}"

    @abstractmethod
    def load(self, model: bytes, shapes: Sequence[Shape], home: Path | None = None) -> LoadedNetwork:
        """Load an ONNX model that takes pixels of the given shapes, or of any. `home` is its version's folder."""

    def batch_size(self, shape: Shape) -> int:
        """Return how many lines of a shape cost no more than one."""
        return 1

    def close(self) -> None:
        return


def require_finite(outputs: Iterable[NDArray[Any]]) -> None:
    """An overflow in FP16 would otherwise be read as a page without text."""
    if not all(map(_is_finite, outputs)):
        raise NotANumberError("The network's output is not a number, as after an overflow in FP16. Use --device cpu.")


def _is_finite(output: NDArray[Any]) -> bool:
    if output.dtype != np.float16:
        return bool(np.isfinite(output.sum()))
    # NumPy is slow at FP16, and its sum would overflow. Infinity and NaN have the highest bits of either sign.
    return bool(output.view(np.int16).max() < 0x7C00 and output.view(np.uint16).max() < 0xFC00)
