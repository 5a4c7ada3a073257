"""The bounded queue of requests, and each request's own state."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ocrserve.errors import CancelledError, TimedOutError, UnavailableError
from ocrserve.limits import Limits

if TYPE_CHECKING:
    # It loads ONNX, which a batch with nothing to read does not need.
    from ocrserve.repository.loading.snapshot import Model

STOPPING = "The server is stopping. Send the request again, to another or once it is back."
# Copies of smaller uploads come and go too quickly to add up.
LARGE_BYTES = 1 << 20


class QueueFullError(UnavailableError):
    pass


@dataclass(eq=False)
class Ticket:
    """Times are those of `time.monotonic`."""

    received: float = field(default_factory=time.monotonic)
    started: float | None = None
    """When its first page got a core."""
    deadline: float = math.inf
    cancelled: bool = False
    model: "Model | None" = None
    held_bytes: int = 0
    items: int = 0
    """Files or crops."""
    pages: int = 0
    lines: int = 0

    def cancel(self) -> None:
        self.cancelled = True

    def check(self) -> None:
        """Call this before each piece of work."""
        if self.cancelled:
            raise CancelledError("The request was cancelled.")
        if time.monotonic() > self.deadline:
            raise TimedOutError("The request ran out of time. Raise its timeout, or ask for fewer pages.")


class RequestQueue:
    def __init__(self, limits: Limits) -> None:
        self.limits, self.closed, self.held_bytes = limits, False, 0
        self._tickets: set[Ticket] = set()
        self._unpacking = threading.Lock()
        self._changed = threading.Condition()

    @contextmanager
    def holding(self, ticket: Ticket) -> Iterator[None]:
        """Hold a place, from before a request's body is read until its reply is made."""
        with self._changed:
            if self.closed:
                raise UnavailableError(STOPPING)
            if len(self._tickets) >= self.limits.max_queue:
                raise QueueFullError(
                    f"The queue is full, at {self.limits.max_queue} requests. Try again shortly, or raise --max-queue."
                )
            self._tickets.add(ticket)
        try:
            yield
        finally:
            with self._changed:
                self._tickets.remove(ticket)
                self.held_bytes -= ticket.held_bytes
                self._changed.notify_all()

    def account(self, ticket: Ticket, size: int) -> None:
        """Note that a request has grown to `size` bytes, or will. One that is alone always has room."""
        self.limits.check_upload(size)
        with self._changed:
            if size <= ticket.held_bytes:
                return
            others = self.held_bytes - ticket.held_bytes
            if others and others + size > self.limits.max_queue_mib << 20:
                raise QueueFullError(
                    f"The queue is full, at {self.limits.max_queue_mib} MiB. "
                    "Try again shortly, or raise --max-queue-mib."
                )
            self.held_bytes, ticket.held_bytes = others + size, size

    def unpacking(self, ticket: Ticket, *, compressed: bool = False) -> AbstractContextManager[object]:
        """Large uploads take turns at any step that copies them, so that all others are held only once."""
        return self._unpacking if compressed or ticket.held_bytes > LARGE_BYTES else nullcontext()

    @contextmanager
    def sending(self, size: int) -> Iterator[None]:
        """A large reply takes room until its client has read it. It is made already, and so is never refused."""
        with self._changed:
            self.held_bytes += size
        try:
            yield
        finally:
            with self._changed:
                self.held_bytes -= size
                self._changed.notify_all()

    def drain(self) -> None:
        """Take no more requests, and wait for those that are in."""
        with self._changed:
            self.closed = True
            self._changed.wait_for(lambda: not (self._tickets or self.held_bytes))

    def cancel_all(self) -> None:
        with self._changed:
            self.closed = True
            for ticket in self._tickets:
                ticket.cancel()
