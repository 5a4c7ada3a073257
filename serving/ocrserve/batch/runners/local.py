"""Reading files in this process."""

import logging
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ocrserve.batch.jobs import Job, Outcome, Reading
from ocrserve.batch.parts import Selection
from ocrserve.batch.recipes import Recipe, recipe_of
from ocrserve.batch.runners.side_by_side import read_files
from ocrserve.batch.tally import Tally
from ocrserve.dataplane.admission import Ticket
from ocrserve.devices.policy import likely_device
from ocrserve.errors import ConfigError, NotFoundError, OcrServeError
from ocrserve.repository.identity import Identities
from ocrserve.startup import start_for

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    """Which models to load, and how. Ray's workers get a copy."""

    root: Path
    task: str
    device: str
    threads: int | None
    offline: bool
    selection: Selection

    def expected(self, device: str) -> Recipe | None:
        """Return nothing if the newest version has a fault, as only loading tells whether an older one stands in."""
        identities = Identities(self.root)
        try:
            versions = identities.versions(self.task)
            return self.recipe(identities, versions, identities.digests(versions), device)
        except ConfigError:
            return None

    def recipe(
        self, identities: Identities, versions: Mapping[str, int], digests: Mapping[str, str], device: str
    ) -> Recipe:
        details = identities.contents(versions, device), self.selection.limits.max_pdf_pixels
        return recipe_of(device, versions, digests, self.selection.options, details)


class LoadedModel:
    """The engine is imported only here, as a run may have nothing to read."""

    def __init__(self, setup: Setup, *, following: bool = False) -> None:
        from ocrserve.devices.runtime import Runtime
        from ocrserve.devices.selection import select
        from ocrserve.repository.loading.watching import Watcher

        start = replace(start_for(setup.root, setup.device, setup.threads, setup.offline), names=[setup.task])
        selection, self._setup, self._watcher = select(start), setup, None
        if following:
            self._watcher = Watcher(start.root, selection.engine, start.hub, selection.take_loaded(), start.names)
        self.runtime = Runtime(selection, setup.selection.limits)
        self.scheduler = self.runtime.scheduler
        self.model = (self._watcher.snapshot if self._watcher else self.runtime).model(setup.task)
        self.recipe = self._recipe()

    def follow(self) -> None:
        """Take up what has changed in the repository. What has broken or gone there stays as it was loaded."""
        if not self._watcher:
            return
        before = self.model
        self._watcher.catch_up()
        with suppress(NotFoundError):
            self.model = self._watcher.snapshot.model(self._setup.task)
        if (before.versions_used, before.digests_used) != (self.model.versions_used, self.model.digests_used):
            self.recipe = self._recipe()
            logger.info("Reading with %s.", ", ".join(f"{name} {n}" for name, n in self.model.versions_used.items()))

    def _recipe(self) -> Recipe:
        used, device = (self.model.versions_used, self.model.digests_used), self.scheduler.engine.device
        try:
            return self._setup.recipe(Identities(self._setup.root), *used, device)
        except ConfigError:
            # Their files have changed since they were loaded.
            return recipe_of(device, *used, self._setup.selection.options)


class LocalRunner:
    def __init__(self, setup: Setup, *, following: bool = False) -> None:
        """If it is `following` the repository, each start takes up new versions."""
        self._setup, self._following = setup, following
        self._loaded: LoadedModel | None = None

    def expected(self) -> Recipe | None:
        return self._setup.expected(likely_device(self._setup.device, self._setup.root))

    def start(self) -> Recipe:
        self._loaded = self._loaded or LoadedModel(self._setup, following=self._following)
        self._loaded.follow()
        return self._loaded.recipe

    def read(self, jobs: Iterable[Job], tally: Tally, *, ordered: bool) -> Generator[tuple[Job, Outcome]]:
        loaded, selection = self._loaded, self._setup.selection
        assert loaded

        def begin(job: Job) -> Ticket:
            return tally.begin(job, len(selection.page_numbers(job)))

        outcomes = read_files(loaded.scheduler, loaded.model, jobs, selection.options, begin=begin, ordered=ordered)
        for job, outcome in outcomes:
            yield job, outcome if isinstance(outcome, OcrServeError) else Reading(outcome, loaded.recipe)

    def close(self) -> None:
        if self._loaded:
            self._loaded.runtime.close()
