"""`ocrserve serve`"""

import os
import signal
import threading
from contextlib import closing, suppress
from typing import Annotated

from ocrserve.cli import options
from ocrserve.cli.options import option
from ocrserve.cli.terminal import tell
from ocrserve.errors import ConfigError
from ocrserve.limits import Limits


def serve(
    repository: options.Repository = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    offline: options.Offline = False,
    frontend: Annotated[str, option("frontend", "auto or lite.", metavar="NAME")] = "auto",
    host: Annotated[str, option("host", "The address to listen on.", metavar="ADDRESS")] = "127.0.0.1",
    http_port: Annotated[int, option("http-port", "0 picks a free one.", min=0, max=65535, metavar="N")] = 8000,
    grpc_port: Annotated[int, option("grpc-port", "0 picks a free one.", min=0, max=65535, metavar="N")] = 8001,
    max_upload_mib: Annotated[
        int, option("max-upload-mib", "Refuse larger requests.", min=1, metavar="N")
    ] = Limits.max_upload_mib,
    max_image_pixels: options.MaxImagePixels = Limits.max_image_pixels,
    max_pdf_pixels: options.MaxPdfPixels = Limits.max_pdf_pixels,
    max_pages: Annotated[
        int | None, option("max-pages", "Refuse requests for more pages.", min=1, metavar="N")
    ] = Limits.max_pages,
    max_queue: Annotated[
        int, option("max-queue", "Requests held at once; more get 503.", min=1, metavar="N")
    ] = Limits.max_queue,
) -> None:
    """Serve the repository with the KServe v2 protocol, over HTTP and gRPC."""
    if frontend not in ("auto", "lite"):
        raise ConfigError(f"There is no --frontend {frontend!r}. Choose auto or lite.")
    if os.environ.get("OCRSERVE_API_KEY"):
        raise ConfigError(
            "OCRSERVE_API_KEY is set, but this server checks no key. Unset it, and guard it with a proxy."
        )

    from ocrserve.backends.devices import start_engine
    from ocrserve.cli.startup import load_models, repository_root
    from ocrserve.dataplane.plane import DataPlane
    from ocrserve.dataplane.reader import Reader
    from ocrserve.frontends.lite import serve_grpc, serve_http

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    root, engine = repository_root(repository), start_engine(device, threads)
    reader = Reader(engine, Limits(max_upload_mib, max_image_pixels, max_pdf_pixels, max_pages, max_queue))
    plane = DataPlane(reader)
    with (
        closing(reader),
        serve_http(plane, host, http_port) as http,
        serve_grpc(plane, host, grpc_port) as grpc,
        suppress(KeyboardInterrupt),
    ):
        tell(f"Loading {root}")
        plane.publish(load_models(root, engine, offline))
        print(f"Ready on {engine.device} ({engine.description}), {engine.threads} threads")
        print(f"  HTTP  http://{http}\n  gRPC  {grpc}", flush=True)
        threading.Event().wait()
