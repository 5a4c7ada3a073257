"""What every HTTP route shares: access, a place in the queue, cancellation, and errors as JSON."""

import asyncio
import io
import re
import time
import traceback
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import TypeVar

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ocrserve.dataplane.admission import QueueFullError, Ticket
from ocrserve.dataplane.plane import DataPlane
from ocrserve.document.codec import json_bytes
from ocrserve.errors import INTERNAL_ERROR, OcrServeError
from ocrserve.frontends import journal
from ocrserve.frontends.access import Access, Caller
from ocrserve.frontends.http.bodies import decompressed, encoding_of, pass_over_body, receive_body
from ocrserve.frontends.http.roles import role_for
from ocrserve.frontends.keys import Role
from ocrserve.repository.loading.snapshot import Model

HEALTH_CHECKS = re.compile(r"/health|/v2/health/(live|ready)|/v2/models/[^/]+(/versions/[0-9]+)?/ready")
WARNING_HEADER = "OCRServe-Warning"
HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}

App = TypeVar("App", bound=Starlette)
Result = TypeVar("Result")
ErrorBody = Callable[[int, str], object]


def json_reply(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return reply_of(json_bytes(content), "application/json", status, headers)


def reply_of(body: bytes, media_type: str, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    # Recognised text can look like HTML, and a browser must not take it for that.
    return Response(body, status, {"X-Content-Type-Options": "nosniff", **(headers or {})}, media_type)


def warning_header(line: str) -> dict[str, str]:
    return {WARNING_HEADER: line} if line else {}


class HttpDoor:
    def __init__(self, plane: DataPlane, access: Access, workers: Executor) -> None:
        self.plane, self.access, self._workers = plane, access, workers

    def guarded(
        self, app: App, error_bodies: Mapping[str, ErrorBody] | None = None, public: Collection[str] = ()
    ) -> App:
        """`error_bodies` is for the paths whose errors have a form of their own. `public` paths need no key."""

        async def refusal(request: Request, error: Exception) -> Response:
            if not isinstance(error, HTTPException):
                journal.current().failed(error)
            status, message, headers = _explained(error)
            own = (error_bodies or {}).get(request.scope["path"])
            return json_reply(own(status, message) if own else {"error": message}, status, headers)

        def guard(inner: ASGIApp) -> ASGIApp:
            async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
                # FastAPI's routes take no HEAD, and uvicorn leaves out the body by itself.
                scope = {**scope, "method": "GET"} if scope["method"] == "HEAD" else scope
                try:
                    self._check_access(scope, app, public)
                except OcrServeError as error:
                    await (await refusal(Request(scope), error))(scope, receive, send)
                else:
                    await inner(scope, receive, send)

            return guarded

        app.add_middleware(guard)
        # Starlette raises an unexpected exception again after the reply, and so it is logged.
        app.exception_handlers |= dict.fromkeys((OcrServeError, HTTPException, Exception), refusal)
        app.router.redirect_slashes = False
        return app

    def let_in(self, headers: Mapping[str, str], role: Role | None) -> Caller:
        entry = journal.current()
        entry.event = "admin" if role == "admin" else "request"
        caller = self.access.check_key(headers)
        entry.key = caller.name
        caller.check_role(role)
        return caller

    async def answer(
        self, request: Request, model: Model | None, work: Callable[[Ticket, io.BytesIO], Response]
    ) -> Response:
        """Take a place in the queue, read the body, and do the work on a thread until the client leaves."""
        ticket, queue, encoding = Ticket(), self.plane.queue, encoding_of(request)
        account = partial(queue.account, ticket)

        def unpack_and_work() -> Response:
            with queue.unpacking(ticket, compressed=encoding != "identity"):
                plain = decompressed(encoding, body, account)
            with plain:
                return work(ticket, plain)

        try:
            with self.admitted(model, ticket), await receive_body(request, queue, account) as body:
                return await self.on_worker(ticket, unpack_and_work, partial(_disconnect, request))
        except QueueFullError:
            await pass_over_body(request, queue)
            raise

    @contextmanager
    def admitted(self, model: Model | None, ticket: Ticket) -> Iterator[None]:
        journal.current().ticket = ticket
        try:
            with self.plane.admitted(model, ticket):
                yield
        except OcrServeError as error:
            _forget_locals(error)
            raise

    async def on_worker(
        self, ticket: Ticket, work: Callable[[], Result], client_leaves: Callable[[], Awaitable[object]]
    ) -> Result:
        async def watch() -> None:
            await client_leaves()
            ticket.cancel()

        ticket.received, watching = time.monotonic(), asyncio.create_task(watch())
        try:
            return await asyncio.wrap_future(self._workers.submit(copy_context().run, work))
        finally:
            watching.cancel()

    def _check_access(self, scope: Scope, app: Starlette, public: Collection[str]) -> None:
        headers, reads_only = Headers(scope=scope), scope["method"] == "GET"
        if not reads_only:
            self.access.check_origin(headers)
        if reads_only and HEALTH_CHECKS.fullmatch(scope["path"]):
            journal.current().event = "health"
        elif not (reads_only and scope["path"] in public):
            Request(scope).state.caller = self.let_in(headers, role_for(scope, app.routes))


async def _disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _forget_locals(error: BaseException | None) -> None:
    """A traceback's frames hold the upload, and in a circle with their future, until the collector comes by."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def _explained(error: Exception) -> tuple[int, str, Mapping[str, str] | None]:
    if isinstance(error, OcrServeError):
        return error.http_status, str(error), HEADERS_BY_STATUS.get(error.http_status)
    if isinstance(error, HTTPException):
        headers = {"Allow": "GET, HEAD"} if error.headers == {"Allow": "GET"} else error.headers
        return error.status_code, _routing_fault(error), headers
    return 500, INTERNAL_ERROR, None


def _routing_fault(error: HTTPException) -> str:
    if error.status_code == 404:
        return (
            "This port has no such route. KServe calls go to the HTTP port. "
            "The web page and uploads are on the app port, which lists its routes at /openapi.json."
        )
    if allowed := (error.headers or {}).get("Allow"):
        return f"This route does not take that method. Use {' or '.join(sorted(allowed.split(', ')))}."
    return error.detail
