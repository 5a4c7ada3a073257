"""One server's share of the queue: it reads a job at a time, keeps its lease, and erases those whose time is up."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.plane import DataPlane
from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.errors import CancelledError, OcrServeError, StoreError, unexpected_errors_logged
from ocrserve.jobs.job import Job
from ocrserve.jobs.keeper import Keeper
from ocrserve.jobs.readers import models_asked
from ocrserve.jobs.reading import Yielding, read_rest, with_its_model
from ocrserve.logs import fields, reason_of

logger = logging.getLogger(__name__)

POLL_SECONDS = 1.0
RENEWALS_PER_LEASE = 5
MAX_DEATHS = 3
WARNING_SECONDS, BROKEN_SECONDS = 300, 60


class KillsServersError(OcrServeError):
    pass


class Worker:
    def __init__(self, keeper: Keeper, plane: DataPlane, requests: Scheduler) -> None:
        self.keeper, self._plane, self._requests = keeper, plane, requests
        # Threads of its own, so that no request waits for a place behind a job's pages.
        self._scheduler = Scheduler(requests.engine, requests.limits, requests.statistics)
        self._stopped = threading.Event()
        self._reading: tuple[str, Ticket] | None = None
        self._next_warning = self._broken_until = 0.0
        self.unfinished = 0
        """In the whole store. It is noted as it goes, so that no scrape of the metrics waits for the store."""

    @property
    def broken(self) -> bool:
        return time.monotonic() < self._broken_until

    @contextmanager
    def running(self) -> Iterator[None]:
        beat = min(self.keeper.settings.job_lease_seconds / RENEWALS_PER_LEASE, 2 * POLL_SECONDS)
        loops = [
            (self._work, lambda: self.keeper.arrival.wait(POLL_SECONDS)),
            (self._renew, lambda: self._stopped.wait(beat)),
            (self._sweep, lambda: self._stopped.wait(2 * POLL_SECONDS)),
        ]
        threads = [threading.Thread(target=self._repeat, args=loop, name="job", daemon=True) for loop in loops]
        with closing(self._scheduler), closing(self.keeper):
            logger.info("Jobs are kept in %s.", self.keeper.place)
            for thread in threads:
                thread.start()
            try:
                yield
            finally:
                self._stopped.set()
                self.keeper.arrival.set()
                self._hand_over()
                for thread in threads:
                    thread.join()
                # It may have taken one more in between.
                self._hand_over()

    @property
    def _stopping(self) -> bool:
        return self._stopped.is_set() or self._plane.queue.closed

    def _repeat(self, step: Callable[[], None], pause: Callable[[], object]) -> None:
        while not self._stopped.is_set():
            try:
                if self.keeper.in_use():
                    step()
            except StoreError as error:
                self._broken_until = time.monotonic() + BROKEN_SECONDS
                if time.monotonic() >= self._next_warning:
                    self._next_warning = time.monotonic() + WARNING_SECONDS
                    logger.warning("%s Jobs wait until then, and all else is served.", error)
            except Exception:
                logger.exception("The work on jobs failed.")
            pause()

    def _work(self) -> None:
        self.keeper.arrival.clear()
        while not self._stopping and (job := self.keeper.store.claim(self._served())):
            self._reading = job.id, (ticket := Yielding(requests_wait=lambda: self._requests.busy))
            try:
                with suppress(CancelledError):
                    self._settle(job, ticket)
            finally:
                self._reading = None

    def _settle(self, job: Job, ticket: Ticket) -> None:
        failure = None
        try:
            with unexpected_errors_logged():
                job = self._read(job, ticket)
        except (CancelledError, StoreError):
            raise
        except OcrServeError as error:
            # A signal to all of the server's processes is not the job's fault.
            if self._stopping:
                return
            failure = error.detached()
        self.keeper.store.end(job, str(failure) if failure else None)
        if failure is None:
            logger.info("The job is done.", extra=_about(job, pages=job.page_count))
        else:
            logger.warning("The job failed.", extra=_about(job, reason=reason_of(failure)))

    def _read(self, job: Job, ticket: Ticket) -> Job:
        if self._stopping:
            ticket.cancel()
        if job.deaths >= MAX_DEATHS:
            raise KillsServersError(
                f"{job.source}: it keeps killing the server, which died {job.deaths} times in a row with "
                f"{job.pages_done} pages done. Check the server's memory, or send it with a lower dpi or other pages."
            )
        store = self.keeper.store
        job, model = with_its_model(job, store, self._plane.snapshot, self._plane.device)
        logger.info("The job is being read.", extra=_about(job, pages_done=job.pages_done, pages=job.page_count))
        return read_rest(job, store, model, self.keeper.original(job), self._scheduler, ticket)

    def _renew(self) -> None:
        # Before the store is asked, as a job that is taken later would not be in its answer.
        reading = self._reading
        if self._stopping:
            self._hand_over()
            return
        held = self.keeper.store.renew()
        if reading and reading[0] not in held:
            reading[1].cancel()

    def _sweep(self) -> None:
        store = self.keeper.store
        for id in store.fail_unserved(self._served()):
            logger.warning("The job failed.", extra=fields(event="job", job=id, reason="not_found"))
        for id in store.sweep():
            logger.info("The job was erased, as its time is up.", extra=fields(event="job", job=id))
        self.keeper.passwords.forget_all_but(store.with_passwords)
        self.unfinished = store.unfinished()

    def _hand_over(self) -> None:
        if reading := self._reading:
            reading[1].cancel()
        # Without the store, the lease runs out by itself.
        with suppress(StoreError):
            if self.keeper.in_use():
                self.keeper.store.release()

    def _served(self) -> list[str]:
        return list({model.name for model in self._plane.snapshot.models})


def _about(job: Job, **more: object) -> dict[str, Any]:
    return fields(event="job", job=job.id, key=job.owner, models=models_asked(job), **more)
