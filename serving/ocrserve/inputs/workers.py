"""Starting, watching and lending out decoder processes."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from ocrserve.errors import InputError, OcrServeError
from ocrserve.processes.channel import Channel, HungUpError, Job, Read

START_SECONDS = 60
CHECK_SECONDS = 0.1
SOCKET_BYTES = 1 << 20
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # glibc then returns the memory of a large image at once.
    "MALLOC_MMAP_THRESHOLD_": str(4 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(16 << 20),
}


class WorkerLostError(InputError):
    """A decoder process that crashed, or had to be killed."""


class Worker:
    def __init__(self, *, fresh: bool = True) -> None:
        """A fresh one is started for its first job, so nothing else can be to blame if it is lost."""
        # The file that the process has open, and for how many jobs it has had it.
        self.holds: object = None
        self.jobs_on_file = 0
        self._fresh = fresh
        self._accepted = False
        self._seconds = self._spent = self._checked = self._memory = 0.0
        self._socket, theirs = socket.socketpair()
        with theirs:
            theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BYTES)
            self._process = subprocess.Popen(
                # With -P, a numpy.py among the user's files is not imported.
                [sys.executable, "-P", "-m", "ocrserve.inputs.worker", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))},
                start_new_session=True,
            )
        self._socket.settimeout(CHECK_SECONDS)
        self._channel = Channel(self._socket, self._check)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job, read: Callable[[Read], bytes], seconds: float, memory: int) -> tuple[Any, Any] | None:
        """Return the result and the error; or None if the process was lost and the job may not be to blame."""
        try:
            self._accepted, self._memory = False, memory
            self._allow(START_SECONDS)
            self._channel.send(job)
            self._channel.receive()
            self._accepted = True
            self._allow(seconds)
            while isinstance(answer := self._channel.receive(), Read):
                self._channel.send(read(answer))
        except BaseException as error:
            self.kill()
            if not isinstance(error, HungUpError | WorkerLostError):
                raise
            # An earlier file may have left the process damaged.
            if not self._fresh and (isinstance(error, HungUpError) or not self._accepted):
                return None
            if not self._accepted:
                raise OcrServeError("a decoder process did not start. Check the installation and the memory.") from None
            if isinstance(error, WorkerLostError):
                raise
            raise WorkerLostError(f"its decoder crashed ({self._ending()}). Export or scan it again.") from None
        self._fresh = False
        return answer[0], answer[1]

    def let_go(self) -> None:
        self.holds = None
        self._allow(START_SECONDS)
        with suppress(HungUpError):
            self._channel.send(None)

    def kill(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._socket.close()

    def _allow(self, seconds: float) -> None:
        self._seconds, self._spent, self._checked = seconds, 0, time.monotonic()

    def _check(self) -> None:
        if (passed := time.monotonic() - self._checked) < CHECK_SECONDS:
            return
        self._checked += passed
        # After a long gap it was this process that stood still, as after Ctrl-Z.
        self._spent += min(passed, 1)
        if self._spent > self._seconds:
            raise WorkerLostError(
                f"decoding it took more than {self._seconds:g} s. Export it again, or raise --max-decode-seconds."
            )
        with suppress(psutil.Error):
            if psutil.Process(self._process.pid).memory_info().rss > self._memory:
                raise WorkerLostError(
                    f"decoding it took more than {int(self._memory) >> 20:,} MiB of memory. "
                    "Export it again, or raise --max-image-pixels."
                )

    def _ending(self) -> str:
        status = self._process.returncode
        if status == -signal.SIGKILL:
            return "it was killed, perhaps for lack of memory"
        return signal.strsignal(-status) or "a signal" if status < 0 else f"exit status {status}"


class Pool:
    """A process is started when none is idle, up to `size`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._places = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._started = False

    @contextmanager
    def lend(self, file: object, *, fresh: bool = False) -> Iterator[Worker]:
        with self._places:
            worker = self._take(file)
            if worker and fresh:
                worker.kill()
            if not worker or fresh:
                worker = _fresh_worker()
            try:
                yield worker
            finally:
                if worker.alive:
                    with self._lock:
                        self._idle.insert(0, worker)

    def start_early(self) -> None:
        # The first file meets the same failure, and reports it.
        with self._lock, suppress(OSError):
            if not self._started:
                self._started = True
                self._idle.append(Worker(fresh=False))

    def release(self, file: object) -> None:
        """Busy workers have moved on to other files already."""
        with self._lock:
            for worker in self._idle:
                if worker.holds is file:
                    worker.let_go()

    def _take(self, file: object) -> Worker | None:
        with self._lock:
            self._started = True
            self._idle.sort(key=lambda worker: (worker.holds is not file, worker.holds is not None))
            return self._idle.pop(0) if self._idle else None


def _fresh_worker() -> Worker:
    try:
        return Worker()
    except OSError as error:
        raise OcrServeError(f"a decoder process did not start ({error}). Check the system's limits.") from None
