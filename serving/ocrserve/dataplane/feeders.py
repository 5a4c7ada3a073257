"""Feeding a GPU from processes. Boxes, crops and text are mostly Python, which threads can only take turns at."""

import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Executor

from ocrserve.dataplane.feeder import Batches, portable
from ocrserve.errors import OcrServeError
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.pipeline import PageText, Pipeline
from ocrserve.processes.channel import Channel, HungUpError
from ocrserve.processes.child import Child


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

    def read(self, pipeline: Pipeline, image: Pixels, check: Callable[[], None]) -> tuple[PageText, float]:
        """Also return the seconds of detection. `check` ends the page by raising."""
        feeder = self._take()
        try:
            feeder.channel.send((None if feeder.holds() is pipeline else portable(pipeline), image))
            feeder.holds = weakref.ref(pipeline)
            while isinstance(answer := feeder.channel.receive(), Batches):
                check()
                stage = pipeline.detector if answer.for_detector else pipeline.recogniser
                assert stage
                # A lone batch needs no other thread.
                spread = self._batches.map if answer.batches[1:] else map
                feeder.channel.send(list(spread(stage.network.run, answer.batches)))
        except BaseException as error:
            status = feeder.stop()
            if isinstance(error, HungUpError):
                raise OcrServeError(f"the process that read it ended with status {status}. Check the memory.") from None
            raise
        with self._lock:
            self._idle.append(feeder)
        if self._closed:
            self.close()
        return answer[0], answer[1]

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
