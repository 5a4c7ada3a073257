"""Reading files in this process."""

import logging
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ocrserve.backends.engine import Engine
from ocrserve.batch.jobs import Job, Outcome, Reading
from ocrserve.batch.parts import Selection
from ocrserve.batch.recipes import Recipe, recipe_of
from ocrserve.batch.running import read_files
from ocrserve.batch.tally import Tally
from ocrserve.dataplane.admission import Ticket
from ocrserve.errors import ConfigError, OcrServeError
from ocrserve.repository.identity import Identities

if TYPE_CHECKING:
    from ocrserve.repository.models import Snapshot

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


def load_models(root: Path, engine: Engine, offline: bool, names: Iterable[str]) -> "Snapshot":
    """Load the named models. Each needs a live version; other failures are warnings."""
    from ocrserve.repository.hub import Hub
    from ocrserve.repository.loading import Loader

    snapshot = Loader(root, engine, None if offline else Hub()).snapshot(names)
    snapshot.require_live()
    for warning in _warnings(snapshot):
        logger.warning("%s", warning)
    return snapshot


def _warnings(snapshot: "Snapshot") -> list[str]:
    failures = (failure for failure in snapshot.failures if not failure.inherited)
    return [f"{failure.name} {failure.version or ''} is not in use. {failure.error}" for failure in failures]


class LoadedModel:
    """The engine is imported only here, as a run may have nothing to read."""

    def __init__(self, setup: Setup) -> None:
        from ocrserve.backends.devices import start_engine
        from ocrserve.dataplane.reader import Reader

        engine = start_engine(setup.device, setup.threads)
        snapshot = load_models(setup.root, engine, setup.offline, [setup.task])
        self.warnings, self.model = _warnings(snapshot), snapshot.model(setup.task)
        self.recipe = setup.recipe(Identities(setup.root), self.model.versions_used, engine.device)
        self.reader = Reader(engine, setup.selection.limits)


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
        return self._loaded.recipe

    def read(self, jobs: Iterable[Job], tally: Tally, *, ordered: bool) -> Generator[tuple[Job, Outcome]]:
        loaded, selection = self._loaded, self._setup.selection
        assert loaded

        def begin(job: Job) -> Ticket:
            return tally.begin(job, len(selection.page_numbers(job)))

        outcomes = read_files(loaded.reader, loaded.model, jobs, selection.options, begin=begin, ordered=ordered)
        for job, outcome in outcomes:
            yield job, outcome if isinstance(outcome, OcrServeError) else Reading(outcome, loaded.recipe)

    def close(self) -> None:
        if self._loaded:
            self._loaded.reader.close()
