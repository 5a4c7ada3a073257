"""Reading one job, from its first page that is not stored."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, Any

from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.scheduler import Progress, Scheduler
from ocrserve.document.codec import json_bytes
from ocrserve.document.tree import Page
from ocrserve.errors import NotFoundError, UnavailableError, blamed_on
from ocrserve.jobs.job import Job
from ocrserve.jobs.readers import about, reader_for
from ocrserve.logs import fields
from ocrserve.outputs.base import Original
from ocrserve.repository.loading.snapshot import Model, Snapshot

if TYPE_CHECKING:
    from ocrserve.jobs.store import Store

logger = logging.getLogger(__name__)

# Each piece of a job's work waits at most so long for requests, so that it also ends on a server that is never idle.
PATIENCE_SECONDS, LOOK_SECONDS = 0.5, 0.01


@dataclass(eq=False, kw_only=True)
class Yielding(Ticket):
    """For a scheduler that no request uses, as it holds up the thread that checks it."""

    requests_wait: Callable[[], bool]

    def check(self) -> None:
        until = time.monotonic() + PATIENCE_SECONDS
        while self.requests_wait() and not self.cancelled and time.monotonic() < until:
            time.sleep(LOOK_SECONDS)
        super().check()


def with_its_model(job: Job, store: "Store", snapshot: Snapshot, device: str) -> tuple[Job, Model]:
    """It starts again if the versions that read its pages are no longer served here."""
    # A version that has been rolled back only answers those who name it.
    live = [model for versions in snapshot.live.values() for model in versions.values()]
    for model in snapshot.models if job.version else live:
        if about(model, device).items() <= job.head.items():
            return job, model
    try:
        model = reader_for(snapshot, snapshot.model(job.model, job.version))
    except UnavailableError as error:
        raise NotFoundError(error) from None
    if job.pages_done:
        logger.info("The job starts again, as its model versions are gone.", extra=fields(event="job", job=job.id))
    job = replace(job, head=job.head | about(model, device) | {"time_profile": {}}, pages_done=0)
    store.start_again(job)
    return job, model


def read_rest(job: Job, store: "Store", model: Model, original: Original, scheduler: Scheduler, ticket: Ticket) -> Job:
    """Each page is stored as it is finished, in order."""
    began, places = time.perf_counter(), count(job.pages_done)
    options = replace(original.options, pictures=False, part=True)

    def head(stages: dict[str, float]) -> dict[str, Any]:
        seconds = Counter(job.head["time_profile"])
        seconds.update(stages | {"all": time.perf_counter() - began})
        return job.head | {"time_profile": seconds}

    def finished(page: Page) -> None:
        store.add_page(job, next(places), json_bytes(page), head({}))
        scheduler.statistics.read_for_job(model, len(page.lines))

    with blamed_on(job.source), scheduler.open(original.open(), options, original.limits) as pages:
        rest = scheduler.read_pages(model, pages[job.pages_done :], options, ticket, Progress(lambda _: None, finished))
    return replace(job, head=head(dict(rest.time_profile)))
