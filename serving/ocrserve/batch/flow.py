"""One batch, wherever its files are read."""

import logging
import tempfile
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ocrserve.batch.finding import find_documents
from ocrserve.batch.jobs import Job, Outcome, Reading, attempt
from ocrserve.batch.output.destinations import Destination
from ocrserve.batch.parts import Selection
from ocrserve.batch.recipes import Recipe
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
    tally: Tally = field(default_factory=Tally)

    def run(self, inputs: Sequence[Path]) -> None:
        with closing(self.runner), closing(self.destination), tempfile.TemporaryDirectory(prefix="ocrserve-") as spool:
            expected = self.runner.expected()
            self.destination.open()
            jobs = deque(self._spooled(self._not_done(self._find(inputs), expected), spool))
            self._drop_until_one_opens(jobs)
            if not jobs:
                return
            if (actual := self.runner.start()) != expected:
                jobs = deque(self._not_done(jobs, actual))
            self._read(jobs)

    def _find(self, inputs: Sequence[Path]) -> list[Job]:
        found = find_documents(inputs, self.destination.folder)
        self.tally.skipped = len(found.skipped)
        self.destination.skipped(found.skipped)
        if found.results:
            logger.info("Left out, as results of an earlier batch: %d files", found.results)
        if not found.jobs and not found.unreadable:
            raise InputError(f"There is no {KINDS} file in {', '.join(map(str, inputs))}. Check the folder.")
        self.destination.admit(found.jobs)
        for folder, message in zip(found.closed_folders, found.unreadable, strict=True):
            self._report(str(folder), InputError(message))
        return found.jobs

    def _not_done(self, jobs: Iterable[Job], recipe: Recipe | None) -> Iterator[Job]:
        for job in jobs:
            if recipe and self.destination.is_done(job, recipe):
                self.tally.already_done += 1
                self.tally.count(self.destination.earlier_warnings(job))
            else:
                yield job

    def _spooled(self, jobs: Iterable[Job], folder: str) -> Iterator[Job]:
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
                        tally.read += 1
                        tally.count(counted(outcome.document))
                        for sentence in summaries(outcome.document):
                            logger.warning("%s: %s", job.source, sentence)
        finally:
            tally.cancel()

    def _fail(self, job: Job, error: OcrServeError) -> None:
        self.destination.retire(job)
        self._report(job.source, error)

    def _report(self, source: str, error: OcrServeError) -> None:
        self.tally.failed += 1
        self.destination.failed(source, error)
        self.complain(error)
