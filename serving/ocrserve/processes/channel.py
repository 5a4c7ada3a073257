"""What a parent and its child say to each other."""

import mmap
import pickle
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SIZES = struct.Struct("QQQ")
# Where a message's arrays are. Those of a question are lent: they last until it is answered.
IN_SOCKET, ON_BOARD, LENT_ON_BOARD = range(3)
# A smaller array costs less inside the pickle than with a system call of its own.
MIN_BYTES_BESIDE = 1 << 15
ALIGNMENT = 64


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
    """Pickles over a socket. Large arrays travel beside the pickle, or on a board if they fit."""

    def __init__(
        self, connection: socket.socket, check: Callable[[], None] = lambda: None, board: mmap.mmap | None = None
    ) -> None:
        """`check` is called again and again during a transfer, and ends it by raising.

        `board` is memory that both ends share. They speak in turn, so it holds one message at a time.
        """
        self._connection, self._check = connection, check
        self._board = np.frombuffer(board or b"", np.uint8)

    def send(self, message: object) -> None:
        views: list[memoryview] = []

        def stays_inside(array: pickle.PickleBuffer) -> bool:
            if not (small := len(view := array.raw()) < MIN_BYTES_BESIDE):
                views.append(view)
            return small

        body, lengths = pickle.dumps(message, 5, buffer_callback=stays_inside), list(map(len, views))
        way, sizes = IN_SOCKET, struct.pack(f"{len(views)}Q", *lengths)
        if views and (places := self._places(lengths)):
            for place, view in zip(places, views, strict=True):
                place[:] = np.frombuffer(view, np.uint8)
            way, views[:] = LENT_ON_BOARD if isinstance(message, Question) else ON_BOARD, []
        for view in (memoryview(SIZES.pack(len(sizes), len(body), way) + sizes + body), *views):
            self._transfer(self._connection.send, view)

    def receive(self) -> Any:
        start, length, way = SIZES.unpack(self._take(SIZES.size))
        rest = self._take(start + length)
        lengths = rest[:start].cast("Q").tolist()
        if way == IN_SOCKET:
            arrays = list(map(self._take, lengths))
        else:
            arrays = [(place if way == LENT_ON_BOARD else place.copy()).data for place in self._places(lengths)]
        return pickle.loads(rest[start:], buffers=arrays)

    def _places(self, lengths: list[int]) -> list[NDArray[np.uint8]]:
        """Return none unless all fit."""
        *starts, end = accumulate((length + -length % ALIGNMENT for length in lengths), initial=0)
        fits = end <= len(self._board)
        return [self._board[start : start + length] for start, length in zip(starts, lengths, strict=True) if fits]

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
