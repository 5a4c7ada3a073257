"""Reading files side by side, with a bounded number under way."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from ocrserve.batch.jobs import Job, attempt
from ocrserve.dataplane.admission import Ticket
from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document
from ocrserve.errors import OcrServeError

if TYPE_CHECKING:
    from ocrserve.dataplane.scheduler import Scheduler
    from ocrserve.repository.loading.snapshot import Model

Item = TypeVar("Item")
Result = TypeVar("Result")

# For each thread: results that may wait for the caller, or for a slow one before them, while the work goes on.
BACKLOG = 4


def read_files(
    scheduler: "Scheduler",
    model: "Model",
    jobs: Iterable[Job],
    options: ReadOptions,
    *,
    begin: Callable[[Job], Ticket] = lambda _: Ticket(),
    ordered: bool = True,
) -> Iterator[tuple[Job, Document | OcrServeError]]:
    """Yield each file's document, or why it has none."""

    def read_file(job: Job) -> Document:
        with job.open() as file:
            return scheduler.read(model, file, job.source, options, begin(job))

    return side_by_side(partial(attempt, read_file), jobs, scheduler.open_pages + 1, ordered=ordered)


def side_by_side(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, *, ordered: bool
) -> Iterator[tuple[Item, Result]]:
    """The threads are daemons, unlike an executor's, so that Ctrl-C waits for no request or stuck file."""
    window: dict[Future[Result], Item] = {}
    turns, abandoned = threading.Semaphore(threads), threading.Event()

    def run(future: Future[Result], item: Item) -> None:
        with turns:
            try:
                if abandoned.is_set():
                    raise CancelledError
                future.set_result(work(item))
            except BaseException as error:
                future.set_exception(error)

    def next_result() -> tuple[Item, Result]:
        finished = window if ordered else wait(window, return_when=FIRST_COMPLETED).done
        future = next(future for future in window if future in finished)
        return window.pop(future), future.result()

    try:
        for item in items:
            window[future := Future[Result]()] = item
            threading.Thread(target=run, args=(future, item), name="batch", daemon=True).start()
            if len(window) >= BACKLOG * threads:
                yield next_result()
        while window:
            yield next_result()
    finally:
        abandoned.set()
