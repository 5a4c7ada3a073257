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

from ocrserve.processes.shared import SharedMemory, descriptor_of, mapped, refused

SIZES = struct.Struct("QQQ")
# Where a message's arrays are. Those of a question are lent: they last until it is answered.
IN_SOCKET, ON_BOARD, LENT_ON_BOARD = range(3)
# A smaller array costs less inside the pickle than with a system call of its own.
MIN_BYTES_BESIDE = 1 << 15
ALIGNMENT = 64
# The length that is given for an array in shared memory, and how many of them a message has. Any others are copied.
SHARED, MAX_SHARED = 0, 1
DESCRIPTOR_BYTES, MSG_CTRUNC = socket.CMSG_LEN(MAX_SHARED * struct.calcsize("i")), int(socket.MSG_CTRUNC)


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
    """Pickles over a socket. Large arrays travel beside the pickle, or on a board if they fit, unless shared."""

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
        lengths: list[int] = []
        descriptors: list[int] = []

        def stays_inside(array: pickle.PickleBuffer) -> bool:
            if len(view := array.raw()) < MIN_BYTES_BESIDE:
                return True
            if len(descriptors) < MAX_SHARED and (descriptor := descriptor_of(view)) is not None:
                descriptors.append(descriptor)
                lengths.append(SHARED)
            else:
                views.append(view)
                lengths.append(len(view))
            return False

        def send_start(view: memoryview) -> int:
            count = socket.send_fds(self._connection, [view], descriptors)
            descriptors.clear()
            return count

        body = pickle.dumps(message, 5, buffer_callback=stays_inside)
        way, sizes = IN_SOCKET, struct.pack(f"{len(lengths)}Q", *lengths)
        if views and (places := self._places(list(map(len, views)))):
            for place, view in zip(places, views, strict=True):
                place[:] = np.frombuffer(view, np.uint8)
            way, views[:] = LENT_ON_BOARD if isinstance(message, Question) else ON_BOARD, []
        start = memoryview(SIZES.pack(len(sizes), len(body), way) + sizes + body)
        self._transfer(lambda rest: send_start(rest) if descriptors else self._connection.send(rest), start)
        for view in views:
            self._transfer(self._connection.send, view)

    def receive(self) -> Any:
        memories: list[SharedMemory] = []

        def receive_start(view: memoryview) -> int:
            count, extras, flags, _ = self._connection.recvmsg_into([view], DESCRIPTOR_BYTES)
            memories.extend(mapped(descriptor) for *_, data in extras for descriptor in memoryview(data).cast("i"))
            if flags & MSG_CTRUNC:
                raise refused("too many open files")
            return count

        self._transfer(receive_start, memoryview(header := bytearray(SIZES.size)))
        start, length, way = SIZES.unpack(header)
        rest = self._take(start + length)
        lengths = rest[:start].cast("Q").tolist()
        copied = [length for length in lengths if length != SHARED]
        if way == IN_SOCKET:
            arrays = list(map(self._take, copied))
        else:
            arrays = [(place if way == LENT_ON_BOARD else place.copy()).data for place in self._places(copied)]
        return pickle.loads(rest[start:], buffers=[(memories if n == SHARED else arrays).pop(0) for n in lengths])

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
