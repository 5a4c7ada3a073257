"""The program of a decoder process."""

import fcntl
import importlib
import io
import os
import resource
import signal
import socket
import sys
import threading
import warnings
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ocrserve.errors import InputError, OcrServeError
from ocrserve.processes.channel import Channel, HungUpError, Job, Read, Source

BUFFER_BYTES, MAX_READ_BYTES = 1 << 16, 1 << 22
LIFELINE = 0


class RemoteFile(io.RawIOBase):
    """A file that the parent reads on request."""

    def __init__(self, source: Source, channel: Channel) -> None:
        self._source, self._channel, self._position = source, channel, 0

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
            self._channel.send(Read(self._position, size))
            content = self._channel.receive()
        self._position += len(content)
        return content


class OpenFile:
    """The file of the last job, kept so that the next page need not parse it again."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._stack = channel, ExitStack()
        self._opened: Any = None

    def run(self, job: Job) -> tuple[Any, OcrServeError | None]:
        try:
            if job.source:
                file = io.BufferedReader(RemoteFile(job.source, self._channel), BUFFER_BYTES)
                self._opened = self._stack.enter_context(job.source.opener(file))
            return job.function(self._opened, *job.arguments), None
        except OcrServeError as error:
            return None, error.detached()
        except MemoryError:
            return None, InputError("there is not enough memory to decode it. Check the file, or scale it down.")
        except Exception as error:
            # Decoders answer damage with any kind of exception.
            cause = f"{type(error).__name__}: {error}"[:200]
            return None, InputError(f"it is damaged in a way that stops its decoder ({cause}). Export it again.")

    def close(self) -> None:
        self._opened = None
        self._stack.close()


def serve(channel: Channel) -> None:
    """Each job is acknowledged, then answered. None asks to let go of the file."""
    file = OpenFile(channel)
    while True:
        job: Job | None = channel.receive()
        if job is None or job.source:
            file.close()
        if job:
            channel.send(None)
            channel.send(file.run(job))


def _end_with_parent() -> None:
    """Only the parent holds the other end of the lifeline, and it never writes."""

    def watch() -> None:
        os.read(LIFELINE, 1)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
    # A hung decoder may keep that thread from running. On Linux the signal for the closed pipe kills by itself.
    with suppress(OSError):
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(LIFELINE, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(LIFELINE, fcntl.F_SETFL, os.O_ASYNC)


def main() -> None:
    # A service manager signals every process, while the server still needs its decoders to drain.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    _end_with_parent()
    # A core dump would put the user's document on the disk.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # When memory runs out, Linux is to end this process and not its parent.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # Nearly every first job needs these, and the parent is still busy with its own imports.
    importlib.import_module("ocrserve.inputs.decode")
    # Only now, so that a failure to start is seen: decoders print remarks on damaged files.
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    warnings.simplefilter("ignore")
    with suppress(HungUpError):
        serve(Channel(socket.socket(fileno=int(sys.argv[1]))))


if __name__ == "__main__":
    main()
