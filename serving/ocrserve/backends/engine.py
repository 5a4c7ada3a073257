"""What the rest of the program knows of a runtime."""

from collections.abc import Callable, Sequence
from typing import Protocol

from ocrserve.ocr.network import Network, Shape


class LoadedNetwork(Network, Protocol):
    def warm_ups(self) -> Sequence[Callable[[], object]]:
        """Return the jobs, independent of each other, that would otherwise slow down the first requests."""


class Engine(Protocol):
    @property
    def device(self) -> str:
        """Its name as `--device` spells it."""

    @property
    def description(self) -> str:
        """Runtime, precision and hardware, for people."""

    @property
    def threads(self) -> int: ...

    @property
    def tuned(self) -> bool:
        """Whether speed tricks and a version's tuning apply here."""

    @property
    def gains_from_int8(self) -> bool: ...

    @property
    def takes_batches(self) -> bool:
        """Whether several lines in one call run as one batch."""

    def load(self, model: bytes, shapes: Sequence[Shape]) -> LoadedNetwork:
        """Load an ONNX model that takes pixels of the given shapes, or of any if there are none."""
