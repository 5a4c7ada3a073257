"""Sockets, and the one event loop that serves all of the process's own ports."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from ocrserve.errors import ConfigError, Lines
from ocrserve.frontends.http.connections import IDLE_SECONDS, Connection, Connections
from ocrserve.frontends.http.http2 import Http2
from ocrserve.frontends.tls import Tls

# By then the queue is empty, so this is only for the ends of replies.
CLOSING_SECONDS = 5
BACKLOG = 2048


class Listeners:
    def __init__(self, connections: Connections, tls: Tls | None) -> None:
        self._connections, self._tls = connections, tls
        self._loop: Future[asyncio.AbstractEventLoop] = Future()
        self._stopping = asyncio.Event()
        self._ports: list[Future[None]] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        """At its end, all ports close together."""
        thread = threading.Thread(target=asyncio.run, args=(self._run(),), name="listeners")
        thread.start()
        try:
            yield
        finally:
            self._loop.result().call_soon_threadsafe(self._stopping.set)
            thread.join()

    def serve(self, app: ASGIApp, listener: socket.socket, *, http2: bool = False) -> None:
        secure: dict[str, Any] = {}
        if tls := self._tls:
            secure = {"ssl_certfile": tls.certificate, "ssl_keyfile": tls.key}
            secure |= {"ssl_ca_certs": str(tls.client_ca), "ssl_cert_reqs": ssl.CERT_REQUIRED} if tls.client_ca else {}
        config = uvicorn.Config(
            app,
            http=Http2 if http2 else H11Protocol,
            interface="asgi3",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=CLOSING_SECONDS,
            **secure,
        )
        config.load()
        if config.ssl and http2:
            config.ssl.set_alpn_protocols(["h2"])
        self._ports.append(asyncio.run_coroutine_threadsafe(self._serve(config, listener), self._loop.result()))

    async def _run(self) -> None:
        self._loop.set_result(asyncio.get_running_loop())
        expiring = asyncio.create_task(self._connections.expire())
        await self._stopping.wait()
        await asyncio.gather(*map(asyncio.wrap_future, self._ports))
        expiring.cancel()

    async def _serve(self, config: uvicorn.Config, listener: socket.socket) -> None:
        server, kind = uvicorn.Server(config), config.http_protocol_class

        def protocol(connection: Connection) -> asyncio.Protocol:
            # Each request finds these in its state.
            state = {"connection": connection, "cut": connection.cut}
            return kind(config=config, server_state=server.server_state, app_state=state)  # type: ignore[call-arg]

        serving = asyncio.create_task(server.serve(sockets=[]))
        accepting = asyncio.create_task(self._connections.accept(listener, protocol, config.ssl))
        accepting.add_done_callback(lambda _: listener.close())
        await self._stopping.wait()
        accepting.cancel()
        server.should_exit = True
        await serving


@contextmanager
def listening(host: str, ports: Mapping[str, int]) -> Iterator[dict[str, socket.socket]]:
    """Every port that cannot be had is named at once, since another ocrserve holds all three."""
    with ExitStack() as stack:
        sockets, faults = {}, []
        for name, port in ports.items():
            try:
                sockets[name] = stack.enter_context(_listen(host, port))
            except OSError as error:
                reason = (error.strerror or str(error)).partition(" (while attempting")[0]
                faults.append(
                    f"Cannot listen on {address(host, port)}: {reason}. Choose another --{name}-port or --host."
                )
        if faults:
            raise ConfigError(Lines.of(faults))
        yield sockets


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    # Connections inherit this. Without it, a reply's body waits 40 ms for the client to acknowledge its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
