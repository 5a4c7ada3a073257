"""The model is a chain of small heads. The code between them is a generator that asks each head in turn.

Reading a page answers from the stored model. Training runs all pages in step, and fits a head when it is first asked.
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Literal, NamedTuple, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from ocrserve.ser.segments import Floats, Indices, Segments

# A stored model fits only the features that it was trained on. A change to any needs a new number, beside the old code.
FORMAT = 1

Head = Literal["gap_text", "cut", "text", "label", "join", "box", "link", "relabel", "relink"]
HEADS: tuple[Head, ...] = get_args(Head)
"""In the order of training."""

Result = TypeVar("Result")


class Ask(NamedTuple):
    head: Head
    rows: NDArray[Any]
    segments: Segments
    pairs: tuple[Indices, Indices] | None = None
    """The two segments that each row is about. Without this, there is a row for each segment."""


Steps = Generator[Ask, Floats, Result]
Scorer = Callable[[str, NDArray[Any]], Floats]


def table(*columns: NDArray[Any] | Sequence[float]) -> Floats:
    """Join columns and blocks of them. Half precision, here and in the stored thresholds, halves the model's size."""
    joined = np.column_stack(columns).clip(-60_000, 60_000)
    return joined.astype(np.float16).astype(np.float32)


def run(steps: Steps[Result], scorer: Scorer) -> Result:
    try:
        ask = next(steps)
        while True:
            ask = steps.send(scorer(ask.head, ask.rows))
    except StopIteration as end:
        result: Result = end.value
        return result
