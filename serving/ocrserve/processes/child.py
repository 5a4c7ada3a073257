"""Starting a process, calling functions in it, and watching it."""

import mmap
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from math import inf
from typing import Any, TypeVar

import psutil

from ocrserve.processes.channel import Channel, HungUpError, OverMemoryError, OvertimeError, Question

# macOS's default of 8 KiB would take hundreds of turns for one page.
SOCKET_BYTES = 1 << 20
CHECK_SECONDS = 0.1
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}

Result = TypeVar("Result")


class Child:
    """It imports `module` and serves calls, through its `main` if it has one. It ends with its parent."""

    def __init__(self, module: str, environment: Mapping[str, str] = ONE_THREAD, board_bytes: int = 0) -> None:
        """On Linux, the two share `board_bytes` of memory for their arrays. It is in no file system."""
        paths = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path not in sys.path]
        python_path = os.pathsep.join(filter(os.path.isabs, map(str, paths + sys.path)))
        self.socket, theirs = socket.socketpair()
        self._board: mmap.mmap | None = None
        with theirs, ExitStack() as files:
            boards = []
            if board_bytes and sys.platform == "linux":
                boards.append(board := os.memfd_create("ocrserve"))
                files.callback(os.close, board)
                os.ftruncate(board, board_bytes)
                self._board = mmap.mmap(board, 0)
            for end in (self.socket, theirs):
                # The program around this one may have set a default timeout.
                end.setblocking(True)
                for option in (socket.SO_SNDBUF, socket.SO_RCVBUF):
                    end.setsockopt(socket.SOL_SOCKET, option, SOCKET_BYTES)
            self._process = subprocess.Popen(
                # With -P, a numpy.py among the user's files is not imported.
                [sys.executable, "-P", "-m", "ocrserve.processes", str(theirs.fileno()), module, *map(str, boards)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno(), *boards],
                env={**os.environ, **environment, "PYTHONPATH": python_path},
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(
        self,
        function: Callable[..., Result],
        *arguments: Any,
        answer: Callable[[Any], object] = lambda _: None,
        seconds: float = inf,
        memory: float = inf,
    ) -> Result:
        """Return what the importable function returns there, or raise its OcrServeError, or a ChildError."""
        try:
            channel = self._watched(seconds, memory)
            channel.send((function, arguments))
            while isinstance(reply := channel.receive(), Question):
                channel.send(answer(reply.content))
        except HungUpError:
            raise HungUpError(f"exit status {self.stop()}") from None
        except BaseException:
            # What is left of its reply would be taken for the next one.
            self.stop()
            raise
        result: Result = reply[0]
        if reply[1]:
            raise reply[1]
        return result

    def call_once(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Then let the process end by itself, so that its libraries remove their temporary files."""
        try:
            return self.call(function, *arguments)
        finally:
            self.socket.close()
            self._process.wait()
            self.stop()

    def notify(self, function: Callable[[], object]) -> None:
        """Have it called, and do not wait. If that fails, the next call finds the process gone."""
        with suppress(HungUpError):
            Channel(self.socket).send((function, None))

    def kill(self) -> None:
        """For any thread. A call in flight raises HungUpError."""
        self._process.kill()
        self._process.wait()

    def stop(self) -> int:
        """Return its exit status, also if it has been stopped before."""
        with self.socket, self._process:
            self.kill()
        return self._process.returncode

    def _watched(self, seconds: float, memory: float) -> Channel:
        checked = time.monotonic()

        def check() -> None:
            nonlocal seconds, checked
            if (passed := time.monotonic() - checked) < CHECK_SECONDS:
                return
            # After a long gap it was this process that stood still, as after Ctrl-Z.
            seconds, checked = seconds - min(passed, 1), checked + passed
            if seconds < 0:
                raise OvertimeError
            with suppress(psutil.Error):
                if psutil.Process(self._process.pid).memory_info().rss > memory:
                    raise OverMemoryError

        with suppress(OSError):
            self.socket.settimeout(CHECK_SECONDS if min(seconds, memory) < inf else None)
        return Channel(self.socket, check, self._board)
