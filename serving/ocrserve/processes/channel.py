"""What a parent and its child say to each other."""

import pickle
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

SIZES = struct.Struct("QQ")


class Question(NamedTuple):
    content: Any


class ChildError(Exception):
    """A call that came to nothing. Only the caller knows what to tell the user."""


class FaultError(ChildError):
    """The function raised what nobody expected. After every other ChildError the process is gone."""


class HungUpError(ChildError):
    """The process at the other end has ended."""


class OvertimeError(ChildError):
    pass


class OverMemoryError(ChildError):
    pass


class Channel:
    """Pickles over a socket. Arrays travel beside the pickle, so neither end copies them."""

    def __init__(self, connection: socket.socket, check: Callable[[], None] = lambda: None) -> None:
        """`check` is called again and again during a transfer, and ends it by raising."""
        self._connection, self._check = connection, check

    def send(self, message: object) -> None:
        arrays: list[pickle.PickleBuffer] = []
        body = pickle.dumps(message, 5, buffer_callback=arrays.append)
        views = [array.raw() for array in arrays]
        sizes = struct.pack(f"{len(views)}Q", *map(len, views))
        for view in (memoryview(SIZES.pack(len(sizes), len(body)) + sizes + body), *views):
            self._transfer(self._connection.send, view)

    def receive(self) -> Any:
        start, length = SIZES.unpack(self._take(SIZES.size))
        rest = self._take(start + length)
        arrays = [self._take(size) for size in rest[:start].cast("Q")]
        return pickle.loads(rest[start:], buffers=arrays)

    def _take(self, size: int) -> memoryview:
        view = np.empty(size, np.uint8).data
        self._transfer(self._connection.recv_into, view)
        return view

    def _transfer(self, move: Callable[[memoryview], int], view: memoryview) -> None:
        while view:
            self._check()
            try:
                with suppress(TimeoutError):
                    if not (count := move(view)):
                        raise HungUpError
                    view = view[count:]
            except OSError:
                raise HungUpError from None
