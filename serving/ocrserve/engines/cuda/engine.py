"""Networks that run in FP16, each shape at a few batch sizes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.engines.base import Engine, Facts, require_finite
from ocrserve.engines.cuda.half import FULL, HALF, in_half_precision
from ocrserve.engines.cuda.pool import Pool, Slot
from ocrserve.engines.cuda.sessions import Provider
from ocrserve.ocr.network import Pixels, Shape

# Columns of all the lines in a batch: 32 of the narrowest bucket.
MAX_BATCH_COLUMNS = 10_240
# A lone page has few lines of each width, so each has smaller batches too.
BATCH_SHARES = (1 / 16, 1 / 4, 1)
# The budget holds two versions of 20 buckets during a swap. A column takes about 20 kB, most of it in the head.
BUDGET_PER_COLUMN = round(2 * 20 * 20_000 * sum(BATCH_SHARES))
# So that one page is copied while another is computed.
SESSIONS_PER_SHAPE = 2
# A4, US Letter and 4:3, as the detector sees them by default. Other sizes are opened when they first come.
USUAL_PAGES = ((960, 672), (960, 704), (960, 736), (672, 960), (704, 960), (736, 960))


class CudaEngine(Engine):
    device = "cuda"
    takes_batches = outruns_threads = plans_each_shape = True

    def __init__(self, provider: Provider, facts: Facts, threads: int) -> None:
        self.threads, self._facts, self._pool = threads, facts, Pool(provider)
        self._columns = min(MAX_BATCH_COLUMNS, provider.budget // BUDGET_PER_COLUMN)

    @property
    def facts(self) -> Facts:
        costs, budget = self._pool.costs, self._pool.provider.budget
        memory = {"sessions": len(costs), "memory_mib": sum(costs) >> 20, "memory_budget_mib": budget >> 20}
        return replace(self._facts, more={**self._facts.more, **memory, "cuda_graphs": self._pool.provider.captures})

    def batch_size(self, shape: Shape) -> int:
        return max(1, self._columns // max(shape[1], 320))

    def load(self, model: bytes, shapes: Sequence[Shape], home: Path | None = None) -> "CudaNetwork":
        # A detector's map is large, and is computed in FP16, so it loses nothing by leaving the card that way.
        edited = in_half_precision(model, FULL if shapes else HALF)
        return CudaNetwork(self._pool, edited, {shape: self.batch_size(shape) for shape in shapes})

    def close(self) -> None:
        self._pool.close_idle()


class CudaNetwork:
    """A page is detected at its own size, since padding would change the map."""

    def __init__(self, pool: Pool, model: bytes, batch_sizes: dict[Shape, int]) -> None:
        self.shapes = list(batch_sizes)
        self._pool, self._model = pool, model
        self._sizes = {
            shape: sorted({math.ceil(full * share) for share in BATCH_SHARES}) for shape, full in batch_sizes.items()
        }
        self._usual = self.shapes or USUAL_PAGES
        self._slots: dict[tuple[int, Shape], list[Slot]] = {}

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        shape = batch.shape[1], batch.shape[2]
        sizes = self._sizes_of(shape)
        pieces = (batch[start : start + sizes[-1]] for start in range(0, len(batch), sizes[-1]))
        parts = [self._slot(next(size for size in sizes if size >= len(piece)), shape).run(piece) for piece in pieces]
        outputs = parts[0] if len(parts) == 1 else [np.concatenate(output) for output in zip(*parts, strict=True)]
        require_finite(outputs)
        return outputs

    def warm_ups(self) -> Sequence[Callable[[], object]]:
        sizes = ((size, *shape, 3) for shape in self._usual for size in self._sizes_of(shape))
        return [partial(self.run, np.zeros(size, np.uint8)) for size in sizes]

    def _sizes_of(self, shape: Shape) -> list[int]:
        return self._sizes[shape] if self.shapes else [1]

    def _slot(self, size: int, shape: Shape) -> Slot:
        """A second session opens only once the first is found busy."""
        if (size, shape) not in self._slots:
            new = partial(Slot, self._pool, self._model, (size, *shape))
            spares = (new(usual=False) for _ in range(SESSIONS_PER_SHAPE - 1))
            self._slots.setdefault((size, shape), [new(usual=shape in self._usual), *spares])
        slots = self._slots[size, shape]
        return next((slot for slot in slots if not slot.turn.locked()), min(slots, key=lambda slot: slot.last_used))
