"""The lightweight server: an HTTP and a gRPC listener over one data plane."""

import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import uvicorn
from tritonclient.grpc.service_pb2_grpc import add_GRPCInferenceServiceServicer_to_server

from ocrserve.dataplane.plane import DataPlane
from ocrserve.errors import ConfigError
from ocrserve.frontends.kserve_grpc import KServeGrpc
from ocrserve.frontends.kserve_http import KServeHttp

# Threads beyond the queue's length, so that health checks and refusals never wait behind inference.
SPARE_THREADS = 8
DRAIN_SECONDS = 300
# Clients keep idle connections in pools, and lose a request if one is closed just as they reuse it.
KEEP_ALIVE_SECONDS = 3600
MAX_GRPC_BYTES = 2**31 - 1


@contextmanager
def serve_http(plane: DataPlane, host: str, port: int) -> Iterator[str]:
    """Yield the address. On leaving, the requests in flight are finished."""
    with _listen(host, port, "--http-port") as listener, ThreadPoolExecutor(plane.limits.max_queue, "http") as workers:
        config = uvicorn.Config(
            KServeHttp(plane, workers).app(),
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        server, address = uvicorn.Server(config), _address(host, listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=([listener],), name="http")
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serve_grpc(plane: DataPlane, host: str, port: int) -> Iterator[str]:
    """Yield the address. On leaving, the requests in flight are finished."""
    # gRPC does not say why it cannot bind, and is content with just one of a name's addresses.
    with _listen(host, port, "--grpc-port") as probe:
        resolved = probe.getsockname()[0]
    options = {
        # By default a second server would share the port in silence, and get half of the requests.
        "grpc.so_reuseport": 0,
        "grpc.max_receive_message_length": min(plane.limits.max_upload_bytes, MAX_GRPC_BYTES),
    }
    server = grpc.server(ThreadPoolExecutor(plane.limits.max_queue + SPARE_THREADS, "grpc"), options=[*options.items()])
    add_GRPCInferenceServiceServicer_to_server(KServeGrpc(plane), server)
    bound = server.add_insecure_port(_address(resolved, port))
    server.start()
    try:
        yield _address(host, bound)
    finally:
        server.stop(DRAIN_SECONDS).wait()


def _listen(host: str, port: int, option: str) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on {_address(host, port)}: {error.strerror}. Choose another {option} or --host."
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for the client to acknowledge its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
