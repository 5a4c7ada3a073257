"""Keeping what is served in step with the repository's folders."""

import gc
import json
import logging
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ocrserve.engines.base import Engine, LoadedNetwork
from ocrserve.engines.memory import release_freed_memory
from ocrserve.errors import InputError, OcrServeError, UnavailableError
from ocrserve.logs import fields
from ocrserve.repository.hub.client import Hub
from ocrserve.repository.loading.loader import NOTHING, Loader
from ocrserve.repository.loading.snapshot import Model, Snapshot
from ocrserve.repository.loading.stamps import Stamps, files_below, stamps_of
from ocrserve.repository.loading.states import VersionState, version_states

logger = logging.getLogger(__name__)

# Polling, because network disks and container volumes send no events.
POLL_SECONDS = 0.5
# A change waits for one quiet poll, but no longer than this, so that a slow copy holds up no other change.
MAX_BUSY_POLLS = 4


class Watcher:
    """Loads the repository, and later each change to it. Only the first load may download."""

    def __init__(
        self,
        root: Path,
        engine: Engine,
        hub: Hub | None,
        previous: Snapshot = NOTHING,
        names: Sequence[str] | None = None,
    ) -> None:
        """With `names`, only those models are loaded, and each of them must."""
        self._root, self._engine, self._names = root, engine, names
        self._applied = stamps_of(files_below(root))
        self.snapshot = Loader(root, engine, hub, previous, warm=True).snapshot(names)
        (self.snapshot.require_live if names else self.snapshot.require_reading)()
        self._publish: Callable[[Snapshot], None] = lambda _: None
        self._turn = threading.Lock()
        self._networks: weakref.WeakSet[LoadedNetwork] = weakref.WeakSet()
        self._networks_seen = 0
        self._track_networks()
        _report_faults([], version_states(self.snapshot))

    @contextmanager
    def watching(self, publish: Callable[[Snapshot], None]) -> Iterator[None]:
        """Hand each new snapshot to `publish`, from another thread."""
        self._publish, stop = publish, threading.Event()
        thread = threading.Thread(target=self._watch, args=(stop,), name="watcher")
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def catch_up(self) -> None:
        """For a caller that is not `watching`."""
        with self._turn:
            if self._is_stale(self._look()):
                self._reload(self.snapshot)
            self._release_retired()

    def load(self, name: str) -> None:
        """Serve a model as its folder is now, trying again what has failed. Raise why, if a version does not load."""
        with self._turn:
            attempts = {key: a for key, a in self.snapshot.attempts.items() if not isinstance(a.outcome, Exception)}
            self._reload(replace(self.snapshot, attempts=attempts, unloaded=self.snapshot.unloaded - {name}))
            self._require_readable()
            if name not in self.snapshot.folders:
                raise InputError(f"There is no folder for model {name!r:.80} in the repository. Add it first.")
            if causes := [str(failure.error) for failure in self.snapshot.failures if failure.name == name]:
                raise InputError("\n".join(causes))

    def unload(self, name: str) -> None:
        with self._turn:
            if name in self.snapshot.folders:
                self._reload(replace(self.snapshot, unloaded=self.snapshot.unloaded | {name}))
                self._require_readable()

    def _require_readable(self) -> None:
        if self.snapshot.fault:
            raise UnavailableError(self.snapshot.fault)

    def _watch(self, stop: threading.Event) -> None:
        seen, busy_polls = self._applied, 0
        while not stop.wait(POLL_SECONDS):
            before, seen = seen, self._look()
            busy_polls = busy_polls + 1 if seen != self._applied else 0
            try:
                with self._turn:
                    if self._is_stale(seen) and (seen == before or busy_polls > MAX_BUSY_POLLS):
                        busy_polls = 0
                        self._reload(self.snapshot)
                    self._release_retired()
            except Exception:
                logger.exception("A change to the repository could not be applied.")

    def _look(self) -> Stamps:
        return stamps_of(files_below(self._root))

    def _is_stale(self, seen: Stamps) -> bool:
        # A manifest may name a file outside the repository.
        changed = not all(attempt.holds_for(attempt.source) for attempt in self.snapshot.attempts.values())
        # A disk can come back with all its files as they were.
        return seen != self._applied or changed or self.snapshot.fault is not None

    def _reload(self, previous: Snapshot) -> None:
        self._applied = self._look()
        try:
            snapshot = Loader(self._root, self._engine, None, previous, warm=True).snapshot(self._names)
        except (OcrServeError, OSError) as error:
            fault = f"The repository cannot be read, so the loaded models stay. {error}"
            if fault != self.snapshot.fault:
                logger.warning("%s", fault)
                self.snapshot = replace(self.snapshot, fault=fault)
                self._publish(self.snapshot)
            return
        self._publish(snapshot)
        _report(self.snapshot, snapshot)
        self.snapshot = snapshot
        self._track_networks()
        release_freed_memory()

    def _track_networks(self) -> None:
        new = self.snapshot.networks - set(self._networks)
        self._networks |= new
        self._networks_seen += len(new)

    def _release_retired(self) -> None:
        """A retired network is freed when its last request ends, which may be much later."""
        if len(self._networks) > len(self.snapshot.networks):
            gc.collect()
        if len(self._networks) < self._networks_seen:
            self._networks_seen = len(self._networks)
            release_freed_memory()


def _report(before: Snapshot, after: Snapshot) -> None:
    if before.fault:
        logger.info("The repository can be read again.")
    for name, folder in after.folders.items():
        earlier = before.folders.get(name)
        if folder and earlier and earlier.config.version_policy != folder.config.version_policy:
            policy = json.dumps(folder.config.version_policy.model_dump(exclude_none=True))
            logger.info("The version_policy of %s is now %s.", name, policy)
    then, now = version_states(before), version_states(after)
    _report_faults(then, now)
    was, is_now = (
        {(s.name, s.version or 0): s.state for s in states if s.served or s.state == "rolled back"}
        for states in (then, now)
    )
    for (name, version), state in is_now.items():
        new, old = (snapshot.served(name).get(version) for snapshot in (after, before))
        if state != was.get((name, version)) or (new and old and new.digest != old.digest):
            _log_swap(name, version, state, new or old)
    for name, version in sorted(was.keys() - is_now.keys()):
        if old := before.served(name).get(version):
            _log_swap(name, version, "retired", old)


def _log_swap(name: str, version: int, state: str, model: Model | None) -> None:
    about = fields(event="swap", model=name, version=str(version), state=state, digest=model and model.digest)
    logger.info("%s %s is %s.", name, version, state, extra=about)


def _report_faults(before: list[VersionState], after: list[VersionState]) -> None:
    for state in after:
        if state.reason and not state.inherited and state not in before:
            files = f"{state.name} {state.version}" if state.version else f"The folder {state.name}"
            fate = "goes on as it was loaded" if state.served else "is not in use"
            about = fields(event="swap", model=state.name, version=state.version and str(state.version), state="broken")
            logger.warning("%s %s. %s", files, fate, state.reason, extra=about)
