"""Counts and times of requests, for each version of each model."""

import bisect
import copy
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from ocrserve.dataplane.admission import Ticket
from ocrserve.document.tree import Notice
from ocrserve.errors import CancelledError, InputError, TimedOutError, UnavailableError
from ocrserve.repository.loading.snapshot import Model

# Seconds: from one line to a long PDF.
BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0)
RECENT_ANSWERS = 20
# Triton's words, with its spelling.
REASONS: dict[str, tuple[type[BaseException], ...]] = {
    "REJECTED": (UnavailableError, TimedOutError),
    "CANCELED": (CancelledError,),
    "OTHER": (InputError,),
    "BACKEND": (BaseException,),
}


@dataclass
class Durations:
    count: int = 0
    seconds: float = 0.0
    by_bound: Counter[int] = field(default_factory=Counter)
    """Counts, by the index of the first of `BOUNDS` that they do not pass."""

    def add(self, seconds: float) -> None:
        self.count += 1
        self.seconds += seconds
        self.by_bound[bisect.bisect_left(BOUNDS, seconds)] += 1


@dataclass
class Tally:
    success: Durations = field(default_factory=Durations)
    queue: Durations = field(default_factory=Durations)
    compute: Durations = field(default_factory=Durations)
    fail: Durations = field(default_factory=Durations)
    recent: deque[float] = field(default_factory=lambda: deque(maxlen=RECENT_ANSWERS))
    """The seconds of the last successes."""
    failures: Counter[str] = field(default_factory=Counter)
    stages: defaultdict[str, Durations] = field(default_factory=lambda: defaultdict(Durations))
    """For each page."""
    warnings: Counter[str] = field(default_factory=Counter)
    items: int = 0
    pages: int = 0
    lines: int = 0
    in_flight: int = 0
    pending: int = 0
    """Those in flight that have no core yet."""
    last_inference: float = 0.0


class Statistics:
    def __init__(self) -> None:
        self._tallies: defaultdict[tuple[str, int], Tally] = defaultdict(Tally)
        self._open: set[Ticket] = set()
        self._refusals: Counter[tuple[int, str]] = Counter()
        self._lock = threading.Lock()

    def tallies(self, models: list[Model]) -> dict[tuple[str, int], Tally]:
        """Return a copy for these models, and for every other version that has had a request."""
        with self._lock:
            tallies = {(model.name, model.version): Tally() for model in models} | copy.deepcopy(dict(self._tallies))
            for ticket in self._open:
                if model := ticket.model:
                    tally = tallies.setdefault((model.name, model.version), Tally())
                    tally.in_flight += 1
                    tally.pending += ticket.started is None
        return tallies

    def refusals(self) -> Counter[tuple[int, str]]:
        """By HTTP status and reason, whatever the port and the model."""
        with self._lock:
            return self._refusals.copy()

    def refused(self, status: int, reason: str) -> None:
        with self._lock:
            self._refusals[status, reason] += 1

    def timed(self, model: Model, seconds: Mapping[str, float]) -> None:
        with self._lock:
            for stage, taken in seconds.items():
                self._tallies[model.name, model.version].stages[stage].add(taken)

    def read_for_job(self, model: Model, lines: int) -> None:
        """One page. A request's are counted as it ends."""
        with self._lock:
            tally = self._tallies[model.name, model.version]
            tally.pages += bool(model.pipeline.detector)
            tally.lines += lines

    def warned(self, model: Model, warnings: Iterable[Notice]) -> None:
        with self._lock:
            self._tallies[model.name, model.version].warnings.update(warning.kind for warning in warnings)

    @contextmanager
    def counting(self, ticket: Ticket) -> Iterator[None]:
        with self._lock:
            self._open.add(ticket)
        try:
            yield
        except BaseException as error:
            self._close(ticket, next(reason for reason, kinds in REASONS.items() if isinstance(error, kinds)))
            raise
        self._close(ticket, None)

    def _close(self, ticket: Ticket, failure: str | None) -> None:
        now = time.monotonic()
        with self._lock:
            self._open.remove(ticket)
            if not ticket.model:
                return
            tally = self._tallies[ticket.model.name, ticket.model.version]
            tally.last_inference = time.time()
            tally.pages += ticket.pages
            tally.lines += ticket.lines
            if failure:
                tally.failures[failure] += 1
                tally.fail.add(now - ticket.received)
            else:
                tally.items += ticket.items
                tally.success.add(now - ticket.received)
                tally.recent.append(now - ticket.received)
                tally.queue.add((ticket.started or now) - ticket.received)
                tally.compute.add(now - (ticket.started or now))
