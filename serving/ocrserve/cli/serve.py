"""`ocrserve serve`"""

import logging
import os
import platform
import signal
import sys
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from ocrserve.cli import options
from ocrserve.cli.importing import importing
from ocrserve.cli.options import option
from ocrserve.cli.terminal import log_to_stderr, tell
from ocrserve.errors import ConfigError
from ocrserve.jobs.settings import JobSettings
from ocrserve.limits import Limits

logger = logging.getLogger(__name__)

# AirPlay holds port 5000 on a Mac.
APP_PORT = 5050 if sys.platform == "darwin" else 5000
FIRST_PYTHON_WITHOUT_TRITON = (3, 13)


@options.grouped
def serve(
    *,
    where: options.Where,
    frontend: Annotated[str, option("frontend", "auto, lite or triton.", metavar="NAME")] = "auto",
    host: Annotated[str, option("host", "The address to listen on.", metavar="ADDRESS")] = "127.0.0.1",
    http_port: Annotated[int, option("http-port", "0 picks a free one.", min=0, max=65535, metavar="N")] = 8000,
    grpc_port: Annotated[int, option("grpc-port", "0 picks a free one.", min=0, max=65535, metavar="N")] = 8001,
    app_port: Annotated[int, option("app-port", "0 picks a free one.", min=0, max=65535, metavar="N")] = APP_PORT,
    tls_cert: Annotated[Path | None, option("tls-cert", "Use TLS with this PEM certificate.", metavar="FILE")] = None,
    tls_key: Annotated[Path | None, option("tls-key", "The certificate's PEM key.", metavar="FILE")] = None,
    tls_client_ca: Annotated[
        Path | None, option("tls-client-ca", "Ask clients for a certificate from this authority.", metavar="FILE")
    ] = None,
    keys: Annotated[Path | None, option("keys", "Ask for a key, and take those of this file.", metavar="FILE")] = None,
    limits: Limits,
    job_settings: JobSettings,
    log_format: options.LogFormat = "text",
    log_level: options.LogLevel = "info",
) -> None:
    """Serve the repository: KServe v2 over HTTP and gRPC, and the app routes.

    With OCRSERVE_API_KEY set, every call but the health checks needs that key.
    """
    log_to_stderr(log_format, log_level)
    with importing():
        from ocrserve.dataplane.plane import DataPlane
        from ocrserve.dataplane.scheduler import Scheduler
        from ocrserve.devices.live import LiveDevice
        from ocrserve.devices.selection import select
        from ocrserve.frontends import serving
        from ocrserve.frontends.access import Access
        from ocrserve.frontends.keys import KeyFile
        from ocrserve.frontends.tls import tls_from
        from ocrserve.jobs.keeper import Keeper
        from ocrserve.jobs.passwords import Passwords
        from ocrserve.jobs.places import place_of
        from ocrserve.jobs.worker import Worker
        from ocrserve.repository.loading.watching import Watcher

    access = Access(host, _api_key(), KeyFile(keys.expanduser()) if keys else None)
    tls = tls_from(tls_cert, tls_key, tls_client_ca)
    start = replace(where.start(), warm=True)
    place, passwords = place_of(job_settings.jobs, start.root), Passwords(os.environ.get("OCRSERVE_JOBS_KEY"))
    selection = select(start)
    root, engine = start.root, selection.engine
    triton = _uses_triton(frontend, engine.device, needs_lite=bool(tls or keys))
    if triton and tls:
        raise ConfigError("Triton's HTTP port has no TLS. Use --frontend lite, or a proxy as in docs/security.md.")

    def load() -> Watcher:
        tell(f"Loading {root}. New weights are compiled first, which can take half a minute.")
        return Watcher(root, engine, start.hub, selection.take_loaded())

    def announce(addresses: dict[str, str]) -> None:
        scheme, name = "https" if tls else "http", "triton" if triton else "lite"
        print(f"Ready on {engine.device} ({engine.description}), {engine.threads} threads, {name} front end")
        print(f"  HTTP  {scheme}://{addresses['http']}\n  gRPC  {addresses['grpc']}")
        print(f"  App   {scheme}://{addresses['app']}  (the web page)", flush=True)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    settings = serving.Settings(triton, access, {"http": http_port, "grpc": grpc_port, "app": app_port}, tls)
    with closing(engine), closing(Scheduler(engine, limits)) as scheduler, closing(LiveDevice(selection)) as live:
        plane, keeper = DataPlane(scheduler), Keeper(place, job_settings, passwords, limits, engine.device)
        serving.run(plane, live, Worker(keeper, plane, scheduler), settings, load, announce)


def _api_key() -> str | None:
    # A key that comes from a file ends in a line feed.
    key = os.environ.get("OCRSERVE_API_KEY", "").strip()
    if not key and "OCRSERVE_API_KEY" in os.environ:
        logger.warning("OCRSERVE_API_KEY is empty, and so counts as not set.")
    return key or None


def _uses_triton(frontend: str, device: str, *, needs_lite: bool) -> bool:
    if frontend not in ("auto", "lite", "triton"):
        raise ConfigError(f"There is no --frontend {frontend!r}. Choose auto, lite or triton.")
    installed = find_spec("pytriton") is not None
    if frontend == "triton" and not installed:
        raise ConfigError(f"--frontend triton needs PyTriton. {_triton_remedy()}")
    return frontend == "triton" or (frontend == "auto" and installed and device == "cuda" and not needs_lite)


def _triton_remedy() -> str:
    from ocrserve.extras import install_command

    if platform.system() == "Linux" and sys.version_info < FIRST_PYTHON_WITHOUT_TRITON:
        return f"Install it with: {install_command('triton')}"
    # Here the extra would install nothing.
    return (
        f"It runs only on Linux with Python 3.11 or 3.12, and this is {platform.system()} with "
        f"{platform.python_version()}. Use --frontend lite, or install the extra triton on such a Python."
    )
