"""The sessions that are open, within a budget of memory."""

import statistics
import threading
import time
import weakref
from collections.abc import Sequence

from ocrserve.engines.cuda.sessions import Outputs, Provider, Runner, SessionError
from ocrserve.errors import InferenceError
from ocrserve.ocr.network import Pixels

# Two versions during a swap. Each also costs the host a thread and some tens of MiB.
MAX_SESSIONS = 128
GRAPHS_VARIABLE = "OCRSERVE_CUDA_GRAPHS"


class Slot:
    """The session of one shape, opened when it is needed. One that is `usual` never makes way for one that is not."""

    def __init__(self, pool: "Pool", model: bytes, size: Sequence[int], *, usual: bool) -> None:
        self._pool, self.model, self.size, self.usual = pool, model, size, usual
        self.turn = threading.Lock()
        self.runner: Runner | None = None
        self.cost, self.last_used = 0, 0.0

    def run(self, batch: Pixels) -> Outputs:
        with self.turn:
            self.last_used = time.monotonic()
            try:
                try:
                    return self._run(batch)
                except SessionError as error:
                    if not error.lacks_memory:
                        raise
                    self._pool.close_idle()
                    return self._run(batch)
            except SessionError as error:
                graphs = f"set {GRAPHS_VARIABLE}=0, " if self._pool.provider.captures and not error.lacks_memory else ""
                raise InferenceError(
                    f"{self._pool.provider.name} failed for a batch of {' x '.join(map(str, self.size))} ({error}). "
                    f"Check `nvidia-smi`, {graphs}or use --device cpu."
                ) from None

    def _run(self, batch: Pixels) -> Outputs:
        runner = self.runner or self._pool.open(self)
        try:
            return runner.infer(batch)
        except BaseException:
            self._pool.close(self)
            raise


class Pool:
    """A retired network takes its slots with it."""

    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        self._changing = threading.RLock()
        self._open: weakref.WeakKeyDictionary[Slot, weakref.finalize[[], Slot]] = weakref.WeakKeyDictionary()

    @property
    def costs(self) -> list[int]:
        with self._changing:
            return [slot.cost for slot in self._open]

    def open(self, slot: Slot) -> Runner:
        """Call it during the slot's turn. One at a time, so that what memory it takes can be told."""
        with self._changing:
            # Those that are not usual go first.
            for other in sorted(self._open, key=lambda other: (other.usual, other.last_used)):
                if self._has_room() or other.usual > slot.usual:
                    break
                self._close_if_idle(other)
            before = self.provider.used_bytes()
            slot.runner = Runner(self.provider, slot.model, slot.size)
            self._open[slot] = weakref.finalize(slot, slot.runner.end)
            # Other programs on the card count too, so one reading must not empty the pool.
            slot.cost = min(max(self.provider.used_bytes() - before, len(slot.model)), self.provider.budget // 3)
            return slot.runner

    def close(self, slot: Slot) -> None:
        """Call it during the slot's turn. Its memory is free when this returns."""
        with self._changing:
            runner, slot.runner = slot.runner, None
            assert runner
            self._open.pop(slot)()
            runner.join()

    def close_idle(self) -> None:
        with self._changing:
            for slot in list(self._open):
                self._close_if_idle(slot)

    def _close_if_idle(self, slot: Slot) -> None:
        if slot.turn.acquire(blocking=False):
            try:
                self.close(slot)
            finally:
                slot.turn.release()

    def _has_room(self) -> bool:
        """For one more that costs as much as most do."""
        costs = self.costs
        return len(costs) < MAX_SESSIONS and sum(costs) + statistics.median(costs) <= self.provider.budget
