"""Starting, calling and restarting the process that runs Core ML."""

import socket
import threading
import time
from collections import deque
from typing import Any

from ocrserve.engines.cache_folder import cache_folder
from ocrserve.errors import InferenceError
from ocrserve.processes.channel import Channel, HungUpError
from ocrserve.processes.child import Child

# The first call of a function loads it, and the system may then specialise it for the device.
CALL_SECONDS = 300
CHECK_SECONDS = 1
MAX_LOSSES, LOSS_SECONDS = 3, 60


class WorkerProcess:
    """One call at a time. A crash fails that call, and the next one starts a new process."""

    def __init__(self) -> None:
        self.losses = 0
        self._turn = threading.Lock()
        self._child: Child | None = None
        self._lost_at: deque[float] = deque(maxlen=MAX_LOSSES)
        self._seconds_left = self._checked = 0.0
        self._closed = False

    def call(self, command: str, *arguments: Any) -> Any:
        with self._turn:
            self._seconds_left, self._checked = CALL_SECONDS, time.monotonic()
            channel = Channel(self._connection(), self._check)
            try:
                channel.send((command, arguments))
                result, fault = channel.receive()
            except BaseException as error:
                # What is left of its answer would be taken for the next one.
                ending = self._stop()
                if not isinstance(error, HungUpError | InferenceError):
                    raise
                self._count_loss()
                cause = f"crashed with status {ending}" if isinstance(error, HungUpError) else str(error)
                raise InferenceError(f"Core ML's process {cause}. Try again, or use --device cpu.") from None
        if fault:
            raise InferenceError(
                f"Core ML failed ({fault}). Delete {cache_folder()} to compile anew, or use --device cpu."
            )
        return result

    def close(self) -> None:
        self._closed = True
        if child := self._child:
            child.process.kill()
        with self._turn:
            self._stop()

    def _connection(self) -> socket.socket:
        # One that died while idle costs no call.
        if self._child and not self._child.alive:
            self._stop()
            self._count_loss()
        if self._child:
            return self._child.socket
        if self._closed:
            raise InferenceError("The Core ML engine is closed.")
        if len(self._lost_at) == MAX_LOSSES and time.monotonic() - self._lost_at[0] < LOSS_SECONDS:
            raise InferenceError(
                f"Core ML's process was lost {MAX_LOSSES} times in {LOSS_SECONDS} s. Wait, or use --device cpu."
            )
        self._child = Child("ocrserve.engines.coreml.worker")
        self._child.socket.settimeout(CHECK_SECONDS)
        return self._child.socket

    def _check(self) -> None:
        before, self._checked = self._checked, time.monotonic()
        # After a long gap it was this process that stood still, as after Ctrl-Z.
        self._seconds_left -= min(self._checked - before, 2 * CHECK_SECONDS)
        if self._seconds_left < 0:
            raise InferenceError(f"gave no answer in {CALL_SECONDS} s")

    def _count_loss(self) -> None:
        self.losses += 1
        self._lost_at.append(time.monotonic())

    def _stop(self) -> int | None:
        child, self._child = self._child, None
        return child.stop() if child else None
