"""What every measurement of a qualification works with."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ocrserve.dataplane.scheduler import Reader
from ocrserve.devices.calibration import source_of
from ocrserve.devices.qualification.acceptance import Acceptance
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.results import Line
from ocrserve.repository.loading.snapshot import Model

Figures = dict[str, float]


@dataclass(frozen=True)
class Contestant:
    device: str
    """As `--device` spells it."""
    reader: Reader
    model: Model

    def read(self, image: Pixels) -> list[Line]:
        ((page, _),) = self.reader.read_pages(self.model, [source_of(image)])
        return list(page.lines)


@dataclass(frozen=True)
class Trial:
    candidate: Contestant
    reference: Contestant
    root: Path
    acceptance: Acceptance
    pages: Callable[[], Iterable[Pixels]]
    details: dict[str, Any] = field(default_factory=dict)
    """What the report shows beside the gates."""
