"""How long a client may keep the server waiting. One that dawdles holds a place, memory, and a shutdown."""

import asyncio
import time
from collections.abc import Awaitable
from typing import TypeVar

from ocrserve.dataplane.admission import STOPPING, RequestQueue
from ocrserve.errors import TimedOutError, UnavailableError

# A client starts with some seconds of credit. Waiting for it spends them, and moving bytes earns more, up to a cap.
FIRST_SECONDS, MOST_SECONDS = 30, 60
KIB_A_SECOND = 16
# Half of the time that Kubernetes allows by default.
STOPPING_SECONDS = 15
CHECK_SECONDS = 0.5

Result = TypeVar("Result")


class Pace:
    """For a reply, or with `Upload` for a request."""

    too_slow = "The reply was read too slowly. Send the request again."

    def __init__(self, queue: RequestQueue) -> None:
        self._queue = queue
        self._credit: float = MOST_SECONDS
        self._while_stopping: float = STOPPING_SECONDS

    async def wait_for(self, step: Awaitable[Result]) -> Result:
        task = asyncio.ensure_future(step)
        try:
            while not task.done():
                self._check()
                began = time.monotonic()
                await asyncio.wait([task], timeout=CHECK_SECONDS)
                # After a long gap it was this process that stood still.
                self._spend(min(time.monotonic() - began, 2 * CHECK_SECONDS), task.done())
            return task.result()
        finally:
            task.cancel()

    def moved(self, size: int) -> None:
        self._credit = min(self._credit + size / (KIB_A_SECOND << 10), MOST_SECONDS)

    def _spend(self, seconds: float, done: bool) -> None:
        # A reply has thousands of pieces, whose short waits are the server's own.
        if not done:
            self._credit -= seconds
            self._while_stopping -= seconds * self._queue.closed

    def _check(self) -> None:
        if self._while_stopping <= 0:
            raise UnavailableError(STOPPING)
        if self._credit <= 0:
            raise TimedOutError(self.too_slow)


class Upload(Pace):
    too_slow = f"The upload stalled, or fell below {KIB_A_SECOND} KiB/s. Send it again, over a better connection."

    def __init__(self, queue: RequestQueue) -> None:
        super().__init__(queue)
        self._credit = FIRST_SECONDS
        self._left: float = queue.limits.max_upload_seconds

    def _spend(self, seconds: float, done: bool) -> None:
        super()._spend(seconds, done=False)
        self._left -= seconds

    def _check(self) -> None:
        super()._check()
        if self._left <= 0:
            raise TimedOutError(
                f"The upload took more than {self._queue.limits.max_upload_seconds} s. "
                "Send a smaller file, or raise --max-upload-seconds."
            )


class Pause(Pace):
    """Between the requests of a gRPC stream, where a client holds nothing but a shutdown."""

    def _check(self) -> None:
        if self._queue.closed:
            raise UnavailableError(STOPPING)
