"""One server's life: open the ports, load, serve the repository as it changes, and finish what is in flight."""

import logging
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from starlette.applications import Starlette
from starlette.types import ASGIApp

from ocrserve.dataplane.plane import DataPlane
from ocrserve.devices.live import LiveDevice
from ocrserve.frontends.access import Access, is_loopback
from ocrserve.frontends.app import replies
from ocrserve.frontends.app.application import app_for
from ocrserve.frontends.app.metrics import Gauges
from ocrserve.frontends.app.routing import Services
from ocrserve.frontends.http.connections import Connections
from ocrserve.frontends.http.door import HttpDoor
from ocrserve.frontends.http.exchange import supervised
from ocrserve.frontends.kserve.grpc_service import KServeGrpc
from ocrserve.frontends.kserve.http_routes import KServeHttp
from ocrserve.frontends.listeners import Listeners, address, listening
from ocrserve.frontends.tls import Tls
from ocrserve.jobs.worker import Worker
from ocrserve.outputs import FORMAT_NAMES, format_named
from ocrserve.repository.loading.watching import Watcher
from ocrserve.version import __version__

logger = logging.getLogger(__name__)

CHECK_SECONDS = 0.5


@dataclass(frozen=True)
class Settings:
    triton: bool
    access: Access
    ports: dict[str, int]
    """By name: http, grpc and app."""
    tls: Tls | None


def run(
    plane: DataPlane,
    device: LiveDevice,
    jobs: Worker,
    settings: Settings,
    load: Callable[[], Watcher],
    announce: Callable[[dict[str, str]], None],
) -> None:
    """Serve until KeyboardInterrupt. `announce` is given the addresses once all is ready."""
    host, tls = settings.access.host, settings.tls
    if not settings.access.needs_key and not is_loopback(host):
        logger.warning("Anyone who can reach %s can use this server. Set OCRSERVE_API_KEY to ask for a key.", host)
    with ExitStack() as stack:
        # Triton binds its own sockets, but would not say why that fails.
        sockets = stack.enter_context(listening(host, settings.ports))
        bound_host, ports = sockets["app"].getsockname()[0], {key: s.getsockname()[1] for key, s in sockets.items()}
        workers = stack.enter_context(ThreadPoolExecutor(plane.limits.max_queue, "request"))
        door, connections = HttpDoor(plane, settings.access, workers), Connections(plane.limits.max_connections)
        stack.enter_context((listeners := Listeners(connections, tls)).running())

        def serve(port: str, app: ASGIApp, listener: socket.socket | None = None) -> None:
            listeners.serve(supervised(app, plane, port), listener or sockets[port], http2=port == "grpc")

        about, gauges = partial(_about, plane, settings, ports), _gauges(plane, connections, settings.access, jobs)
        serve("app", app_for(Services(door, device, about, jobs.keeper, gauges)))
        if settings.triton:
            from ocrserve.frontends.triton.supervisor import TritonFrontend

            plane.watcher = load()
            sockets["http"].close()
            sockets["grpc"].close()
            triton = TritonFrontend(plane, workers, bound_host, ports, settings.access)
            stack.enter_context(triton.running(plane.watcher.snapshot, partial(serve, "triton")))
            publish, check = triton.publish, triton.check
        else:
            serve("http", door.guarded(Starlette(routes=KServeHttp(door).routes())))
            serve("grpc", KServeGrpc(door))
            plane.watcher = load()
            publish, check = plane.publish, lambda: None
        plane.publish(plane.watcher.snapshot)
        stack.enter_context(plane.watcher.watching(publish))
        stack.enter_context(jobs.running())
        stack.callback(_finish, plane)
        with suppress(KeyboardInterrupt):
            announce({key: address(host, port) for key, port in ports.items()})
            while True:
                time.sleep(CHECK_SECONDS)
                check()
                if settings.access.named:
                    # So that a change is logged when it is made, and not with the next request.
                    settings.access.named.current()


def _about(plane: DataPlane, settings: Settings, ports: dict[str, int]) -> replies.Server:
    return replies.Server(
        version=__version__,
        frontend="triton" if settings.triton else "lite",
        ports=ports,
        tls=bool(settings.tls),
        needs_key=settings.access.needs_key,
        max_upload_mib=plane.limits.max_upload_mib,
        formats=[replies.Output.model_validate(format_named(name)) for name in FORMAT_NAMES],
    )


def _gauges(plane: DataPlane, connections: Connections, access: Access, jobs: Worker) -> Gauges:
    return {
        "ocrserve_queue_bytes": ("Uploads and replies that count as in the queue.", lambda: plane.queue.held_bytes),
        "ocrserve_connections": ("Open connections, without Triton's.", lambda: len(connections)),
        "ocrserve_keys_broken": ("1 if --keys cannot be read.", lambda: bool(access.named and access.named.broken)),
        "ocrserve_jobs_unfinished": ("Jobs in the store that are queued or running.", lambda: jobs.unfinished),
        "ocrserve_jobs_broken": ("1 if the job store has failed in the last minute.", lambda: jobs.broken),
    }


def _finish(plane: DataPlane) -> None:
    try:
        logger.info("Stopping once the requests in flight are done. A second signal cancels them.")
        plane.queue.drain()
    except KeyboardInterrupt:
        plane.queue.cancel_all()
