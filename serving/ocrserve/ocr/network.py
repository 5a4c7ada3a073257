"""All that the pipeline knows of an engine."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""RGB [height, width, 3] or grey [height, width]. A network takes only RGB: [batch, height, width, 3]."""

Shape = tuple[int, int]
"""Height and width in pixels."""

Item = TypeVar("Item")
Result = TypeVar("Result")


class Network(Protocol):
    """A detector gives (probability [N,H,W]) in FP32 or FP16; a recogniser the fields of `ctc.Steps`, each [N,T]."""

    @property
    def shapes(self) -> Sequence[Shape]:
        """The input sizes to keep to, narrowest first; empty if any size will do."""

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        """Run one batch, from any thread. `alone` says that no other work wants the cores."""


class Mapper(Protocol):
    """Like the built-in `map`, but free to spread the calls over threads."""

    def __call__(self, function: Callable[[Item], Result], items: Iterable[Item], /) -> Iterable[Result]: ...
