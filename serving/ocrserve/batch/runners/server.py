"""Reading files on a server."""

import io
import logging
import re
import threading
import time
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from PIL import Image

from ocrserve.batch.jobs import Job, OutageError, Outcome, PassingError, Reading, attempt
from ocrserve.batch.parts import PAGES_PER_PART, Selection, joined
from ocrserve.batch.recipes import Recipe, recipe_of
from ocrserve.batch.runners.server_ports import UPLOAD_NAME, Address, Port, open_port
from ocrserve.batch.runners.side_by_side import side_by_side
from ocrserve.batch.tally import Tally
from ocrserve.dataplane.admission import Ticket
from ocrserve.document.codec import from_json
from ocrserve.document.options import ReadOptions
from ocrserve.errors import ConfigError, InputError
from ocrserve_client import OcrError, UnreachableError
from ocrserve_client.retrying import retried

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

# A full queue or a starting server, and what a proxy says for either.
BUSY = (429, 502, 503, 504)
WRONG_KEY = (401, 403)
# Any other status says nothing about the file.
BAD_FILE = (400, 413, 415, 422)
# How long a server may answer none of this run's requests while it is busy, and once it has gone away.
BUSY_SECONDS, GONE_SECONDS = 600, 20
TRIES = 3
# Each part uploads the whole file, so a large file gets longer parts.
UPLOAD_BYTES_PER_PAGE, MAX_PAGES_PER_PART = 4 << 20, 500


class ServerRunner:
    def __init__(
        self, address: Address, model: str, selection: Selection, requests: int, *, waits: bool = False
    ) -> None:
        """For a caller that `waits`, a server that is not there at first is an outage, and no wrong URL."""
        self._address, self._model, self._selection, self._requests = address, model, selection, requests
        self._in_flight = threading.Semaphore(requests)
        self._port: Port | None = None
        self._answered, self._gone_seconds, self._warned = time.monotonic(), 0, False
        self._leave_unfinished, self._waits = False, waits

    def expected(self) -> Recipe:
        """Have a blank image read, which is the one way to learn the versions on every port."""
        # A server that has answered before is the right one.
        url, refusal = self._address.url, OutageError if self._gone_seconds else ConfigError
        self.close()
        try:
            self._port = self._patiently(partial(open_port, self._address, self._model))
        except (ValueError, OSError) as error:
            raise ConfigError(f"--server {url}: {error}") from None
        except OcrError as error:
            raise refusal(f"--server {url} does not answer as ocrserve does ({error}). Check the URL.") from None
        try:
            probed = self._probe()
        except OcrError as error:
            raise refusal(
                f"--server {url} cannot read with the model {self._model!r}: {error} "
                "On the KServe ports only a pipeline like sys gives a document; for det and rec, name the app port."
            ) from None
        self._gone_seconds = GONE_SECONDS
        # Only where it matters, as an earlier release would warn of it.
        self._leave_unfinished = any(page.unfinished for page in probed.document.pages)
        return probed.recipe

    def start(self) -> None:
        self._answered = time.monotonic()

    def read(self, jobs: Iterable[Job], tally: Tally, *, ordered: bool) -> Generator[tuple[Job, Outcome]]:
        yield from side_by_side(
            partial(attempt, partial(self._read_file, tally)), jobs, self._requests, ordered=ordered
        )

    def close(self) -> None:
        if self._port:
            self._port.close()

    def _read_file(self, tally: Tally, job: Job) -> Reading:
        # Opening it here saves the upload of a file that would be refused.
        numbers, content = self._selection.opened(job), job.location.read_bytes()
        size = min(max(PAGES_PER_PART, len(content) // UPLOAD_BYTES_PER_PAGE), MAX_PAGES_PER_PART)
        for _ in range(TRIES):
            read_part = partial(self._read_part, job, content, tally.begin(job, len(numbers)))
            parts = side_by_side(read_part, self._selection.split(numbers, size), self._requests, ordered=False)
            if whole := joined([part for _, part in parts], job.source):
                return whole
        raise PassingError(f"{job.source}: the server's model versions kept changing while it was read. Run again.")

    def _read_part(self, job: Job, content: bytes, ticket: Ticket, options: ReadOptions) -> Reading:
        options = replace(options, part=self._leave_unfinished)
        for _ in range(TRIES):
            try:
                with self._in_flight:
                    ticket.check()
                    reading = self._patiently(partial(self._request, content, options), reconnect=False)
            except UnreachableError:
                # Either the server is gone, which this finds out, or it hangs up on this file.
                try:
                    self._probe()
                except OcrError as error:
                    raise OutageError(f"{self._address.url} no longer reads: {error}") from None
            except OcrError as error:
                if error.status == 404:
                    raise OutageError(f"{self._address.url} no longer serves {self._model!r}: {error}") from None
                kind = InputError if error.status in BAD_FILE else PassingError
                raise kind(f"{job.source}: {str(error).removeprefix(f'{UPLOAD_NAME}: ')}") from None
            else:
                ticket.pages += len(reading.document.pages)
                return reading
        raise InputError(f"{job.source}: the server closed the connection. Check its --max-upload-mib, and its log.")

    def _probe(self) -> Reading:
        Image.new("L", (32, 32), "white").save(blank := io.BytesIO(), "PNG")
        return self._patiently(partial(self._request, blank.getvalue(), ReadOptions(part=True)))

    def _request(self, content: bytes, options: ReadOptions) -> Reading:
        assert self._port
        document = from_json(self._port.read(content, options))
        recipe = recipe_of(document.device, document.models, document.model_digests, self._selection.options)
        return Reading(document, recipe)

    def _patiently(self, call: Callable[[], Result], *, reconnect: bool = True) -> Result:
        url, began = self._address.url, time.monotonic()

        def judge(error: OcrError, *_: object) -> None:
            if isinstance(error, UnreachableError):
                if not reconnect:
                    raise error
                if time.monotonic() - began >= self._gone_seconds:
                    # The client's own message names the address and a remedy too.
                    cause = re.sub(r".* cannot be reached \((.*)\)\. Check the URL\.", r"\1", str(error))
                    raise (OutageError if self._gone_seconds or self._waits else ConfigError)(
                        f"--server {url} cannot be reached ({cause}). Check the URL, that the server runs, and "
                        "for TLS --server-ca and --client-cert."
                    ) from None
            elif error.status in WRONG_KEY:
                raise ConfigError(f"--server {url} refuses the API key. Set OCRSERVE_API_KEY to its key.") from None
            elif error.status not in BUSY:
                raise error
            elif time.monotonic() - max(self._answered, began) > BUSY_SECONDS:
                raise OutageError(f"{url} has been unavailable for {BUSY_SECONDS} s: {error}") from None
            elif not self._warned:
                self._warned = True
                logger.warning("%s is busy, so requests are sent again. It says: %s", url, error)

        result = retried(call, judge)
        self._answered = time.monotonic()
        return result
