"""Keeping what is served in step with the repository's folders."""

import gc
import logging
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ocrserve.engines.base import Engine, LoadedNetwork
from ocrserve.engines.memory import release_freed_memory
from ocrserve.errors import InputError, OcrServeError
from ocrserve.repository.hub.client import Hub
from ocrserve.repository.loading.loader import NOTHING, Loader
from ocrserve.repository.loading.snapshot import Snapshot
from ocrserve.repository.loading.stamps import Stamps, files_below, stamps_of
from ocrserve.repository.loading.states import VersionState, version_states

logger = logging.getLogger(__name__)

# Polling, because network disks and container volumes send no events.
POLL_SECONDS = 0.5
# A change waits for one quiet poll, but no longer than this, so that a slow copy holds up no other change.
MAX_BUSY_POLLS = 4


class Watcher:
    """Loads the repository, and later each change to it. Only the first load may download."""

    def __init__(self, root: Path, engine: Engine, hub: Hub | None, previous: Snapshot = NOTHING) -> None:
        self._root, self._engine = root, engine
        self._applied = stamps_of(files_below(root))
        self.snapshot = Loader(root, engine, hub, previous, warm=True).snapshot()
        self.snapshot.require_live()
        self._publish: Callable[[Snapshot], None] = lambda _: None
        self._turn = threading.Lock()
        self._unreadable = ""
        self._networks: weakref.WeakSet[LoadedNetwork] = weakref.WeakSet()
        self._networks_seen = 0
        self._track_networks()
        _report([], [state for state in version_states(self.snapshot) if state.reason])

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

    def load(self, name: str) -> None:
        """Serve a model as its folder is now, trying again what has failed. Raise why, if a version does not load."""
        with self._turn:
            attempts = {key: a for key, a in self.snapshot.attempts.items() if not isinstance(a.outcome, Exception)}
            self._reload(replace(self.snapshot, attempts=attempts, unloaded=self.snapshot.unloaded - {name}))
            if name not in self.snapshot.folders:
                raise InputError(f"There is no folder for model {name!r:.80} in the repository. Add it first.")
            if causes := [str(failure.error) for failure in self.snapshot.failures if failure.name == name]:
                raise InputError("\n".join(causes))

    def unload(self, name: str) -> None:
        with self._turn:
            if name in self.snapshot.folders:
                self._reload(replace(self.snapshot, unloaded=self.snapshot.unloaded | {name}))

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
        attempts = () if self._unreadable else self.snapshot.attempts.values()
        return seen != self._applied or not all(attempt.holds_for(attempt.source) for attempt in attempts)

    def _reload(self, previous: Snapshot) -> None:
        self._applied = self._look()
        try:
            snapshot = Loader(self._root, self._engine, None, previous, warm=True).snapshot()
        except (OcrServeError, OSError) as error:
            if str(error) != self._unreadable:
                logger.warning("The repository cannot be read, so the loaded models stay. %s", error)
            self._unreadable = str(error)
            return
        self._unreadable = ""
        self._publish(snapshot)
        _report(version_states(self.snapshot), version_states(snapshot))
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


def _report(before: list[VersionState], after: list[VersionState]) -> None:
    was_live, is_live = ({(s.name, s.version) for s in states if s.state == "live"} for states in (before, after))
    for state in after:
        if state.reason and not state.inherited and state not in before:
            logger.warning("%s %s is not in use. %s", state.name, state.version or "", state.reason)
    for name, version in sorted(is_live - was_live if before else ()):
        logger.info("%s %s is live.", name, version)
    for name, version in sorted(was_live - is_live):
        logger.info("%s %s is retired.", name, version)
