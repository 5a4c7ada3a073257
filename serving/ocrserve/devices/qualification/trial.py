"""What every measurement of a qualification works with."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.devices.calibration import source_of
from ocrserve.devices.qualification.acceptance import Acceptance
from ocrserve.document.tree import Line
from ocrserve.ocr.network import Pixels
from ocrserve.repository.loading.snapshot import Model

Figures = dict[str, float]


@dataclass(frozen=True)
class Contestant:
    device: str
    """As `--device` spells it."""
    scheduler: Scheduler
    model: Model

    def read(self, image: Pixels) -> list[Line]:
        return self.scheduler.read_pages(self.model, [source_of(image)]).lines


@dataclass(frozen=True)
class Trial:
    candidate: Contestant
    reference: Contestant
    root: Path
    acceptance: Acceptance
    pages: Callable[[], Iterable[Pixels]]
    details: dict[str, Any] = field(default_factory=dict)
    """What the report shows beside the gates."""

    @cached_property
    def readings(self) -> list[tuple[list[Line], list[Line]]]:
        """Of each page, by the candidate and by the reference."""
        return [(self.candidate.read(image), self.reference.read(image)) for image in self.pages()]
