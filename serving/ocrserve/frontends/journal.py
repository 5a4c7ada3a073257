"""The audit trail: a line for every request, with who asked for what and how it ended, and nothing of the document."""

import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.statistics import Statistics
from ocrserve.errors import CancelledError, OcrServeError
from ocrserve.logs import REQUEST_ID, fields, reason_of

logger = logging.getLogger(__name__)

# Of an id, a path or any other text that the caller chooses.
MAX_CHARACTERS = 512
ROUTING_FAULTS = {404: "not_found", 405: "wrong_method"}


@dataclass(eq=False)
class Entry:
    id: str
    port: str
    route: str
    """Without the query, which may hold a password."""
    client: str | None = None
    key: str | None = None
    event: str = "request"
    """Or `admin` for an administrative act, or `health` for a probe."""
    status: int = 0
    """For gRPC, the one that HTTP would have had."""
    reason: str | None = None
    ticket: Ticket | None = None
    details: dict[str, object] = field(default_factory=dict)
    began: float = field(default_factory=time.monotonic)
    written: bool = False

    def failed(self, error: Exception) -> None:
        """The first cause stands."""
        if self.reason is None:
            own = error if isinstance(error, OcrServeError) else OcrServeError()
            self.status, self.reason = own.http_status, reason_of(own)

    def write(self, statistics: Statistics) -> None:
        """Call this before the reply's last byte goes out, so that nothing is answered and not logged."""
        if self.written:
            return
        self.written, failed = True, self.status >= 400 and self.event != "health"
        broke = self.status in (500, 507)
        reason = self.reason or ROUTING_FAULTS.get(self.status)
        if failed and not broke and self.status != CancelledError.http_status:
            statistics.refused(self.status, reason or "other")
        model = self.ticket and self.ticket.model
        about = fields(
            event=self.event,
            request_id=self.id,
            key=self.key,
            client=self.client,
            port=self.port,
            route=self.route[:MAX_CHARACTERS],
            status=self.status,
            reason=reason,
            models={name: str(version) for name, version in model.versions_used.items()} if model else None,
            pages=self.ticket.pages if self.ticket else None,
            seconds=round(time.monotonic() - self.began, 3),
            **self.details,
        )
        level = logging.ERROR if broke else logging.WARNING if failed else logging.INFO
        logger.log(level, "Failed." if broke else "Not served." if failed else "Answered.", extra=about)


_CURRENT: ContextVar[Entry] = ContextVar("entry")


def current() -> Entry:
    return _CURRENT.get()


def note(**details: str) -> None:
    """Add to the line of the request that is being served."""
    current().details |= {name: text[:MAX_CHARACTERS] for name, text in details.items() if text}


def request_id(sent: str | None) -> str:
    return sent[:MAX_CHARACTERS] if sent else uuid.uuid4().hex


@contextmanager
def recording(entry: Entry, statistics: Statistics) -> Iterator[Entry]:
    """However the block ends, the line is written, once."""
    tokens = _CURRENT.set(entry), REQUEST_ID.set(entry.id)
    try:
        yield entry
    except Exception as error:
        entry.failed(error)
        raise
    finally:
        entry.status = entry.status or CancelledError.http_status
        entry.write(statistics)
        # Timers keep a copy of this context long after the request, and the ticket would keep a retired model loaded.
        entry.ticket = None
        _CURRENT.reset(tokens[0])
        REQUEST_ID.reset(tokens[1])
