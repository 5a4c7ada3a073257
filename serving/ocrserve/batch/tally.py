"""How far a batch is."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from ocrserve.batch.jobs import Job
from ocrserve.dataplane.admission import Ticket


@dataclass
class Tally:
    read: int = 0
    already_done: int = 0
    failed: int = 0
    skipped: int = 0
    unchecked: int = 0
    """Of those already done, the files that were read before there were warnings."""
    warned: int = 0
    """Files with warnings, read now or already done."""
    warnings: Counter[str] = field(default_factory=Counter)
    to_read: int = 0
    """Files in this run, of which `ended` are over, read or failed."""
    ended: int = 0
    began: float | None = None
    """When the models were ready, by `time.monotonic`."""
    finished_pages: int = 0
    _open: dict[Job, tuple[Ticket, int]] = field(default_factory=dict)

    def begin(self, job: Job, pages: int) -> Ticket:
        """Return the ticket that counts the file's pages as they are read."""
        self._open[job] = (ticket := Ticket()), max(pages, 1)
        return ticket

    def end(self, job: Job, pages: int) -> None:
        self._open.pop(job, None)
        self.ended += 1
        self.finished_pages += pages

    def count(self, warnings: Mapping[str, int] | None) -> None:
        self.unchecked += warnings is None
        self.warned += bool(warnings)
        self.warnings.update(warnings)

    def cancel(self) -> None:
        for ticket, _ in list(self._open.values()):
            ticket.cancel()
        self._open.clear()

    @property
    def pages(self) -> int:
        return self.finished_pages + sum(ticket.pages for ticket, _ in list(self._open.values()))

    @property
    def expected_pages(self) -> float:
        """A file that is not open yet counts as the mean of those before it."""
        counts = [pages for _, pages in list(self._open.values())]
        return max(sum(counts, self.finished_pages), 1) * self.to_read / max(self.ended + len(counts), 1)

    @property
    def pages_per_second(self) -> float:
        return self.pages / max(time.monotonic() - self.began, 1e-3) if self.began else 0.0

    @property
    def seconds_left(self) -> float | None:
        rate = self.pages_per_second
        return max(self.expected_pages - self.pages, 0) / rate if rate else None
