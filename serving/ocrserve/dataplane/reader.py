"""Running pages through a pipeline, with every core busy and memory bounded."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import BinaryIO

from ocrserve.backends.engine import Engine
from ocrserve.documents.decode import open_pages
from ocrserve.documents.document import Document, Page
from ocrserve.documents.selection import PageOptions, SourcePage
from ocrserve.errors import blamed_on
from ocrserve.limits import Limits
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.pipeline import Pipeline
from ocrserve.ocr.results import Line
from ocrserve.repository.models import Model, Snapshot

# Decoded pixels at once for each core: an A4 page at 600 DPI. A larger page waits until it is alone.
PIXELS_PER_CORE = 35_000_000
STAGES = ("decode", "det", "rec")

Seconds = dict[str, float]


class Reader:
    """A few pages are open at a time. Each hands its detection, then its lines, to one pool with a thread a core."""

    def __init__(self, engine: Engine, limits: Limits) -> None:
        self.engine, self.limits = engine, limits
        # One more than cores, so that work is waiting while a page collects its results.
        self.open_pages = engine.threads + 1
        # And here so that a line is waiting whenever the engine finishes one.
        self._cores = ThreadPoolExecutor(engine.threads + 1, "core")
        self._pages = ThreadPoolExecutor(self.open_pages, "page")
        self._memory = PixelBudget(PIXELS_PER_CORE * self.open_pages)
        self._unfinished: set[Future[tuple[Page, Seconds]]] = set()

    def read(self, model: Model, file: BinaryIO, source: str, options: PageOptions) -> Document:
        """Read a whole file. Errors name it by `source`."""
        started = time.perf_counter()
        pages, seconds = [], dict.fromkeys(STAGES, 0.0)
        with blamed_on(source), open_pages(file, options, self.limits) as selected:
            for page, spent in self.read_pages(model, selected):
                pages.append(page)
                seconds = {stage: seconds[stage] + spent[stage] for stage in STAGES}
        seconds["all"] = time.perf_counter() - started
        return Document(source, self.engine.device, model.versions_used, seconds, pages)

    def read_pages(self, model: Model, pages: Iterable[SourcePage]) -> list[tuple[Page, Seconds]]:
        # Only a few are queued at a time, so that other documents get their turn in between.
        window: deque[Future[tuple[Page, Seconds]]] = deque()
        results = []
        try:
            for page in pages:
                if len(window) > self.open_pages:
                    results.append(window.popleft().result())
                window.append(future := self._pages.submit(self._read_page, model.pipeline, page))
                self._unfinished.add(future)
                future.add_done_callback(self._unfinished.discard)
            return results + [future.result() for future in window]
        finally:
            # The caller closes the file next, so no page may still be reading it.
            wait([future for future in window if not future.cancel()])

    def warm_up(self, snapshot: Snapshot) -> None:
        models = (model for versions in snapshot.live.values() for model in versions.values())
        networks = {id(network): network for model in models for network in model.networks}
        list(self._cores.map(lambda job: job(), [job for network in networks.values() for job in network.warm_ups()]))

    def close(self) -> None:
        """Drop the work that has not begun."""
        self._pages.shutdown(wait=False, cancel_futures=True)
        self._cores.shutdown(cancel_futures=True)

    def _read_page(self, pipeline: Pipeline, page: SourcePage) -> tuple[Page, Seconds]:
        with self._memory.holding(page.pixel_count):
            image, found, seconds = self._cores.submit(self._decode_and_find, pipeline, page).result()
            started = time.perf_counter()
            lines = pipeline.read(image, found, self._cores.map)
            seconds["rec"] = time.perf_counter() - started if pipeline.recogniser else 0.0
            return Page(page.number, image.shape[1], image.shape[0], lines), seconds

    def _decode_and_find(self, pipeline: Pipeline, page: SourcePage) -> tuple[Pixels, Sequence[Line], Seconds]:
        started = time.perf_counter()
        image = page.decode()
        decoded = time.perf_counter()
        found = pipeline.find(image, alone=len(self._unfinished) <= 1)
        return image, found, {"decode": decoded - started, "det": time.perf_counter() - decoded}


class PixelBudget:
    def __init__(self, pixels: int) -> None:
        self._total = self._free = pixels
        self._released = threading.Condition()
        # Held while waiting, so that small pages cannot keep overtaking a large one.
        self._turn = threading.Lock()

    @contextmanager
    def holding(self, pixels: int) -> Iterator[None]:
        pixels = min(pixels, self._total)
        with self._turn, self._released:
            self._released.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        try:
            yield
        finally:
            with self._released:
                self._free += pixels
                self._released.notify()
