"""Lending out decoder processes, and deciding whether a file is to blame for the loss of one."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ocrserve.errors import InputError, OcrServeError
from ocrserve.inputs.worker import Job, accept, let_go, run
from ocrserve.processes.channel import ChildError, FaultError, HungUpError, OverMemoryError, OvertimeError
from ocrserve.processes.child import ONE_THREAD, Child

START_SECONDS = 60
# An ordinary page takes a tenth of this.
OVERDUE_SECONDS = 2
# About as long as a start takes. One process keeps up with a few cores, and a second costs 50 MiB.
PATIENCE_SECONDS = 0.4
ENVIRONMENT = ONE_THREAD | {
    "OMP_NUM_THREADS": "1",
    # glibc then returns the memory of a large image at once.
    "MALLOC_MMAP_THRESHOLD_": str(4 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(16 << 20),
    # And takes it in huge pages where Linux has them, which spares most page faults of a large scan.
    "GLIBC_TUNABLES": f"glibc.malloc.hugetlb=1:{os.environ.get('GLIBC_TUNABLES', '')}",
}


class WorkerLostError(InputError):
    """A decoder process that crashed, or had to be killed."""


class Worker(Child):
    def __init__(self, *, fresh: bool) -> None:
        """A fresh one is started for its first job, so nothing else can be to blame if it is lost."""
        try:
            super().__init__("ocrserve.inputs.worker", ENVIRONMENT)
        except OSError as error:
            raise OcrServeError(f"a decoder process did not start ({error}). Check the system's limits.") from None
        self.fresh = fresh
        # The file that the process has open, and for how many jobs it has had it.
        self.holds: object = None
        self.jobs_on_file = 0

    def run(self, job: Job, read: Callable[[tuple[int, int]], bytes], seconds: float, memory: int) -> Any:
        """A ChildError means that the job may not be to blame: an earlier file may have damaged the process."""
        try:
            self.call(accept, job, seconds=START_SECONDS, memory=memory)
        except ChildError:
            self.stop()
            if not self.fresh:
                raise
            raise OcrServeError("a decoder process did not start. Check the installation and the memory.") from None
        try:
            return self.call(run, answer=read, seconds=seconds, memory=memory)
        except FaultError as fault:
            # Decoders answer damage with any kind of exception.
            cause = f"{fault!s:.200}"
            raise InputError(f"it is damaged in a way that stops its decoder ({cause}). Export it again.") from None
        except OvertimeError:
            loss = f"decoding it took more than {seconds:g} s. Export it again, or raise --max-decode-seconds."
        except OverMemoryError:
            amount = f"{memory >> 20:,} MiB of memory"
            loss = f"decoding it took more than {amount}. Export it again, or raise --max-image-pixels."
        except HungUpError:
            if not self.fresh:
                raise
            loss = f"its decoder crashed ({_ending(self.stop())}). Export or scan it again."
        raise WorkerLostError(loss)


class Places:
    """Room for `size` jobs, and for as many again that are overdue, so that slow files do not stop all others."""

    def __init__(self, size: int) -> None:
        self._size, self._changed = size, threading.Condition()
        self._due: list[float] = []
        # Held while waiting, so that a file's next page cannot keep overtaking.
        self._turn = threading.Lock()

    @contextmanager
    def taken(self) -> Iterator[None]:
        with self._turn, self._changed:
            while len(self._due) >= 2 * self._size or sum(due > time.monotonic() for due in self._due) >= self._size:
                self._changed.wait(OVERDUE_SECONDS / 10)
            self._due.append(due := time.monotonic() + OVERDUE_SECONDS)
        try:
            yield
        finally:
            with self._changed:
                self._due.remove(due)
                self._changed.notify()


class Pool:
    """A process is started when none is idle, but the second only if the first keeps a job waiting.

    Jobs that are known to be long have `size` places of their own.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._places, self._long_places = Places(size), threading.Semaphore(size)
        # The garbage collector may close a file or a holder on a thread that has the lock.
        self._lock = threading.Condition(threading.RLock())
        self._idle: list[Worker] = []
        self._lent: set[Worker] = set()
        self._holders = 0

    @contextmanager
    def lend(self, file: object, *, fresh: bool, long: bool) -> Iterator[Worker]:
        with self._long_places if long else self._places.taken():
            with self._lock:
                self._lock.wait_for(lambda: fresh or self._idle or len(self._lent) != 1, PATIENCE_SECONDS)
                self._idle.sort(key=lambda worker: (worker.holds is not file, worker.holds is not None))
                # To a forked copy of this program none is alive, so it starts its own.
                if self._idle and (fresh := fresh or not self._idle[0].alive):
                    self._idle.pop(0).stop()
                self._lent.add(worker := self._idle.pop(0) if self._idle and not fresh else Worker(fresh=True))
            try:
                yield worker
            finally:
                with self._lock:
                    self._lent.remove(worker)
                    worker.fresh = False
                    if worker.alive and len(self._idle) < 2 * self.size:
                        self._idle.insert(0, worker)
                    else:
                        worker.stop()
                    self._lock.notify_all()

    def start_early(self) -> None:
        # The first file meets the same failure, and reports it.
        with self._lock, suppress(OcrServeError):
            if not self._idle and not self._lent:
                self._idle.append(Worker(fresh=False))

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            self.start_early()
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._end_all()

    def release(self, file: object) -> None:
        """Busy workers have moved on to other files already."""
        with self._lock:
            for worker in self._idle:
                if worker.holds is file:
                    worker.holds = None
                    worker.notify(let_go)

    def _end_all(self) -> None:
        while self._idle:
            self._idle.pop().stop()
        for worker in self._lent:
            worker.fresh = False
            worker.kill()


def _ending(status: int) -> str:
    if status == -signal.SIGKILL:
        return "it was killed, perhaps for lack of memory"
    return signal.strsignal(-status) or "a signal" if status < 0 else f"exit status {status}"
