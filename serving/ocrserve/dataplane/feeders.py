"""Feeding a GPU from processes. Boxes, crops and text are mostly Python, which threads can only take turns at."""

import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Executor

from ocrserve.dataplane import feeder
from ocrserve.document.options import ReadOptions
from ocrserve.errors import OcrServeError
from ocrserve.ocr.network import Pixels
from ocrserve.processes.channel import ChildError
from ocrserve.processes.child import Child
from ocrserve.stages.base import PageWork, Pipeline, Stage

# An A4 page at 300 DPI without its typed text, or the lines that a feeder sends together. Only used parts count.
BOARD_BYTES = 32 << 20


class _Feeder(Child):
    def __init__(self) -> None:
        super().__init__("ocrserve.dataplane.feeder", board_bytes=BOARD_BYTES)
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
        """Take a page after the opening stages, and return those that are left. `check` ends the page by raising."""

        def answer(question: tuple[str, Sequence[Pixels]]) -> object:
            check()
            name, batches = question
            # A lone batch needs no other thread.
            return list((self._batches.map if batches[1:] else map)(pipeline.networks[name].network.run, batches))

        child, sent = self._take(), feeder.portable(pipeline)
        changed, child.holds = None if child.holds() is pipeline else sent, weakref.ref(pipeline)
        try:
            work.page, work.seconds = child.call(feeder.run, changed, work, options, answer=answer)
        except ChildError as error:
            raise OcrServeError(f"the process that read it failed ({error}). Check the memory.") from None
        finally:
            with self._lock:
                self._idle.append(child)
            if self._closed:
                self.close()
        return pipeline.stages[len(pipeline.opening) + len(sent.stages) :]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().stop()

    def _take(self) -> _Feeder:
        with self._lock:
            while self._idle:
                if (child := self._idle.pop()).alive:
                    return child
                child.stop()
        return _Feeder()
