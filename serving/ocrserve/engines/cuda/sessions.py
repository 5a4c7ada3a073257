"""An InferenceSession for each fixed shape, within a budget of memory.

A convolution keeps cuDNN's plan for its last shape only, so a session that changes shapes plans again at every call.
"""

import statistics
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from ocrserve.engines.reference import FATAL_ONLY
from ocrserve.errors import InferenceError
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.recognise.buckets import PADDING_GREY

# Each also costs the host some tens of MiB.
MAX_SESSIONS = 64
# The second run is the first with the memory planned, so the arena grows no more after it.
WARM_UP_RUNS = 2
DIMENSIONS = ("batch", "height", "width")


@dataclass(frozen=True)
class Provider:
    """All that differs between a card and the CPU, on which the tests run this code."""

    name: str
    options: Mapping[str, str]
    memory_kind: str
    ordinal: int
    used_bytes: Callable[[], int]
    budget: int
    """Bytes for all sessions together."""
    switch: Callable[[], None] = lambda: None
    """Makes the device that of the calling thread."""


class BoundSession:
    """Its input and outputs stay at the same place in the device's memory."""

    def __init__(self, provider: Provider, model: bytes, size: Sequence[int]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, FATAL_ONLY
        # With every size known, the recogniser's shape arithmetic folds away and needs no CPU.
        for name, length in zip(DIMENSIONS, size, strict=True):
            options.add_free_dimension_override_by_name(name, length)
        if provider.name != "CPUExecutionProvider":
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        providers = [(provider.name, dict(provider.options))]
        self._session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=0)
        if self._session.get_providers()[0] != provider.name:
            raise RuntimeError(f"{provider.name} did not load")
        self._pixels = np.full((*size, 3), PADDING_GREY, np.uint8)
        self._input = onnxruntime.OrtValue.ortvalue_from_numpy(
            self._pixels.copy(), provider.memory_kind, provider.ordinal
        )
        self._binding = self._session.io_binding()
        self._binding.bind_ortvalue_input(self._session.get_inputs()[0].name, self._input)
        for output in self._session.get_outputs():
            self._binding.bind_output(output.name, provider.memory_kind, provider.ordinal)
        for _ in range(WARM_UP_RUNS):
            self._session.run_with_iobinding(self._binding)

    def run(self, batch: Pixels) -> list[NDArray[Any]]:
        # The rows that a partial batch leaves keep earlier lines, which touch no other row.
        self._pixels[: len(batch)] = batch
        self._input.update_inplace(self._pixels)
        self._session.run_with_iobinding(self._binding)
        return [output[: len(batch)] for output in self._binding.copy_outputs_to_cpu()]


class Slot:
    """The session of one shape, opened when it is needed."""

    def __init__(self, pool: "Pool", model: bytes, size: Sequence[int]) -> None:
        self._pool, self.model, self.size = pool, model, size
        self.turn = threading.Lock()
        self.session: BoundSession | None = None
        self.cost, self.last_used = 0, 0.0

    def run(self, batch: Pixels) -> list[NDArray[Any]]:
        with self.turn:
            self.last_used = time.monotonic()
            try:
                self._pool.provider.switch()
                return (self.session or self._pool.open(self)).run(batch)
            except Exception as error:  # onnxruntime's errors share no narrower base class.
                raise InferenceError(
                    f"{self._pool.provider.name} failed for a batch of {' x '.join(map(str, self.size))} "
                    f"({' '.join(str(error).split()):.500}). Check `nvidia-smi`, or use --device cpu."
                ) from None


class Pool:
    """A retired network takes its slots with it."""

    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        self._opening = threading.Lock()
        self._open: weakref.WeakSet[Slot] = weakref.WeakSet()

    @property
    def costs(self) -> list[int]:
        with self._opening:
            return [slot.cost for slot in self._open]

    def open(self, slot: Slot) -> BoundSession:
        """Call it during the slot's turn. One at a time, so that what memory it takes can be told."""
        with self._opening:
            self._make_room()
            before = self.provider.used_bytes()
            slot.session = BoundSession(self.provider, slot.model, slot.size)
            # Other programs on the card count too, so one reading must not empty the pool.
            slot.cost = min(max(self.provider.used_bytes() - before, len(slot.model)), self.provider.budget // 3)
            self._open.add(slot)
            return slot.session

    def _make_room(self) -> None:
        """For one more that costs as much as most do."""
        for slot in sorted(self._open, key=lambda slot: slot.last_used):
            costs = [other.cost for other in self._open]
            if len(costs) < MAX_SESSIONS and sum(costs) + statistics.median(costs) <= self.provider.budget:
                return
            if slot.turn.acquire(blocking=False):
                slot.session = None
                self._open.remove(slot)
                slot.turn.release()
