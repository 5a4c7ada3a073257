"""Running Triton: keeping its models in step with the data plane's, and noticing when a process of it dies."""

import logging
import secrets
import tempfile
import threading
import time
from collections.abc import Iterator, Set
from concurrent.futures import Executor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import httpx
import numpy as np
import psutil
from pytriton.model_config import ModelConfig, Tensor

from ocrserve.dataplane.plane import DataPlane
from ocrserve.errors import OcrServeError
from ocrserve.frontends.access import TRITON_HEADER, Access
from ocrserve.frontends.keys import MASTER
from ocrserve.frontends.listeners import address
from ocrserve.frontends.triton.host import Host
from ocrserve.frontends.triton.launcher import EXIT_SECONDS, Launcher
from ocrserve.frontends.triton.store import Store, forwarder_threads, keep_unchanged, offered
from ocrserve.repository.loading.snapshot import Model, Snapshot

logger = logging.getLogger(__name__)

HOST_MODEL = "_host"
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
        self._processes: set[psutil.Process] = set()

    @contextmanager
    def running(self, snapshot: Snapshot) -> Iterator[None]:
        with tempfile.TemporaryDirectory(prefix="ocrserve-") as scratch, closing(self._client):
            self._triton = Launcher(Path(scratch, "triton"), *self._listening, forwarder_threads(self._plane.limits))
            call, reply = (Tensor(name=name, dtype=np.uint8, shape=(-1,)) for name in ("call", "reply"))
            self._triton.bind(
                HOST_MODEL, self._host, [call], [reply], config=ModelConfig(batching=False, decoupled=True)
            )
            keep_unchanged(self._triton.store / HOST_MODEL / "1")
            self._store = Store(self._triton.store, Path(scratch), self._plane.limits, self._plane.device)
            self._offer(snapshot)
            self._server = self._triton.launch()
            try:
                self._wait_until_served()
                self._triton.connect()
                # The host's process has helpers of its own.
                self._helpers = [helper for stub in self._server.children() for helper in stub.children()]
                self.check()
                yield
            finally:
                self._stop()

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
            # The requests that it loses would each add a traceback to the one message that matters.
            logging.getLogger("pytriton").setLevel(logging.CRITICAL)
            self._end_processes()
            # Their answers have no way back, and would hold up the restart.
            self._host.cancel_all()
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
        wanted = self._offered() | {(HOST_MODEL, 1)}
        deadline = time.monotonic() + LOAD_SECONDS
        # A model leaves the index with its folder, which is before Triton stops serving it.
        while self._versions_in("READY") != wanted or any(map(self._may_be_ready, before - wanted)):
            if not _is_alive(self._server) or time.monotonic() > deadline:
                raise TritonError(
                    "Triton did not load its models. It needs a Python with a shared libpython, a temporary folder "
                    "that allows programs, and free space in /dev/shm; --frontend lite needs none of these. "
                    f"Its last words: {' '.join(self._triton.last_lines)}"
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
        if not all(map(_is_alive, [self._server, *self._helpers])):
            raise TritonError("A Triton process has died, so the server stops. Start it again, and check its memory.")
        with suppress(psutil.NoSuchProcess):
            self._processes = set(self._server.children(recursive=True))
        running = {argument for process in self._processes for argument in _arguments(process)}
        forwarders = [(name, v) for name, e in self._store.entries.items() if e.is_forwarder for v in e.versions]
        for name, version in [(HOST_MODEL, 1), *forwarders]:
            if str(self._store.folder / name / str(version) / "model.py") not in running:
                raise TritonError(
                    f"Triton's process for {name} has died, so the server stops. Start it again, and check its memory."
                )

    def _stop(self) -> None:
        self._end_processes()
        self._triton.stop()
        for leftover in Path("/dev/shm").glob(f"{self._triton.shared_memory_prefix}*"):
            leftover.unlink(missing_ok=True)

    def _end_processes(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._processes |= set(self._server.children(recursive=True))
            self._server.terminate()
        deadline = time.monotonic() + 2 * EXIT_SECONDS
        while _is_alive(self._server) and time.monotonic() < deadline:
            time.sleep(INDEX_POLL_SECONDS)
        for process in filter(_is_alive, [self._server, *self._processes]):
            # Python's resource tracker ends by itself, once it has removed the others' shared memory.
            with suppress(psutil.NoSuchProcess):
                if "resource_tracker" not in " ".join(_arguments(process)):
                    process.kill()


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


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _arguments(process: psutil.Process) -> list[str]:
    with suppress(psutil.NoSuchProcess):
        return process.cmdline()
    return []
