"""A device that has started, with its scheduler and the models that have been asked for."""

import logging
import threading
from dataclasses import replace

from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.devices.selection import Selection
from ocrserve.limits import Limits
from ocrserve.repository.loading.loader import NOTHING, Loader
from ocrserve.repository.loading.snapshot import Model

logger = logging.getLogger(__name__)


class Runtime:
    def __init__(self, selection: Selection, limits: Limits = Limits()) -> None:  # noqa: B008 (it is frozen)
        self.selection, self.scheduler = selection, Scheduler(selection.engine, limits)
        self.warnings = [selection.warning] if selection.warning else []
        self._attempts = dict(selection.take_loaded().attempts)
        self._models: dict[str, Model] = {}
        self._loading = threading.Lock()

    def model(self, name: str) -> Model:
        """Load it on first use, and keep those versions. Faults of other versions are warnings."""
        if model := self._models.get(name):
            return model
        with self._loading:
            if name not in self._models:
                start, known = self.selection.start, replace(NOTHING, attempts=self._attempts)
                snapshot = Loader(start.root, self.scheduler.engine, start.hub and start.hub.anew(), known).snapshot(
                    [name]
                )
                snapshot.require_live()
                self._models[name], self._attempts = snapshot.model(name), self._attempts | dict(snapshot.attempts)
                for failure in (failure for failure in snapshot.failures if not failure.inherited):
                    self.warnings.append(f"{failure.name} {failure.version or ''} is not in use. {failure.error}")
                    logger.warning("%s", self.warnings[-1])
            return self._models[name]

    def close(self) -> None:
        self.scheduler.close()
        self.scheduler.engine.close()
        self._models, self._attempts = {}, {}
