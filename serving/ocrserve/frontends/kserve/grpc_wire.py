"""gRPC's framing over one HTTP/2 stream: messages behind their lengths, and a status at the end."""

import io
import struct
import zlib
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import grpc
from google.protobuf.message import DecodeError
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from ocrserve.dataplane.admission import RequestQueue
from ocrserve.errors import CancelledError, InputError, OcrServeError, UnsupportedError
from ocrserve.frontends.http.bodies import COMPRESSORS, Account, decompressed, taken
from ocrserve.frontends.http.pace import Pace, Upload

# Whether the message is compressed, and its length.
PREFIX = struct.Struct(">?I")
HEAD = [(b"content-type", b"application/grpc"), (b"grpc-accept-encoding", b"identity,deflate,gzip")]
PEEK_BYTES = 1024
# Clients refuse more than 8 KiB of metadata.
MAX_STATUS_BYTES = 2000
UNESCAPED = bytes(range(32, 127)).replace(b"%", b"")
ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


class Wire:
    def __init__(self, scope: Scope, receive: Receive, send: Send, queue: RequestQueue) -> None:
        self.metadata = Headers(scope=scope)
        self.connection, self.left = scope["state"]["connection"], scope["state"]["left"]
        self.size = 0
        """Of the message that `next_message` has found."""
        self._receive, self._send, self._queue = receive, send, queue
        self._pending, self._more, self._begun = bytearray(), True, False
        self._unread, self._encoding, self._pace = 0, "identity", Upload(queue)

    @property
    def compressed(self) -> bool:
        return self._encoding != "identity"

    async def next_message(self, pause: Pace) -> bool:
        """Pass over what is left of the last one, and read the next one's length. False if there is none."""
        await self._move_to(None)
        while not self._pending and self._more:
            await self._receive_more(pause)
        if not self._pending:
            return False
        self._pace = Upload(self._queue)
        compressed, self.size = PREFIX.unpack(await self._peek(PREFIX.size))
        del self._pending[: PREFIX.size]
        self._unread, self._encoding = self.size, self.metadata.get("grpc-encoding", "") if compressed else "identity"
        if self._encoding not in ("identity", *COMPRESSORS):
            raise UnsupportedError(f"The compression {self._encoding!r:.40} is not supported. Use gzip or deflate.")
        return True

    async def leading_texts(self) -> dict[int, str]:
        """Return the strings at the message's start, by their fields' numbers, without taking the message in."""
        head, texts = await self._peek(min(self.size, PEEK_BYTES)), {}
        with suppress(zlib.error, IndexError):
            if self.compressed:
                head = zlib.decompressobj(ZLIB_OR_GZIP).decompress(head, PEEK_BYTES)
            # A tag holds the number, and 2 for a length. That has 7 bits in a byte, and the eighth if more follow.
            while head[0] in (1 << 3 | 2, 2 << 3 | 2, 3 << 3 | 2):
                start, length = (2, head[1]) if head[1] < 128 else (3, head[1] - 128 + (head[2] << 7))
                texts[head[0] >> 3], head = (
                    head[start : start + length].decode(errors="replace"),
                    head[start + length :],
                )
        return texts

    async def read(self) -> io.BytesIO:
        await self._move_to(body := io.BytesIO())
        return body

    def parsed(self, kind: Any, body: io.BytesIO, account: Account) -> Any:
        try:
            return kind.FromString(taken(decompressed(self._encoding, body, account)))
        except DecodeError:
            raise InputError(f"The message is no {kind.__name__}. Use tritonclient, or KServe's proto file.") from None

    async def write(self, message: Any) -> None:
        if not self._begun:
            self._begun = True
            await self._send({"type": "http.response.start", "status": 200, "headers": HEAD, "trailers": True})
        body = PREFIX.pack(False, message.ByteSize()) + message.SerializeToString()
        await self._send({"type": "http.response.body", "body": body, "more_body": True})

    async def end(self, error: OcrServeError | None) -> None:
        status = [(b"grpc-status", b"%d" % grpc.StatusCode[error.grpc_code if error else "OK"].value[0])]
        if error:
            text = str(error).encode(errors="replace")[:MAX_STATUS_BYTES].decode(errors="ignore")
            status.append((b"grpc-message", quote(text.strip(), UNESCAPED).encode()))
        if not self._begun:
            await self._send({"type": "http.response.start", "status": 200, "headers": [*HEAD, *status]})
        await self._send({"type": "http.response.body", "body": b""})
        if self._begun:
            await self._send({"type": "http.response.trailers", "headers": status})

    async def _move_to(self, body: io.BytesIO | None) -> None:
        while self._unread:
            await self._peek(1)
            size = min(self._unread, len(self._pending))
            if body:
                body.write(memoryview(self._pending)[:size])
            del self._pending[:size]
            self._unread -= size

    async def _peek(self, size: int) -> bytes:
        while len(self._pending) < size:
            if not self._more:
                raise InputError("The message is shorter than it says. Send it again.")
            await self._receive_more(self._pace)
        return bytes(self._pending[:size])

    async def _receive_more(self, pace: Pace) -> None:
        event = await pace.wait_for(self._receive())
        if event["type"] == "http.disconnect":
            raise CancelledError("The call was cancelled.")
        pace.moved(len(event["body"]))
        self._pending += event["body"]
        self._more = event["more_body"]
