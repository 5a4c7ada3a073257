"""What every door calls: the models that are live, and one queue in front of them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ocrserve.dataplane import descriptions
from ocrserve.dataplane.admission import RequestQueue, Ticket
from ocrserve.dataplane.calls import Call
from ocrserve.dataplane.descriptions import Json
from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.errors import InputError, NotFoundError, UnavailableError
from ocrserve.repository.loading.snapshot import Model, Snapshot
from ocrserve.repository.loading.watching import Watcher

LOADING = "The models are still loading. Wait until /v2/health/ready answers 200."


class DataPlane:
    def __init__(self, scheduler: Scheduler) -> None:
        self.limits, self.device = scheduler.limits, scheduler.engine.device
        self.queue, self.statistics = RequestQueue(self.limits), scheduler.statistics
        self.watcher: Watcher | None = None
        self._scheduler = scheduler
        self._snapshot: Snapshot | None = None

    def publish(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @property
    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            raise UnavailableError(LOADING)
        return self._snapshot

    @property
    def running(self) -> bool:
        return self._snapshot is not None and not self.queue.closed

    @property
    def ready(self) -> bool:
        return self.running and self.snapshot.can_read

    def model_ready(self, name: str, version: int | None) -> bool:
        try:
            self.snapshot.model(name, version)
        except (NotFoundError, UnavailableError):
            return False
        return self.running

    def model_statistics(self, name: str | None, version: int | None) -> Json:
        models = [m for m in self.snapshot.models if name in (None, m.name) and version in (None, m.version)]
        if not models and name is not None:
            raise InputError(f"Model {name!r:.80}, or that version of it, is not available. The index lists them all.")
        tallies = self.statistics.tallies(models)
        return {"model_stats": [descriptions.statistics(model, tallies[model.name, model.version]) for model in models]}

    def load(self, name: str, parameters: Mapping[str, Any]) -> None:
        if parameters:
            raise InputError("A load takes no config and no files. Put them in the repository, and load without them.")
        self._repository().load(name)

    def unload(self, name: str) -> None:
        self._repository().unload(name)

    @contextmanager
    def admitted(self, model: Model | None, ticket: Ticket) -> Iterator[None]:
        """Give a request its place in the queue, and count how it ends."""
        ticket.model = model
        with self.statistics.counting(ticket), self.queue.holding(ticket):
            yield

    def call(self, model: Model, ticket: Ticket) -> Call:
        """For a request that has been admitted."""
        ticket.model = model
        return Call(self._scheduler, model, ticket)

    def _repository(self) -> Watcher:
        if self.watcher is None or not self.running:
            raise UnavailableError("The server is starting or stopping. Wait until /v2/health/ready answers 200.")
        return self.watcher
