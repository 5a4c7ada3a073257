"""Reading files in this process."""

import logging
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ocrserve.batch.jobs import Job, Outcome, Reading, attempt
from ocrserve.batch.parts import Selection
from ocrserve.batch.recipes import Recipe, recipe_of
from ocrserve.batch.tally import Tally
from ocrserve.batch.threads import side_by_side
from ocrserve.dataplane.admission import Ticket
from ocrserve.documents.selection import PageOptions
from ocrserve.errors import ConfigError
from ocrserve.repository.identity import Identities

logger = logging.getLogger(__name__)

DEFAULT_DEVICE = "cpu"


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
            return self.recipe(identities, identities.versions(self.task), device)
        except ConfigError:
            return None

    def recipe(self, identities: Identities, versions: Mapping[str, int], device: str) -> Recipe:
        details = [identities.contents(versions, device), self.selection.limits.max_pdf_pixels]
        return recipe_of(device, versions, self.selection.options, details)


class LoadedModel:
    def __init__(self, setup: Setup) -> None:
        from ocrserve.backends.devices import start_engine
        from ocrserve.dataplane.reader import Reader
        from ocrserve.repository.hub import Hub
        from ocrserve.repository.loading import Loader

        engine = start_engine(setup.device, setup.threads)
        snapshot = Loader(setup.root, engine, None if setup.offline else Hub()).snapshot([setup.task])
        snapshot.require_live()
        self.warnings = [
            f"{failure.name} {failure.version or ''} is not in use. {failure.error}"
            for failure in snapshot.failures
            if not failure.inherited
        ]
        self._model = snapshot.model(setup.task)
        self.recipe = setup.recipe(Identities(setup.root), self._model.versions_used, engine.device)
        self.reader = Reader(engine, setup.selection.limits)

    def read(self, job: Job, options: PageOptions, ticket: Ticket | None = None) -> Reading:
        with job.open() as file:
            return Reading(self.reader.read(self._model, file, job.source, options, ticket), self.recipe)


class LocalRunner:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._loaded: LoadedModel | None = None

    def expected(self) -> Recipe | None:
        if self._setup.device in ("auto", DEFAULT_DEVICE):
            return self._setup.expected(DEFAULT_DEVICE)
        # This takes a second, but a wrong device is refused even if there is nothing to read.
        from ocrserve.backends.devices import start_engine

        return self._setup.expected(start_engine(self._setup.device, self._setup.threads).device)

    def start(self) -> Recipe:
        self._loaded = LoadedModel(self._setup)
        for warning in self._loaded.warnings:
            logger.warning("%s", warning)
        return self._loaded.recipe

    def read(self, jobs: Iterable[Job], tally: Tally, *, ordered: bool) -> Generator[tuple[Job, Outcome]]:
        loaded, selection = self._loaded, self._setup.selection
        assert loaded

        def read_file(job: Job) -> Reading:
            return loaded.read(job, selection.options, tally.begin(job, len(selection.page_numbers(job))))

        yield from side_by_side(partial(attempt, read_file), jobs, loaded.reader.open_pages + 1, ordered=ordered)

    def close(self) -> None:
        if self._loaded:
            self._loaded.reader.close()
