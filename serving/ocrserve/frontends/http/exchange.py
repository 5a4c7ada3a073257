"""What surrounds every request on every port: its id, its line in the log, and a reply that must be read."""

from contextlib import nullcontext

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ocrserve.dataplane.plane import DataPlane
from ocrserve.errors import OcrServeError
from ocrserve.frontends import journal
from ocrserve.frontends.http.pace import Pace

ID_HEADER = "x-request-id"
# A listener takes a piece whole, so this is all that it holds for a client that does not read.
PIECE_BYTES = 1 << 18


def supervised(app: ASGIApp, plane: DataPlane, port: str) -> ASGIApp:
    async def exchange(scope: Scope, receive: Receive, send: Send) -> None:
        route = scope["path"].rpartition("/")[2] if port == "grpc" else f"{scope['method']} {scope['path']}"
        client = scope["client"][0] if scope["client"] else None
        entry = journal.Entry(journal.request_id(Headers(scope=scope).get(ID_HEADER)), port, route, client)
        with scope["state"]["connection"].busy(), journal.recording(entry, plane.statistics):
            await app(scope, receive, _Reply(scope, send, entry, plane).send)

    return exchange


class _Reply:
    def __init__(self, scope: Scope, send: Send, entry: journal.Entry, plane: DataPlane) -> None:
        self._cut, self._send, self._entry, self._plane = scope["state"]["cut"], send, entry, plane
        self._pace, self._has_trailers, self._given_up = Pace(plane.queue), False, False

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.body":
            await self._send_body(message.get("body", b""), message.get("more_body", False))
            return
        if message["type"] == "http.response.start":
            self._entry.status = self._entry.status or message["status"]
            self._has_trailers = message.get("trailers", False)
        else:
            self._entry.write(self._plane.statistics)
        own_id = ID_HEADER.encode(), self._entry.id.encode("latin-1")
        await self._in_time({**message, "headers": [*message.get("headers", []), own_id]})

    async def _send_body(self, body: bytes, more: bool) -> None:
        *starts, last = range(0, len(body) or 1, PIECE_BYTES)
        with self._plane.queue.sending(len(body)) if starts else nullcontext():
            for start in starts:
                await self._in_time(_piece(body[start : start + PIECE_BYTES], more=True))
        if not (more or self._has_trailers):
            self._entry.write(self._plane.statistics)
        await self._in_time(_piece(body[last:], more=more))

    async def _in_time(self, message: Message) -> None:
        """To the route, a client that does not read is one that has left."""
        if self._given_up:
            return
        try:
            await self._pace.wait_for(self._send(message))
            self._pace.moved(len(message.get("body", b"")))
        except OcrServeError as error:
            self._given_up = True
            self._entry.failed(error)
            self._cut()


def _piece(body: bytes, *, more: bool) -> Message:
    return {"type": "http.response.body", "body": body, "more_body": more}
