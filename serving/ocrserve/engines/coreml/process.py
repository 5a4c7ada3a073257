"""Starting, calling and restarting the process that runs Core ML."""

import threading
import time
from collections import deque
from typing import Any

from ocrserve.engines.cache_folder import cache_folder
from ocrserve.engines.coreml import worker
from ocrserve.errors import InferenceError
from ocrserve.processes.channel import ChildError, FaultError, HungUpError
from ocrserve.processes.child import Child

# The first call of a function loads it, and the system may then specialise it for the device.
CALL_SECONDS = 300
MAX_LOSSES, LOSS_SECONDS = 3, 60


class WorkerProcess:
    """One call at a time. A crash fails that call, and the next one starts a new process."""

    def __init__(self) -> None:
        self.losses = 0
        self._turn = threading.Lock()
        self._child: Child | None = None
        self._lost_at: deque[float] = deque(maxlen=MAX_LOSSES)
        self._closed = False

    def call(self, command: str, *arguments: Any) -> Any:
        with self._turn:
            child = self._running()
            try:
                return child.call(worker.perform, command, *arguments, seconds=CALL_SECONDS)
            except FaultError as fault:
                remedy = f"Delete {cache_folder()} to compile anew, or use --device cpu."
                raise InferenceError(f"Core ML failed ({fault}). {remedy}") from None
            except ChildError as error:
                crashed = isinstance(error, HungUpError)
                cause = f"crashed with status {child.stop()}" if crashed else f"gave no answer in {CALL_SECONDS} s"
                self._count_loss(child)
                raise InferenceError(f"Core ML's process {cause}. Try again, or use --device cpu.") from None
            except KeyboardInterrupt:
                # It was stopped for that, which is no loss.
                self._child = None
                raise

    def close(self) -> None:
        self._closed = True
        if child := self._child:
            child.kill()
        with self._turn:
            if self._child:
                self._child.stop()

    def _running(self) -> Child:
        if self._closed:
            raise InferenceError("The Core ML engine is closed.")
        if self._child and self._child.alive:
            return self._child
        # One that died while idle costs no call.
        if self._child:
            self._count_loss(self._child)
        if len(self._lost_at) == MAX_LOSSES and time.monotonic() - self._lost_at[0] < LOSS_SECONDS:
            raise InferenceError(
                f"Core ML's process was lost {MAX_LOSSES} times in {LOSS_SECONDS} s. Wait, or use --device cpu."
            )
        self._child = Child(worker.__name__)
        return self._child

    def _count_loss(self, child: Child) -> None:
        child.stop()
        self._child, self.losses = None, self.losses + 1
        self._lost_at.append(time.monotonic())
