"""The thresholds, which are fixed in a file before any result is seen."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from ocrserve.schema.yaml_files import Section, VersionedFile

BUILT_IN = Path(__file__).with_name("acceptance.yaml")


class Effort(Section):
    processes: PositiveInt
    warm_ups: PositiveInt
    runs: PositiveInt
    growth_pages: PositiveInt
    cold_starts: Annotated[int, Field(ge=2)]
    dense_rows: Annotated[int, Field(ge=1, le=38)]


QUICK = Effort(processes=1, warm_ups=1, runs=3, growth_pages=5, cold_starts=2, dense_rows=10)


class Gate(Section):
    min: float | None = None
    max: float | None = None
    devices: tuple[Literal["cpu", "reference", "cuda", "coreml"], ...] | None = None

    def holds_for(self, value: float) -> bool:
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)


class Acceptance(VersionedFile):
    id: str
    effort: Effort
    gates: dict[str, Gate]
    envelopes: dict[Literal["detector", "recogniser"], dict[str, NonNegativeInt]] = Field(default_factory=dict)
