"""The bounded queue of requests, and each request's own state."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ocrserve.errors import CancelledError, TimedOutError, UnavailableError
from ocrserve.limits import Limits


@dataclass(eq=False)
class Ticket:
    """Times are those of `time.monotonic`."""

    received: float = field(default_factory=time.monotonic)
    started: float | None = None
    """When its first page got a core."""
    deadline: float = math.inf
    cancelled: bool = False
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
        self.closed = False
        self._limits = limits
        self._tickets: set[Ticket] = set()
        self._held_bytes = 0
        self._changed = threading.Condition()

    @contextmanager
    def holding(self, ticket: Ticket) -> Iterator[None]:
        """Hold a place, from before a request's body is read until its reply is made."""
        with self._changed:
            if self.closed:
                raise UnavailableError("The server is stopping. Send the request again, to another or once it is back.")
            if len(self._tickets) >= self._limits.max_queue:
                raise UnavailableError(
                    f"The queue is full, at {self._limits.max_queue} requests. Try again shortly, or raise --max-queue."
                )
            self._tickets.add(ticket)
        try:
            yield
        finally:
            with self._changed:
                self._tickets.remove(ticket)
                self._held_bytes -= ticket.held_bytes
                self._changed.notify_all()

    def account(self, ticket: Ticket, size: int) -> None:
        """Note that a request has grown to `size` bytes. One that is alone always has room."""
        self._limits.check_upload(size)
        with self._changed:
            others = self._held_bytes - ticket.held_bytes
            if others and others + size > self._limits.max_queue_mib << 20:
                raise UnavailableError(
                    f"The queue is full, at {self._limits.max_queue_mib} MiB. "
                    "Try again shortly, or raise --max-queue-mib."
                )
            self._held_bytes, ticket.held_bytes = others + size, size

    def drain(self) -> None:
        """Take no more requests, and wait for those that are in."""
        with self._changed:
            self.closed = True
            self._changed.wait_for(lambda: not self._tickets)

    def cancel_all(self) -> None:
        with self._changed:
            self.closed = True
            for ticket in self._tickets:
                ticket.cancel()
