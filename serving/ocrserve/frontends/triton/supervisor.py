"""Running Triton: keeping its models in step with the data plane's, and noticing when a process of it dies."""

import logging
import secrets
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Set
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx
from starlette.types import ASGIApp

from ocrserve.dataplane.plane import DataPlane
from ocrserve.errors import OcrServeError
from ocrserve.frontends.access import TRITON_HEADER, Access
from ocrserve.frontends.keys import MASTER
from ocrserve.frontends.listeners import address
from ocrserve.frontends.triton.host import Host, listener_in
from ocrserve.frontends.triton.launcher import STORE, Triton
from ocrserve.frontends.triton.store import Store, offered
from ocrserve.repository.loading.snapshot import Model, Snapshot

logger = logging.getLogger(__name__)

LOAD_SECONDS = 120
INDEX_POLL_SECONDS = 0.1
LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}

Version = tuple[str, int]


class TritonError(OcrServeError):
    """Triton cannot serve, so the server ends, for its supervisor to start it again."""


class TritonFrontend:
    def __init__(self, plane: DataPlane, workers: Executor, host: str, ports: dict[str, int], access: Access) -> None:
        key = _only_key(access)
        self._plane, self._host = plane, Host(plane, workers, MASTER if key else None)
        self._listening = host, ports, key
        self._client = httpx.Client(
            base_url=f"http://{address(LOOPBACK_OF.get(host, host), ports['http'])}",
            # An idle connection would hold up Triton's exit.
            headers={"Connection": "close"} | ({TRITON_HEADER: key} if key else {}),
            trust_env=False,
        )
        self._swapping = threading.Lock()
        self._live: dict[Version, Model] = {}
        self._failure: TritonError | None = None

    @contextmanager
    def running(self, snapshot: Snapshot, serve: Callable[[ASGIApp, socket.socket], None]) -> Iterator[None]:
        with tempfile.TemporaryDirectory(prefix="ocrserve-") as scratch, closing(self._client):
            folder = Path(scratch).resolve()
            serve(self._host.app, listener_in(folder))
            self._store = Store(folder / STORE, folder, self._plane.device)
            self._offer(snapshot)
            self._triton = Triton(folder, *self._listening)
            try:
                self._wait_until_served()
                self.check()
                yield
            finally:
                self._triton.stop()

    def publish(self, snapshot: Snapshot) -> None:
        with self._swapping:
            try:
                before = self._offered()
                self._offer(snapshot)
                self._wait_until_served(before)
            except (TritonError, OSError) as error:
                self._failure = TritonError(f"Triton could not take a change to the models. {error}")
            else:
                self._plane.publish(snapshot)

    def check(self) -> None:
        """If a part of Triton has died, close its ports and raise."""
        if not self._swapping.acquire(blocking=False):
            return
        try:
            if self._failure:
                raise self._failure
            self._check_processes()
            self._let_retired_go()
        except TritonError:
            # This also cancels its requests, whose answers have no way back.
            self._triton.kill()
            raise
        finally:
            self._swapping.release()

    def _offer(self, snapshot: Snapshot) -> None:
        self._live = {(name, n): model for name, models in offered(snapshot).items() for n, model in models.items()}
        self._host.models = {**self._host.models, **self._live}
        self._store.write(snapshot)

    def _offered(self) -> set[Version]:
        return {(name, version) for name, entry in self._store.entries.items() for version in entry.versions}

    def _wait_until_served(self, before: Set[Version] = frozenset()) -> None:
        wanted = self._offered()
        deadline = time.monotonic() + LOAD_SECONDS
        # A model leaves the index with its folder, which is before Triton stops serving it.
        while self._versions_in("READY") != wanted or any(map(self._may_be_ready, before - wanted)):
            if not self._triton.alive or time.monotonic() > deadline:
                self._triton.kill()
                raise TritonError(
                    "Triton did not load its models. It needs a Python with a shared libpython, and free space in "
                    f"/dev/shm; --frontend lite needs neither. Its last words: {' '.join(self._triton.last_lines)}"
                )
            time.sleep(INDEX_POLL_SECONDS)

    def _let_retired_go(self) -> None:
        """A version that Triton is still unloading may have a request on its way to the host."""
        if len(self._host.models) > len(self._live) and (known := self._versions_in("READY", "UNLOADING")):
            self._host.models = {key: model for key, model in self._host.models.items() if key in known} | self._live

    def _versions_in(self, *states: str) -> set[Version] | None:
        try:
            index = self._client.post("/v2/repository/index").raise_for_status().json()
        except httpx.HTTPError:
            return None
        return {(entry["name"], int(entry["version"])) for entry in index if entry.get("state") in states}

    def _may_be_ready(self, version: Version) -> bool:
        try:
            return self._client.get(f"/v2/models/{quote(version[0])}/versions/{version[1]}/ready").is_success
        except httpx.HTTPError:
            return True

    def _check_processes(self) -> None:
        """Triton itself goes on reporting a model as ready when its process has died."""
        if not self._triton.alive:
            raise TritonError("A Triton process has died, so the server stops. Start it again, and check its memory.")
        running = self._triton.programs()
        for name, version in self._offered():
            program = self._store.folder / name / str(version) / "model.py"
            if self._store.entries[name].is_forwarder and str(program) not in running:
                raise TritonError(
                    f"Triton's process for {name} has died, so the server stops. Start it again, and check its memory."
                )


def _only_key(access: Access) -> str | None:
    """Triton knows one key, for all calls. If there are only named keys, it gets one that nobody has."""
    if not access.named:
        return access.key
    logger.warning(
        "Triton's ports cannot tell roles apart, so they refuse the keys of --keys%s. "
        "Named keys work on the app port, and on all ports with --frontend lite.",
        " and take only OCRSERVE_API_KEY" if access.key else ", and without OCRSERVE_API_KEY are closed to everyone",
    )
    return access.key or secrets.token_hex(32)
