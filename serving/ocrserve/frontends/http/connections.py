"""Accepting connections, and closing idle ones, so that they cannot use up the process's descriptors."""

import asyncio
import errno
import logging
import math
import resource
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

logger = logging.getLogger(__name__)

# For the first request's head, however it trickles.
UNUSED_SECONDS = 60
# Clients keep idle connections in pools, and lose a request if one is closed just as they reuse it.
IDLE_SECONDS = 3600
SWEEP_SECONDS, RETRY_SECONDS, WARNING_SECONDS = 5, 0.05, 60
# The rest is for weights, decoders and the store of jobs.
SHARE_OF_DESCRIPTORS = 0.75


class Connection(socket.socket):
    def __init__(self, accepted: socket.socket, open_ones: "dict[Connection, float]") -> None:
        super().__init__(fileno=accepted.detach())
        self.setblocking(False)
        self.requests, self.used = 0, False
        self._open_ones = open_ones
        open_ones[self] = time.monotonic()

    def touch(self) -> None:
        self.used = True
        if self._open_ones.pop(self, None) is not None:
            self._open_ones[self] = time.monotonic()

    @contextmanager
    def busy(self, requests: int = 1) -> Iterator[None]:
        self.requests += requests
        try:
            yield
        finally:
            self.requests -= requests
            self.touch()

    @contextmanager
    def dispensable(self) -> Iterator[None]:
        """For a request that waits for its client without a place in the queue. Nothing else bounds their number."""
        with self.busy(-1):
            yield

    def cut(self) -> None:
        """Whatever reads it, TLS or HTTP, then finds that the client has left, and closes it."""
        self._open_ones.pop(self, None)
        with suppress(OSError):
            self.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._open_ones.pop(self, None)
        super().close()


class Connections:
    """Those of all ports, which share one event loop. At the limit, a new one replaces the longest idle."""

    def __init__(self, most: int) -> None:
        self._most = min(most, int(_descriptors(math.ceil(most / SHARE_OF_DESCRIPTORS)) * SHARE_OF_DESCRIPTORS))
        self._remedy = "--max-connections" if self._most == most else "the limit on open files (ulimit -n)"
        # With the time of their last use, in that order.
        self._open: dict[Connection, float] = {}
        self._handshakes: set[asyncio.Task[None]] = set()
        self._warned = -math.inf

    def __len__(self) -> int:
        return len(self._open)

    async def accept(
        self, listener: socket.socket, protocol: Callable[[Connection], asyncio.Protocol], tls: ssl.SSLContext | None
    ) -> None:
        """asyncio's own server takes all that come, and logs a traceback for each that it has no descriptor for."""
        loop = asyncio.get_running_loop()
        listener.setblocking(False)

        async def connect(connection: Connection) -> None:
            with suppress(OSError):
                await loop.connect_accepted_socket(lambda: protocol(connection), connection, ssl=tls)

        while True:
            try:
                accepted, _ = await loop.sock_accept(listener)
            except OSError as error:
                if error.errno in (errno.EMFILE, errno.ENFILE):
                    self._close_longest_idle()
                await asyncio.sleep(RETRY_SECONDS)
                continue
            while len(self._open) >= self._most and not self._close_longest_idle():
                await asyncio.sleep(RETRY_SECONDS)
            self._handshakes.add(task := asyncio.create_task(connect(Connection(accepted, self._open))))
            task.add_done_callback(self._handshakes.discard)
            # So that requests are read, and what was cut is closed, in the midst of a flood.
            await asyncio.sleep(0)

    async def expire(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            for connection, last_use in list(self._open.items()):
                allowed = IDLE_SECONDS if connection.used else UNUSED_SECONDS
                if not connection.requests and time.monotonic() - last_use > allowed:
                    connection.cut()

    def _close_longest_idle(self) -> bool:
        if time.monotonic() - self._warned > WARNING_SECONDS:
            self._warned = time.monotonic()
            logger.warning("%d connections are open, so idle ones are closed. Raise %s.", len(self), self._remedy)
        if idle := next((connection for connection in self._open if not connection.requests), None):
            idle.cut()
        return bool(idle)


def _descriptors(wanted: int) -> int:
    """Return how many there are, at most `wanted`. A shell or systemd allows 1,024, but lets a program take more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    reachable = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < reachable:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (reachable, hard))
        except (ValueError, OSError):
            return soft
    return reachable
