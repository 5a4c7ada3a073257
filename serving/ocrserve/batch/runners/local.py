"""Reading files in this process."""

from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ocrserve.batch.jobs import Job, Outcome, Reading
from ocrserve.batch.parts import Selection
from ocrserve.batch.recipes import Recipe, recipe_of
from ocrserve.batch.runners.side_by_side import read_files
from ocrserve.batch.tally import Tally
from ocrserve.dataplane.admission import Ticket
from ocrserve.devices.policy import likely_device
from ocrserve.errors import ConfigError, OcrServeError
from ocrserve.repository.identity import Identities
from ocrserve.startup import start_for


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

    def __init__(self, setup: Setup) -> None:
        from ocrserve.devices.runtime import Runtime
        from ocrserve.devices.selection import select

        start = replace(start_for(setup.root, setup.device, setup.threads, setup.offline), names=[setup.task])
        self.runtime = Runtime(select(start), setup.selection.limits)
        self.scheduler, self.model = self.runtime.scheduler, self.runtime.model(setup.task)
        used = self.model.versions_used, self.model.digests_used
        self.recipe = setup.recipe(Identities(setup.root), *used, self.scheduler.engine.device)


class LocalRunner:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._loaded: LoadedModel | None = None

    def expected(self) -> Recipe | None:
        return self._setup.expected(likely_device(self._setup.device, self._setup.root))

    def start(self) -> Recipe:
        self._loaded = LoadedModel(self._setup)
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
