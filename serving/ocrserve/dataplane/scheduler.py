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

import numpy as np

from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.feeders import Feeders
from ocrserve.dataplane.statistics import Statistics
from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document, Notice, Page, Quad
from ocrserve.document.warnings import unknown_options
from ocrserve.engines.base import QUEUED_RUNS, Engine
from ocrserve.errors import blamed_on
from ocrserve.inputs.decode import open_pages
from ocrserve.inputs.pages import Sheet, SourcePage
from ocrserve.limits import Limits
from ocrserve.ocr.network import Item, Mapper, Result
from ocrserve.ocr.shades import as_rgb
from ocrserve.outputs.pictures import picture_of
from ocrserve.repository.loading.snapshot import Model
from ocrserve.stages.base import Context, PageWork, Pipeline, Verdicts, run_stages
from ocrserve.tasks.finishing import finished

# Decoded pixels at once for each core: an A4 page at 600 DPI. A larger page waits until it is alone.
PIXELS_PER_CORE = 35_000_000
LINES_IN_BATCHES = 128
MAX_FEEDERS = 48
CHECK_SECONDS = 0.1
# Every `time_profile` has these keys.
ALWAYS_TIMED = ("decode", "det", "rec")
DAMAGED = "A picture on this page is damaged or cut short, so text may be missing. Get another copy of the file."

Finished = tuple[Page, dict[str, float]]


class Progress(NamedTuple):
    """Is told of a file's pages as they are read, in order, on the caller's thread.

    Pages that wait for a task's step over all of them come after that step, unless they are a `part`.
    """

    opened: Callable[[int], None]
    """Takes the number of pages to read."""
    finished: Callable[[Page], None]
    """Takes over the page's picture, which the document then lacks."""


