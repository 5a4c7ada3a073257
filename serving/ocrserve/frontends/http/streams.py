"""Replies that a worker thread sends piece by piece, so that a long one is never held whole."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ocrserve.errors import CancelledError, OcrServeError, unexpected_errors_logged
from ocrserve.frontends import journal

logger = logging.getLogger(__name__)

# The second keeps nginx from holding pieces back.
HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-accel-buffering", b"no")]


class Outlet:
    """The head goes out with the first piece, so a failure before that still gets its own status."""

    def __init__(self, send: Send) -> None:
        self.begun = False
        self.media_type = "application/octet-stream"
        self.headers: dict[str, str] = {}
        self.last_words: Callable[[OcrServeError], bytes] | None = None
        """How the body tells of a later failure. Without this the connection is cut."""
        self._send, self._loop = send, asyncio.get_running_loop()

    def write(self, piece: bytes) -> None:
        """Call this on a worker thread. It waits for a slow client."""
        asyncio.run_coroutine_threadsafe(self.send(piece), self._loop).result()

    async def send(self, piece: bytes, *, more: bool = True) -> None:
        if not self.begun:
            self.begun = True
            own = {"content-type": self.media_type, **self.headers}
            headers = [*((name.lower().encode(), value.encode()) for name, value in own.items()), *HEADERS]
            await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        await self._send({"type": "http.response.body", "body": piece, "more_body": more})


class StreamedReply(Response):
    def __init__(self, answer: Callable[[Outlet], Awaitable[Response]]) -> None:
        """The reply that `answer` returns is sent only if it has written nothing to the outlet."""
        super().__init__()
        self._answer = answer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        outlet = Outlet(send)
        try:
            with unexpected_errors_logged():
                whole = await self._answer(outlet)
                if outlet.begun:
                    await outlet.send(b"", more=False)
                else:
                    await whole(scope, receive, send)
        except OcrServeError as error:
            if not outlet.begun:
                raise
            journal.current().failed(error)
            if outlet.last_words:
                await outlet.send(outlet.last_words(error), more=False)
            elif not isinstance(error, CancelledError):
                logger.warning("A reply was cut off: %s", error)
