"""One batch, wherever its files are read."""

import tempfile
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ocrserve.batch.finding import Skipped, Unreadable, find_documents
from ocrserve.batch.jobs import Job, Outcome, Reading, attempt
from ocrserve.batch.parts import Selection
from ocrserve.batch.recipes import Recipe
from ocrserve.batch.tally import Tally
from ocrserve.batch.writing import Writer
from ocrserve.documents.decode import KINDS
from ocrserve.errors import InputError, OcrServeError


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
    writer: Writer
    selection: Selection
    complain: Callable[[OcrServeError], None]
    progress: Callable[[Tally], AbstractContextManager[None]]
    tally: Tally = field(default_factory=Tally)

    def run(self, inputs: Sequence[Path]) -> None:
        with closing(self.runner), tempfile.TemporaryDirectory(prefix="ocrserve-") as spool:
            expected = self.runner.expected()
            with closing(self.writer):
                self.writer.open()
                jobs = self._find(inputs, expected, spool)
                self._drop_until_one_opens(jobs)
                if not jobs:
                    return
                if (actual := self.runner.start()) and actual != expected:
                    jobs = deque(job for job in jobs if not self._is_done(job, actual))
                self._read(jobs)

    def _find(self, inputs: Sequence[Path], recipe: Recipe | None, spool: str) -> deque[Job]:
        jobs: deque[Job] = deque()
        for found in find_documents(inputs, self.writer.folder):
            if isinstance(found, Skipped):
                self.tally.skipped += 1
                self.writer.skipped(found.source)
            elif isinstance(found, Unreadable):
                self._report(found.source, found.error)
            else:
                self.writer.admit(found)
                if not (recipe and self._is_done(found, recipe)):
                    job = attempt(lambda job: job.spooled(spool), found)
                    if isinstance(job, Job):
                        jobs.append(job)
                    else:
                        self._fail(found, job)
        self.writer.all_found()
        if not (jobs or self.tally.already_done or self.tally.failed):
            raise InputError(f"There is no {KINDS} file in {', '.join(map(str, inputs))}. Check the folder.")
        return jobs

    def _is_done(self, job: Job, recipe: Recipe) -> bool:
        done = self.writer.is_done(job, recipe)
        self.tally.already_done += done
        return done

    def _drop_until_one_opens(self, jobs: deque[Job]) -> None:
        """So that files that are refused do not cost the time and memory of loading models."""
        while jobs and isinstance(error := attempt(self.selection.opened, jobs[0]), OcrServeError):
            self._fail(jobs.popleft(), error)

    def _read(self, jobs: deque[Job]) -> None:
        tally = self.tally
        tally.to_read, tally.began = len(jobs), time.monotonic()
        stamped = (jobs.popleft().stamped() for _ in range(len(jobs)))
        try:
            outcomes = self.runner.read(stamped, tally, ordered=self.writer.folder is None)
            with self.progress(tally), closing(outcomes):
                for job, outcome in outcomes:
                    tally.end(job, len(outcome.document.pages) if isinstance(outcome, Reading) else 0)
                    error = self.writer.write(job, outcome) if isinstance(outcome, Reading) else outcome
                    if error:
                        self._fail(job, error)
                    else:
                        tally.read += 1
        finally:
            tally.cancel()

    def _fail(self, job: Job, error: OcrServeError) -> None:
        self.writer.retire(job)
        self._report(job.source, error)

    def _report(self, source: str, error: OcrServeError) -> None:
        self.tally.failed += 1
        self.writer.failed(source, error)
        self.complain(error)
