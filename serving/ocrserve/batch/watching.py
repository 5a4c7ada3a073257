"""A batch that keeps running on a drop folder."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from ocrserve.batch.arrivals import Arrivals
from ocrserve.batch.flow import Batch
from ocrserve.batch.jobs import Job, OutageError, PassingError, Reading, is_passing
from ocrserve.batch.output.folder import OutputFolder
from ocrserve.batch.scratch import scratch_folder
from ocrserve.errors import ConfigError, OcrServeError

logger = logging.getLogger(__name__)

LOOK_SECONDS = 1.0
# Of the time between two looks at a large folder, at most this share goes into looking.
LOOKING_SHARE = 0.1
# Files between two looks at the folder and the models.
ROUND = 200


@dataclass
class Watch(Batch):
    """It ends only by an interrupt, or by a fault that every file would meet and that will not pass."""

    destination: OutputFolder
    settle_seconds: float = field(kw_only=True)
    _connected: bool = field(default=False, init=False)
    _outage: bool = field(default=False, init=False)

    def run(self, inputs: Sequence[Path]) -> None:
        if len(inputs) != 1 or not inputs[0].is_dir():
            raise ConfigError(f"--watch needs one folder that exists, not {', '.join(map(str, inputs))}.")
        with closing(self.runner), closing(self.destination), scratch_folder():
            self._open(inputs)
            self._arrivals = Arrivals(inputs[0], [self.destination.folder, *self._closed], self.settle_seconds)
            self._read_unless_out([])
            logger.info("Watching %s. Ctrl-C or SIGTERM stops it.", inputs[0])
            while True:
                time.sleep(self._round())

    def _round(self) -> float:
        """Return the pause before the next."""
        began = time.monotonic()
        found, due = self._arrivals.look()
        pause = max(min(LOOK_SECONDS, self.settle_seconds), (time.monotonic() - began) / LOOKING_SHARE)
        self._skip(found.skipped)
        if not due:
            return pause
        self._read_unless_out(self._new(found.jobs, due))
        return max(pause, LOOK_SECONDS) if self._outage else 0

    def _new(self, present: Sequence[Job], due: Sequence[Job]) -> list[Job]:
        """Deal with the files that need no reading, and return the next of the others."""
        self.destination.protect(present)
        clashes = {}
        if not (self.filing and self.filing.done):
            # Of two files whose results would have one name, the first to come has it.
            clashes = dict(self.destination.clashes([*filter(self.destination.knows, present), *due]))
        new: list[Job] = []
        for job in self._named(due):
            if self.destination.has_failed(job):
                self._file(job, done=False)
            elif self.destination.is_done(job, None):
                self._pass_over(job)
            elif job.source in clashes:
                self._fail(job, clashes[job.source], retire=False)
            elif len(new) < ROUND:
                new.append(job)
            else:
                break
        return new

    def _read_unless_out(self, jobs: Sequence[Job]) -> None:
        try:
            if not self._connected:
                self.runner.expected()
                self._connected = True
            self.runner.start()
            self._read(deque(jobs))
        except OutageError as error:
            if not self._outage:
                logger.warning("%s The files wait until it is back.", error)
            self._outage, self._connected = True, False
        else:
            if self._outage and jobs:
                logger.info("The server is back.")
                self._outage = False

    def _succeed(self, job: Job, reading: Reading) -> None:
        count = len(reading.document.pages)
        logger.info("%s: read, %d page%s", job.source, count, "s" * (count != 1))
        super()._succeed(job, reading)

    def _fail(self, job: Job, error: OcrServeError, *, retire: bool = True) -> None:
        # One that has changed or gone meanwhile is no failure: the next look finds what is there.
        if job.stamp != job.stamp_now():
            return
        if not is_passing(error):
            super()._fail(job, error, retire=retire)
        elif not self._arrivals.put_off(job):
            logger.warning("%s It will be tried again.", error)

    def _file(self, job: Job, *, done: bool) -> None:
        try:
            self._move(job, done=done)
        except PassingError as error:
            self._fail(job, error)
        else:
            self._arrivals.dealt_with(job)
