"""The program of a decoder process."""

import importlib
import io
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, BinaryIO, NamedTuple

from ocrserve.errors import InputError
from ocrserve.processes.parent import ask, serve

BUFFER_BYTES, MAX_READ_BYTES = 1 << 16, 1 << 22

Opener = Callable[[BinaryIO], AbstractContextManager[Any]]


class Source(NamedTuple):
    """A file that stays with the parent. The start comes along, which is all there is of a small one."""

    size: int
    start: bytes
    opener: Opener


class Job(NamedTuple):
    """Without a source, it is about the file that the process has open."""

    source: Source | None
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class RemoteFile(io.RawIOBase):
    """A file that the parent reads on request."""

    def __init__(self, source: Source) -> None:
        self._source, self._position = source, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._source.size)[whence]
        if position < 0:
            raise OSError("an offset lies before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        content = self._next(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        whole = io.BytesIO()
        while content := self._next(MAX_READ_BYTES):
            whole.write(content)
        return whole.getvalue()

    def _next(self, size: int) -> bytes:
        size = max(0, min(size, MAX_READ_BYTES, self._source.size - self._position))
        content = self._source.start[self._position : self._position + size]
        if size and not content:
            content = ask((self._position, size))
        self._position += len(content)
        return content


class RemoteOutput(io.RawIOBase):
    """A file that the parent writes on request."""

    def __init__(self) -> None:
        self._position = 0

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        piece = bytes(memoryview(content)[:MAX_READ_BYTES])
        ask((self._position, piece))
        self._position += len(piece)
        return len(piece)


def remote_output() -> BinaryIO:
    """For a job that was given an `output`, so that a large result is never held whole."""
    return io.BufferedWriter(RemoteOutput(), BUFFER_BYTES)


_accepted: list[Job] = []
# The file of the last job is kept, so that the next page need not parse it again.
_opened: list[Any] = []
_closing = ExitStack()


def accept(job: Job) -> None:
    """All that the job is not to blame for: its imports, and the end of the file before it."""
    if job.source:
        let_go()
    _accepted.append(job)


def run() -> Any:
    source, function, arguments = _accepted.pop()
    try:
        if source:
            _opened.append(_closing.enter_context(source.opener(io.BufferedReader(RemoteFile(source), BUFFER_BYTES))))
        return function(_opened[0], *arguments)
    except MemoryError:
        raise InputError("there is not enough memory to decode it. Check the file, or scale it down.") from None


def let_go() -> None:
    _opened.clear()
    _closing.close()


def main() -> None:
    # Nearly every first job needs these, and the parent is still busy with its own imports.
    importlib.import_module("ocrserve.inputs.decode")
    # Only now, so that a failure to start is seen, stderr goes nowhere too: decoders print remarks on damaged files.
    os.dup2(1, 2)
    serve()
