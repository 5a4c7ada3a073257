"""Running pages through a pipeline, with every core busy and memory bounded."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import BinaryIO, NamedTuple

from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.feeders import Feeders
from ocrserve.document.tree import Document, Page
from ocrserve.engines.base import Engine
from ocrserve.errors import blamed_on
from ocrserve.inputs.decode import open_pages
from ocrserve.inputs.selection import PageOptions, SourcePage
from ocrserve.limits import Limits
from ocrserve.ocr.network import Item, Mapper, Pixels, Result
from ocrserve.ocr.pipeline import PageText, Pipeline
from ocrserve.outputs.pictures import picture_of
from ocrserve.repository.loading.snapshot import Model

# Decoded pixels at once for each core: an A4 page at 600 DPI. A larger page waits until it is alone.
PIXELS_PER_CORE = 35_000_000
LINES_IN_BATCHES = 128
MAX_FEEDERS = 48
CHECK_SECONDS = 0.1
STAGES = ("decode", "det", "rec")

Seconds = dict[str, float]


class Progress(NamedTuple):
    """Is told of a file's pages as they are read, in order, on the caller's thread."""

    opened: Callable[[int], None]
    """Takes the number of pages to read."""
    finished: Callable[[Page], None]
    """Takes over the page's picture, which the document then lacks."""


class Reader:
    """A few pages are open at a time. Each hands its detection, then its lines, to the threads that feed the engine."""

    def __init__(self, engine: Engine, limits: Limits) -> None:
        self.engine, self.limits = engine, limits
        # One more than cores, so that work is waiting while a page collects its results.
        self.open_pages = engine.threads + 1
        if engine.outruns_threads:
            # Each page waits for the device about as long as it computes.
            self.open_pages = min(2 * engine.threads, MAX_FEEDERS)
        # And here so that a line is waiting whenever the engine finishes one.
        self._cores = ThreadPoolExecutor(engine.threads + 1, "core")
        self._pages = ThreadPoolExecutor(self.open_pages, "page")
        # A line holds its thread while it waits for its batch to fill, so batches need far more threads than cores.
        self._lines = ThreadPoolExecutor(LINES_IN_BATCHES, "line") if engine.takes_batches else self._cores
        # Images of one line each have places of their own, and wait for no page.
        places = LINES_IN_BATCHES if engine.takes_batches else self.open_pages
        self._lone_lines = ThreadPoolExecutor(places, "crop"), places
        self._memory = PixelBudget(PIXELS_PER_CORE * (engine.threads + 1))
        self._feeders = Feeders(self._lines) if engine.outruns_threads else None
        self._unfinished: set[Future[tuple[Page, Seconds]]] = set()

    def read(
        self,
        model: Model,
        file: BinaryIO,
        source: str,
        options: PageOptions,
        ticket: Ticket | None = None,
        progress: Progress | None = None,
    ) -> Document:
        """Read a whole file. Errors name it by `source`."""
        started = time.perf_counter()
        with blamed_on(source), open_pages(file, options, self.limits) as selected:
            if progress:
                progress.opened(len(selected))
            results = self.read_pages(model, selected, ticket, pictures=options.pictures, progress=progress)
        stages = (*STAGES, "ser") if model.extractor else STAGES
        seconds = {stage: sum(spent[stage] for _, spent in results) for stage in stages}
        seconds["all"] = time.perf_counter() - started
        return Document(source, self.engine.device, model.versions_used, seconds, [page for page, _ in results])

    def read_pages(
        self,
        model: Model,
        pages: Iterable[SourcePage],
        ticket: Ticket | None = None,
        *,
        pictures: bool = False,
        progress: Progress | None = None,
    ) -> list[tuple[Page, Seconds]]:
        ticket = ticket or Ticket()
        # Only a few are queued at a time, so that other documents get their turn in between.
        window: deque[Future[tuple[Page, Seconds]]] = deque()
        results = []
        pool, places = (self._pages, self.open_pages) if model.pipeline.detector else self._lone_lines

        def collect() -> None:
            page, seconds = _first_result(window, ticket)
            results.append((replace(page, picture=None) if progress else page, seconds))
            ticket.pages += bool(model.pipeline.detector)
            ticket.lines += len(page.lines)
            if progress:
                progress.finished(page)

        try:
            for page in pages:
                if len(window) > places:
                    collect()
                window.append(future := pool.submit(self._read_page, model, page, ticket, pictures))
                self._unfinished.add(future)
                future.add_done_callback(self._unfinished.discard)
            while window:
                collect()
            return results
        finally:
            # The caller closes the file next, so no page may still be reading it.
            wait([future for future in window if not future.cancel()])

    def close(self) -> None:
        """Drop the work that has not begun."""
        for pool in (self._pages, self._lone_lines[0], self._cores, self._lines):
            pool.shutdown(wait=False, cancel_futures=True)
        if self._feeders:
            self._feeders.close()

    def _read_page(self, model: Model, page: SourcePage, ticket: Ticket, picture: bool) -> tuple[Page, Seconds]:
        pipeline = model.pipeline
        ticket.check()
        with self._memory.holding(page.pixel_count):
            ticket.check()
            ticket.started = ticket.started or time.monotonic()
            started = time.perf_counter()
            image = page.decode()
            decoded = time.perf_counter()
            (lines, rotation), detecting = self._read_pixels(pipeline, image, ticket)
            reading = time.perf_counter() - decoded - detecting if pipeline.recogniser else 0.0
            seconds = {"decode": decoded - started, "det": detecting, "rec": reading}
            shown = picture_of(image) if picture else None
            result = Page(page.number, image.shape[1], image.shape[0], lines, shown, rotation)
            if model.extractor:
                started = time.perf_counter()
                result = replace(result, fields=model.extractor.fields(result))
                seconds["ser"] = time.perf_counter() - started
            return result, seconds

    def _read_pixels(self, pipeline: Pipeline, image: Pixels, ticket: Ticket) -> tuple[PageText, float]:
        """Also return the seconds of detection."""
        alone, lines = len(self._unfinished) <= 1, _spread(self._lines, ticket)
        if self._feeders and pipeline.detector:
            if not alone:
                return self._feeders.read(pipeline, image, ticket.check)
            if recogniser := pipeline.recogniser:
                together = replace(recogniser, run_all=partial(lines, recogniser.network.run))
                pipeline = replace(pipeline, recogniser=together)
        began = time.perf_counter()
        found = pipeline.find(image, _spread(self._cores, ticket), alone=alone)
        detecting = time.perf_counter() - began
        return pipeline.read(image, found, lines), detecting


def _spread(pool: ThreadPoolExecutor, ticket: Ticket) -> Mapper:
    def spread(function: Callable[[Item], Result], items: Iterable[Item], /) -> Iterable[Result]:
        return pool.map(partial(_unless_cancelled, ticket, function), items)

    return spread


def _first_result(window: deque[Future[Result]], ticket: Ticket) -> Result:
    # A request that is cancelled while it waits for its turn gives up its place at once.
    while not (wait([window[0]], CHECK_SECONDS).done or window[0].cancelled()):
        ticket.check()
    return window.popleft().result()


def _unless_cancelled(ticket: Ticket, function: Callable[[Item], Result], item: Item) -> Result:
    ticket.check()
    return function(item)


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
