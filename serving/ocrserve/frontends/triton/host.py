"""The data plane as the forwarders see it: inference as on `lite`, on a socket that only the server's user can open."""

import logging
import os
import socket
from collections.abc import Mapping
from concurrent.futures import Executor
from functools import lru_cache
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ocrserve.dataplane.plane import DataPlane
from ocrserve.errors import UnavailableError
from ocrserve.frontends import journal
from ocrserve.frontends.access import Access
from ocrserve.frontends.http.door import WARNING_HEADER, HttpDoor
from ocrserve.frontends.kserve.http_routes import KServeHttp
from ocrserve.frontends.listeners import BACKLOG
from ocrserve.repository.loading.snapshot import Model

# In Triton's working folder.
SOCKET = "host.socket"


class Host:
    def __init__(self, plane: DataPlane, workers: Executor, key_name: str | None) -> None:
        """`key_name` is that of the one key that Triton lets in."""
        self.models: Mapping[tuple[str, int], Model] = {}
        """Every version that Triton may still route a request to."""
        door = HttpDoor(plane, Access("localhost"), workers)
        self._kserve, self._key_name = KServeHttp(door), key_name
        route = Route("/v2/models/{name}/versions/{version:int}/infer", self._infer, methods=["POST"])
        self.app = door.guarded(Starlette(routes=[route]))

    async def _infer(self, request: Request) -> Response:
        journal.current().key = self._key_name
        name, version = request.path_params["name"], request.path_params["version"]
        if not (model := self.models.get((name, version))):
            raise UnavailableError(f"Version {version} of {name!r:.80} is not served. Try again.")
        reply = await self._kserve.infer_with(model, request)
        has_document = any(spec.name == "document" for spec in model.folder.declaration.outputs)
        if not has_document and (warning := reply.headers.get(WARNING_HEADER)):
            _warn_once(model.name, warning)
        return reply


def listener_in(folder: Path) -> socket.socket:
    listener, opened = socket.socket(socket.AF_UNIX), os.open(folder, os.O_PATH)
    try:
        # A socket's address has at most 107 bytes, and the folder's path may have more.
        listener.bind(f"/proc/self/fd/{opened}/{SOCKET}")
    finally:
        os.close(opened)
    listener.listen(BACKLOG)
    return listener


@lru_cache(64)
def _warn_once(model: str, warning: str) -> None:
    """This release of Triton lets a reply carry no parameter and no header."""
    logging.getLogger(__name__).warning("A request to %s: %s", model, warning)
