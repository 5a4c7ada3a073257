"""Which files of a drop folder have stopped changing. It looks again and again, since network disks send no events."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ocrserve.batch.finding import UNFINISHED, Found, find_documents
from ocrserve.batch.jobs import Job, Stamp

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 10, 3600


class Waiting(NamedTuple):
    stamp: Stamp | None
    until: float
    """By this host's steady clock, as the disk's may be wrong."""
    tries: int = 0


@dataclass
class Arrivals:
    """It remembers only what is in the folder now."""

    folder: Path
    closed: Sequence[Path]
    """The output folder first."""
    settle_seconds: float
    _waiting: dict[str, Waiting] = field(default_factory=dict)
    _dealt_with: dict[str, int] = field(default_factory=dict)
    """A hash of each stamp."""
    _unreadable: list[str] = field(default_factory=list)

    def look(self) -> tuple[Found, list[Job]]:
        """Return all documents, and those that are due, oldest first. Of the skipped files, only new ones are given."""
        found = find_documents([self.folder], *self.closed, folders_only=True)
        for message in found.unreadable:
            if message not in self._unreadable:
                logger.warning("%s", message)
        self._unreadable = found.unreadable
        # A browser holds the name with an empty file while it fills NAME.part.
        held = {path.with_suffix("") for path in found.skipped if UNFINISHED.search(path.name)}
        others = [Job(path, path) for path in found.skipped]
        present = {job.source for job in (*found.jobs, *others)}
        self._waiting = {source: entry for source, entry in self._waiting.items() if source in present}
        self._dealt_with = {source: mark for source, mark in self._dealt_with.items() if source in present}
        due = [job for job in self._settled(found.jobs) if job.path not in held or (job.stamp and job.stamp.size)]
        # They are not reported while they grow, and their changes are of no interest.
        skipped = self._settled([job for job in others if self._dealt_with.get(job.source) != 0])
        for job in skipped:
            del self._waiting[job.source]
            self._dealt_with[job.source] = 0
        due.sort(key=lambda job: self._waiting[job.source].until)
        return replace(found, skipped=[job.path for job in skipped]), due

    def dealt_with(self, job: Job) -> None:
        """It is due again only once it has changed."""
        self._waiting.pop(job.source, None)
        self._dealt_with[job.source] = hash(job.stamp)

    def put_off(self, job: Job) -> int:
        """Return how often that was done before."""
        tries = self._waiting[job.source].tries if job.source in self._waiting else 0
        pause = min(FIRST_RETRY_SECONDS * 2 ** min(tries, 20), LAST_RETRY_SECONDS)
        self._waiting[job.source] = Waiting(job.stamp, time.monotonic() + pause, tries + 1)
        return tries

    def _settled(self, jobs: Sequence[Job]) -> list[Job]:
        settled = []
        for job in jobs:
            # Taken first, so that the wait has passed by the time of the second look.
            now, stamp = time.monotonic(), job.stamp_now()
            if self._dealt_with.get(job.source) == hash(stamp):
                continue
            if not (entry := self._waiting.get(job.source)) or entry.stamp != stamp:
                self._waiting[job.source] = Waiting(stamp, time.monotonic() + self.settle_seconds)
            elif now >= entry.until:
                settled.append(replace(job, stamp=stamp))
        return settled
