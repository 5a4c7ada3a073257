"""Feeding a GPU from processes. Boxes, crops and text are mostly Python, which threads can only take turns at."""

import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Executor

from ocrserve.dataplane.feeder import Batches, portable
from ocrserve.document.options import ReadOptions
from ocrserve.errors import OcrServeError
from ocrserve.processes.channel import Channel, HungUpError
from ocrserve.processes.child import Child
from ocrserve.stages.base import PageWork, Pipeline, Stage


class _Feeder(Child):
    def __init__(self) -> None:
        super().__init__("ocrserve.dataplane.feeder")
        self.channel = Channel(self.socket)
        self.holds: Callable[[], Pipeline | None] = lambda: None


class Feeders:
    """There is a process for each page that is open at once. They start as they are needed, and are kept."""

    def __init__(self, batches: Executor) -> None:
        self._batches = batches
        self._lock = threading.Lock()
        self._idle: list[_Feeder] = []
        self._closed = False

    def run(
        self, pipeline: Pipeline, work: PageWork, options: ReadOptions, check: Callable[[], None]
    ) -> tuple[Stage, ...]:
        """Return the stages that are left for the caller. `check` ends the page by raising."""
        feeder, sent = self._take(), portable(pipeline)
        try:
            feeder.channel.send((None if feeder.holds() is pipeline else sent, work, options))
            feeder.holds = weakref.ref(pipeline)
            while isinstance(answer := feeder.channel.receive(), Batches):
                check()
                # A lone batch needs no other thread.
                spread = self._batches.map if answer.batches[1:] else map
                feeder.channel.send(list(spread(pipeline.networks[answer.network].network.run, answer.batches)))
        except BaseException as error:
            status = feeder.stop()
            if isinstance(error, HungUpError):
                raise OcrServeError(f"the process that read it ended with status {status}. Check the memory.") from None
            raise
        with self._lock:
            self._idle.append(feeder)
        if self._closed:
            self.close()
        work.page, work.seconds = answer
        return pipeline.stages[len(sent.stages) :]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().stop()

    def _take(self) -> _Feeder:
        with self._lock:
            while self._idle:
                if (feeder := self._idle.pop()).alive:
                    return feeder
                feeder.stop()
        return _Feeder()
