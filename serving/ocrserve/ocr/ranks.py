"""NumPy's median and percentiles, without the checks that take most of their time on a few values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def median(values: NDArray[Any] | Sequence[float]) -> float:
    return percentile(values, 50)


def percentile(values: NDArray[Any] | Sequence[float], percent: float) -> float:
    return percentiles(values, percent)[0]


def percentiles(values: NDArray[Any] | Sequence[float], *percents: float) -> list[float]:
    # A stable sort counts bytes, and does not compare them.
    ranked, found = np.sort(values, axis=None, kind="stable"), []
    for percent in percents:
        place, share = divmod((len(ranked) - 1) * (percent / 100), 1)
        low, high = ranked.item(int(place)), ranked.item(min(int(place) + 1, len(ranked) - 1))
        found.append(low + (high - low) * share if share < 0.5 else high - (high - low) * (1 - share))
    return found
