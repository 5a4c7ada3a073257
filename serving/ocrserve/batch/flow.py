"""One batch, wherever its files are read."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ocrserve.batch.filing import Filing
from ocrserve.batch.finding import find_documents
from ocrserve.batch.jobs import Job, Outcome, PassingError, Reading, attempt, is_passing
from ocrserve.batch.output.destinations import Destination
from ocrserve.batch.parts import Selection
from ocrserve.batch.recipes import Recipe
from ocrserve.batch.scratch import scratch_folder
from ocrserve.batch.tally import Tally
from ocrserve.document.warnings import counted, summaries
from ocrserve.errors import InputError, OcrServeError
from ocrserve.inputs.decode import KINDS

logger = logging.getLogger(__name__)


class Runner(Protocol):
    def expected(self) -> Recipe | None:
        """Refuse a wrong setup, and say how files would be read. This loads no model."""

    def start(self) -> Recipe | None:
        """Get ready to read, and say how files will be read if that is known better now."""

    def read(self, jobs: Iterable[Job], tally: Tally, *, ordered: bool) -> Generator[tuple[Job, Outcome]]:
        """Yield each file once. A failure that is not one file's is raised."""

    def close(self) -> None: ...


@dataclass
class Batch:
    runner: Runner
    destination: Destination
    selection: Selection
    complain: Callable[[OcrServeError], None]
    progress: Callable[[Tally], AbstractContextManager[None]]
    filing: Filing | None = None
    tally: Tally = field(default_factory=Tally)

    def run(self, inputs: Sequence[Path]) -> None:
        with closing(self.runner), closing(self.destination), scratch_folder() as spool:
            expected = self.runner.expected()
            self._open(inputs)
            jobs = deque(self._spooled(self._not_done(self._named(self._find(inputs)), expected), spool))
            self._drop_until_one_opens(jobs)
            if not jobs:
                return
            if (actual := self.runner.start()) != expected:
                jobs = deque(self._not_done(jobs, actual))
            self._read(jobs)

    def _open(self, inputs: Sequence[Path]) -> None:
        if self.filing:
            self.filing.open(inputs)
        self.destination.open()

    @property
    def _closed(self) -> list[Path]:
        return self.filing.folders if self.filing else []

    def _named(self, jobs: Iterable[Job]) -> Iterable[Job]:
        return self.filing.named(jobs) if self.filing else jobs

    def _skip(self, paths: Sequence[Path]) -> None:
        self.tally.skipped += len(paths)
        self.destination.skipped(paths)

    def _find(self, inputs: Sequence[Path]) -> list[Job]:
        found = find_documents(inputs, self.destination.folder, *self._closed)
        self._skip(found.skipped)
        if found.results:
            logger.info("Left out, as results of an earlier batch: %d files", found.results)
        if not found.jobs and not found.unreadable:
            raise InputError(f"There is no {KINDS} file in {', '.join(map(str, inputs))}. Check the folder.")
        self.destination.admit(found.jobs)
        for folder, message in zip(found.closed_folders, found.unreadable, strict=True):
            self._report(Job(folder, folder), InputError(message))
        return found.jobs

    def _not_done(self, jobs: Iterable[Job], recipe: Recipe | None) -> Iterator[Job]:
        for job in jobs:
            if self.destination.is_done(job, recipe):
                self._pass_over(job)
            else:
                yield job

    def _spooled(self, jobs: Iterable[Job], folder: Callable[[], Path]) -> Iterator[Job]:
        for job in jobs:
            if isinstance(spooled := attempt(lambda job: job.spooled(folder), job), Job):
                yield spooled
            else:
                self._fail(job, spooled)

    def _drop_until_one_opens(self, jobs: deque[Job]) -> None:
        """So that files that are refused do not cost the time and memory of loading models."""
        while jobs and isinstance(error := attempt(self.selection.opened, jobs[0]), OcrServeError):
            self._fail(jobs.popleft(), error)

    def _read(self, jobs: deque[Job]) -> None:
        tally = self.tally
        tally.to_read, tally.began = len(jobs), time.monotonic()
        stamped = (jobs.popleft().stamped() for _ in range(len(jobs)))
        try:
            outcomes = self.runner.read(stamped, tally, ordered=self.destination.folder is None)
            with self.progress(tally), closing(outcomes):
                for job, outcome in outcomes:
                    tally.end(job, len(outcome.document.pages) if isinstance(outcome, Reading) else 0)
                    error = self.destination.write(job, outcome) if isinstance(outcome, Reading) else outcome
                    if error:
                        self._fail(job, error)
                    elif isinstance(outcome, Reading):
                        self._succeed(job, outcome)
        finally:
            tally.cancel()

    def _pass_over(self, job: Job) -> None:
        self.tally.already_done += 1
        self.tally.count(self.destination.earlier_warnings(job))
        self._file(job, done=True)

    def _succeed(self, job: Job, reading: Reading) -> None:
        self.tally.read += 1
        self.tally.count(counted(reading.document))
        for sentence in summaries(reading.document):
            logger.warning("%s: %s", job.source, sentence)
        self._file(job, done=True)

    def _fail(self, job: Job, error: OcrServeError, *, retire: bool = True) -> None:
        if retire:
            self.destination.retire(job)
        self._report(job, error)
        if not is_passing(error):
            self._file(job, done=False)

    def _file(self, job: Job, *, done: bool) -> None:
        try:
            self._move(job, done=done)
        except PassingError as error:
            self._report(job, error)

    def _move(self, job: Job, *, done: bool) -> None:
        if self.filing:
            (self.filing.finished if done else self.filing.refused)(job)

    def _report(self, job: Job, error: OcrServeError) -> None:
        self.tally.failed += 1
        self.destination.failed(job, error)
        self.complain(error)
