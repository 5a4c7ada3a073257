"""HTTP/2 for uvicorn, on the h2 library, as gRPC needs it.

grpcio's server shows a message only once it holds all of it, three times over, so nothing can bound its memory or time
an upload. uvicorn's own HTTP/2 stops a whole connection for one stream that is not being read.
"""

import asyncio
from contextlib import suppress
from typing import Any, cast

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import ProtocolError
from h2.settings import SettingCodes, Settings
from starlette.types import Message

# What a client may send of a stream ahead of its reader. That alone bounds memory, so the connection's is wide open.
STREAM_WINDOW, CONNECTION_WINDOW = 1 << 20, 1 << 26
SETTINGS = {
    SettingCodes.INITIAL_WINDOW_SIZE: STREAM_WINDOW,
    SettingCodes.MAX_FRAME_SIZE: 1 << 18,
    SettingCodes.MAX_HEADER_LIST_SIZE: 1 << 16,
    # A client would hold further calls back, and it is for the queue to refuse them.
    SettingCodes.MAX_CONCURRENT_STREAMS: 4096,
}

HeaderList = list[tuple[bytes, bytes]]


class Http2(asyncio.Protocol):
    def __init__(self, config: Any, server_state: Any, app_state: dict[str, Any]) -> None:
        self._app, self._server, self._state = config.loaded_app, server_state, app_state
        self.h2 = H2Connection(H2Configuration(client_side=False, header_encoding=None))
        self.h2.local_settings = Settings(client=False, initial_values=SETTINGS)
        self.h2.max_inbound_frame_size = SETTINGS[SettingCodes.MAX_FRAME_SIZE]
        self.writable, self._closing = True, False
        self._streams: dict[int, Stream] = {}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._server.connections.add(self)
        self.h2.initiate_connection()
        self.flush()

    def connection_lost(self, _: Exception | None) -> None:
        self._server.connections.discard(self)
        for stream in self._streams.values():
            stream.leave()

    def data_received(self, data: bytes) -> None:
        try:
            for event in self.h2.receive_data(data):
                self._handle(event)
            if (window := self.h2.inbound_flow_control_window) < CONNECTION_WINDOW // 2:
                self.h2.increment_flow_control_window(CONNECTION_WINDOW - window)
        except ProtocolError:
            self._close()
        self.flush()

    def pause_writing(self) -> None:
        # Answers to pings would pile up too.
        self.writable = False
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        self.writable = True
        self._transport.resume_reading()
        self._wake_senders()

    def shutdown(self) -> None:
        """uvicorn calls this when the server stops."""
        self._closing = True
        if not self._streams:
            with suppress(ProtocolError):
                self.h2.close_connection()
            self._close()

    def flush(self) -> None:
        if (data := self.h2.data_to_send()) and not self._transport.is_closing():
            self._transport.write(data)

    def _close(self) -> None:
        self.flush()
        self._transport.close()
        for stream in self._streams.values():
            stream.leave()

    def _handle(self, event: events.Event) -> None:
        stream = self._streams.get(getattr(event, "stream_id", 0))
        match event:
            case events.RequestReceived():
                self._open(event.stream_id, event.headers)
            case events.DataReceived() if stream:
                stream.arrived(event.data, event.flow_controlled_length)
            case events.StreamEnded() if stream:
                stream.arrived(b"", 0, last=True)
            case events.StreamReset() if stream:
                stream.leave()
            case events.WindowUpdated():
                self._wake_senders()
            case events.RemoteSettingsChanged():
                self._state["connection"].touch()
                self._wake_senders()
            case events.ConnectionTerminated():
                self._close()

    def _wake_senders(self) -> None:
        for stream in self._streams.values():
            stream.may_send.set()

    def _open(self, number: int, headers: HeaderList) -> None:
        stream = self._streams[number] = Stream(self, number)
        named = dict(headers)
        scope = {
            "type": "http",
            "method": named[b":method"].decode("latin-1"),
            "path": named.get(b":path", b"").decode("latin-1"),
            "headers": [(name, value) for name, value in headers if not name.startswith(b":")],
            "client": self._transport.get_extra_info("peername"),
            "state": self._state | {"cut": stream.cut, "left": stream.left},
        }

        async def run() -> None:
            try:
                await self._app(scope, stream.receive, stream.send)
            finally:
                del self._streams[number]
                stream.cut()
                if self._closing:
                    self.shutdown()

        self._server.tasks.add(task := asyncio.create_task(run()))
        task.add_done_callback(self._server.tasks.discard)


class Stream:
    """One request, as ASGI's `receive` and `send`."""

    def __init__(self, protocol: Http2, number: int) -> None:
        self._protocol, self._h2, self._number = protocol, protocol.h2, number
        self.left, self.may_send, self._may_receive = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._body, self._unacknowledged, self._received, self._answered = bytearray(), 0, False, False
        self._head: HeaderList | None = None
        self._has_trailers = False

    def arrived(self, data: bytes, cost: int, *, last: bool = False) -> None:
        self._body += data
        self._unacknowledged += cost
        self._received = last
        self._may_receive.set()

    def leave(self) -> None:
        for event in (self.left, self.may_send, self._may_receive):
            event.set()

    def cut(self) -> None:
        """After a whole reply, this only tells a client that is still sending to stop."""
        if not (self.left.is_set() or (self._answered and self._received)):
            with suppress(ProtocolError):
                self._h2.reset_stream(self._number, ErrorCodes.NO_ERROR if self._answered else ErrorCodes.CANCEL)
            self._protocol.flush()
        self.leave()

    async def receive(self) -> Message:
        await self._may_receive.wait()
        if self.left.is_set():
            return {"type": "http.disconnect"}
        self._may_receive.clear()
        body, self._body = self._body, bytearray()
        if self._unacknowledged > STREAM_WINDOW // 4 and not self._received:
            self._h2.increment_flow_control_window(self._unacknowledged, self._number)
            self._unacknowledged = 0
            self._protocol.flush()
        return {"type": "http.request", "body": body, "more_body": not self._received}

    async def send(self, message: Message) -> None:
        if self.left.is_set():
            return
        if message["type"] == "http.response.start":
            self._head = [(b":status", b"%d" % message["status"]), *message["headers"]]
            self._has_trailers = message.get("trailers", False)
        elif message["type"] == "http.response.trailers":
            self._h2.send_headers(self._number, message["headers"], end_stream=True)
            self._answered = True
        else:
            await self._send_body(memoryview(message["body"]), not (message.get("more_body") or self._has_trailers))
        self._protocol.flush()

    async def _send_body(self, body: memoryview, last: bool) -> None:
        if head := self._head:
            # A gRPC client retries a refusal only if that is a single frame of headers.
            self._head, self._answered = None, last and not body
            self._h2.send_headers(self._number, head, end_stream=self._answered)
        while body and not self.left.is_set():
            size = min(self._h2.local_flow_control_window(self._number), self._h2.max_outbound_frame_size)
            if size > 0 and self._protocol.writable:
                self._h2.send_data(self._number, body[:size].tobytes())
                body = body[size:]
                self._protocol.flush()
            else:
                self.may_send.clear()
                await self.may_send.wait()
        if last and not self._answered and not self.left.is_set():
            self._h2.end_stream(self._number)
            self._answered = True
