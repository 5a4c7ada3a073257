"""Sockets: an HTTP listener for any of the apps, and the gRPC one."""

import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import grpc
import uvicorn
from starlette.applications import Starlette

from ocrserve.errors import ConfigError, Lines
from ocrserve.frontends.kserve.grpc_service import MAX_STREAMS, KServeGrpc
from ocrserve.frontends.tls import Tls
from ocrserve.limits import Limits

# Threads beyond the queue's length, so that health checks and refusals never wait behind inference.
SPARE_THREADS = 8
# By then the queue is empty, so this is only for replies that are still being sent.
CLOSING_SECONDS = 10
# Clients keep idle connections in pools, and lose a request if one is closed just as they reuse it.
KEEP_ALIVE_SECONDS = 3600
MAX_GRPC_BYTES = 2**31 - 1
# gRPC's own refusal cannot name the option, so it is left for messages that are far too large.
GRPC_SLACK_BYTES = 64 << 20


@contextmanager
def serve_http(app: Starlette, listener: socket.socket, tls: Tls | None) -> Iterator[None]:
    secure: dict[str, Any] = {"ssl_certfile": tls.certificate, "ssl_keyfile": tls.key} if tls else {}
    if tls and tls.client_ca:
        secure |= {"ssl_ca_certs": str(tls.client_ca), "ssl_cert_reqs": ssl.CERT_REQUIRED}
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=CLOSING_SECONDS,
        **secure,
    )
    config.load()
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http")
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def serve_grpc(service: KServeGrpc, limits: Limits, host: str, port: int, tls: Tls | None) -> Iterator[int]:
    """Yield the port. `host` is a numeric address."""
    options = {
        # By default a second server would share the port in silence, and get half of the requests.
        "grpc.so_reuseport": 0,
        "grpc.max_receive_message_length": min(limits.max_upload_bytes + GRPC_SLACK_BYTES, MAX_GRPC_BYTES),
    }
    threads = ThreadPoolExecutor(limits.max_queue + MAX_STREAMS + SPARE_THREADS, "grpc")
    server = grpc.server(threads, [service], options=[*options.items()])
    if tls:
        authority = tls.client_ca.read_bytes() if tls.client_ca else None
        pair = tls.key.read_bytes(), tls.certificate.read_bytes()
        credentials = grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))
        bound = server.add_secure_port(address(host, port), credentials)
    else:
        bound = server.add_insecure_port(address(host, port))
    server.start()
    try:
        yield bound
    finally:
        server.stop(CLOSING_SECONDS).wait()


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
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    # Connections inherit this. Without it, a reply's body waits 40 ms for the client to acknowledge its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