class Scheduler:
    """A few pages are open at a time. Each hands its detection, then its lines, to the threads that feed the engine."""

    def __init__(self, engine: Engine, limits: Limits, statistics: Statistics | None = None) -> None:
        self.engine, self.limits, self.statistics = engine, limits, statistics or Statistics()
        # One more than cores, so that work is waiting while a page collects its results.
        self.open_pages = engine.threads + 1
        if engine.outruns_threads:
            # Each page waits for the device about as long as it computes.
            self.open_pages = min(2 * engine.threads, MAX_FEEDERS)
        self._cores = ThreadPoolExecutor(engine.threads + QUEUED_RUNS, "core")
        self._pages = ThreadPoolExecutor(self.open_pages, "page")
        # A line holds its thread while it waits for its batch to fill, so batches need far more threads than cores.
        self._lines = ThreadPoolExecutor(LINES_IN_BATCHES, "line") if engine.takes_batches else self._cores
        # Images of one line each have places of their own, and wait for no page.
        places = LINES_IN_BATCHES if engine.takes_batches else self.open_pages
        self._lone_lines = ThreadPoolExecutor(places, "crop"), places
        self._memory = PixelBudget(PIXELS_PER_CORE * (engine.threads + 1))
        self._feeders = Feeders(self._lines) if engine.outruns_threads else None
        self._unfinished: set[Future[Finished]] = set()
        self._open_files: list[BinaryIO] = []
        self._at_work: set[threading.Thread] = set()

    @property
    def busy(self) -> bool:
        return bool(self._unfinished)

    @contextmanager
    def open(self, file: BinaryIO, options: ReadOptions, limits: Limits) -> Iterator[list[SourcePage]]:
        """Open a file for `read_pages`."""
        self._open_files.append(file)
        try:
            with open_pages(file, options, limits, "shared" if self._feeders else "plain") as pages:
                yield pages
        finally:
            self._open_files.remove(file)

    def read(
        self,
        model: Model,
        file: BinaryIO,
        source: str,
        options: ReadOptions,
        ticket: Ticket | None = None,
        progress: Progress | None = None,
    ) -> Document:
        """Read a whole file. Errors name it by `source`."""
        started = time.perf_counter()
        with blamed_on(source), self.open(file, options, self.limits) as selected:
            if progress:
                progress.opened(len(selected))
            document = self.read_pages(model, selected, options, ticket, progress)
        seconds = {**document.time_profile, "all": time.perf_counter() - started}
        return replace(document, source=source, time_profile=seconds, page_count=selected[0].pages_in_file)

    def read_pages(
        self,
        model: Model,
        pages: Iterable[SourcePage],
        options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
        ticket: Ticket | None = None,
        progress: Progress | None = None,
    ) -> Document:
        ticket, verdicts = ticket or Ticket(), Verdicts()
        # Only a few are queued at a time, so that other documents get their turn in between.
        window: deque[Future[Finished]] = deque()
        results: list[Page] = []
        seconds = dict.fromkeys(ALWAYS_TIMED, 0.0)
        pool, places = (self._pages, self.open_pages) if model.pipeline.detector else self._lone_lines

        def collect() -> None:
            page, spent = _first_result(window, ticket)
            tell = progress.finished if progress and (options.part or not page.unfinished) else None
            results.append(replace(page, picture=None) if tell else page)
            seconds.update({stage: seconds.get(stage, 0) + taken for stage, taken in spent.items()})
            self.statistics.timed(model, spent)
            ticket.pages += bool(model.pipeline.detector)
            ticket.lines += len(page.lines)
            if tell:
                tell(page)

        try:
            for page in pages:
                if len(window) > places:
                    collect()
                window.append(future := pool.submit(self._read_page, model.pipeline, page, options, ticket, verdicts))
                self._unfinished.add(future)
                future.add_done_callback(self._unfinished.discard)
            while window:
                collect()
        except KeyboardInterrupt:
            ticket.cancel()
            raise
        finally:
            # The caller closes the file next, so no page may still be reading it.
            wait([future for future in window if not future.cancel()])
        about = "", self.engine.device, model.versions_used, seconds
        document = Document(
            *about,
            results,
            page_count=len(results),
            warnings=unknown_options(options),
            model_digests=model.digests_used,
        )
        whole = document if options.part else _whole(document, progress)
        if whole is not document:
            self.statistics.timed(model, {"all_pages": whole.time_profile["finish"] - seconds["finish"]})
        self.statistics.warned(model, [*whole.warnings, *(notice for page in whole.pages for notice in page.warnings)])
        return whole

    def close(self) -> None:
        """Drop the work that has not begun."""
        for pool in (self._pages, self._lone_lines[0], self._cores, self._lines):
            pool.shutdown(wait=False, cancel_futures=True)
        if self._feeders:
            self._feeders.close()

    def _read_page(
        self, pipeline: Pipeline, source: SourcePage, options: ReadOptions, ticket: Ticket, verdicts: Verdicts
    ) -> Finished:
        ticket.check()
        with self._memory.holding(source.pixel_count):
            ticket.check()
            ticket.started = ticket.started or time.monotonic()
            began = time.perf_counter()
            # Finding lines alone, and reading one, are about pixels.
            examine = source.examine if pipeline.detector and pipeline.recogniser else None
            sheet = examine() if examine else Sheet(source.decode())
            height, width = sheet.pixels.shape[:2]
            work = PageWork(sheet.pixels, Page(source.number, width, height), typed=sheet.typed)
            work.seconds["decode"] = time.perf_counter() - began
            picture = picture_of(sheet.pixels if sheet.typed else as_rgb(sheet.pixels)) if options.pictures else None
            damage = [Notice("damaged_page", DAMAGED, _quad(*box)) for box in sheet.damaged]
            del sheet
            self._at_work.add(threading.current_thread())
            try:
                self._run(pipeline, work, options, ticket, verdicts)
            finally:
                self._at_work.remove(threading.current_thread())
            return replace(work.page, picture=picture, warnings=[*damage, *work.page.warnings]), work.seconds

    def _run(
        self, pipeline: Pipeline, work: PageWork, options: ReadOptions, ticket: Ticket, verdicts: Verdicts
    ) -> None:
        # The pages of a file that is being opened are about to want the cores too.
        alone, networks = len(self._unfinished) <= 1 and len(self._open_files) <= 1, pipeline.networks
        cores, lines = self._spread(self._cores, ticket), self._spread(self._lines, ticket)
        if self._feeders and pipeline.detector and (recogniser := pipeline.recogniser):
            networks = {**networks, "rec": replace(recogniser, run_all=partial(lines, recogniser.network.run))}
        context = Context(networks, options, cores, lines, ticket.check, alone, verdicts)
        run_stages(pipeline.opening, work, context)
        stages = pipeline.stages[len(pipeline.opening) :]
        # A lone page is faster here, on many threads.
        if self._feeders and pipeline.detector and not work.skip_to and not alone:
            stages = self._feeders.run(pipeline, work, options, ticket.check)
        run_stages(stages, work, context)

    def _spread(self, pool: ThreadPoolExecutor, ticket: Ticket) -> Mapper:
        def spread(function: Callable[[Item], Result], items: Iterable[Item], /) -> Iterable[Result]:
            # While each core has a page and more are waiting, further threads would only hand the GIL to and fro.
            full = len(self._at_work) >= self.engine.threads and len(self._unfinished) > self.open_pages
            mapper = map if full and not self.engine.takes_batches else pool.map
            return mapper(partial(_unless_cancelled, ticket, function), items)

        return spread


def _whole(document: Document, progress: Progress | None) -> Document:
    whole = finished(document)
    if whole is document or not progress:
        return whole
    for page in whole.pages:
        progress.finished(page)
    return replace(whole, pages=[replace(page, picture=None) for page in whole.pages])


def _quad(left: float, top: float, right: float, bottom: float) -> Quad:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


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
