"""Networks that run in FP16, each shape at one batch size."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.engines.base import Engine, Facts, require_finite
from ocrserve.engines.cuda.half import in_half_precision
from ocrserve.engines.cuda.sessions import Pool, Provider, Slot
from ocrserve.ocr.network import Pixels, Shape

# Columns of all the lines in a batch: 32 of the narrowest bucket.
MAX_BATCH_COLUMNS = 10_240
# The budget holds two versions of 20 buckets during a swap. A column takes about 20 kB, most of it in the head.
BUDGET_PER_COLUMN = 2 * 20 * 20_000
# So that one page is copied while another is computed.
SESSIONS_PER_SHAPE = 2
# A4, US Letter and 4:3, as the detector sees them by default. Other sizes are opened when they first come.
USUAL_PAGES = ((960, 672), (960, 704), (960, 736), (672, 960), (704, 960), (736, 960))


class CudaEngine(Engine):
    device = "cuda"
    takes_batches = outruns_threads = True

    def __init__(self, provider: Provider, facts: Facts, threads: int) -> None:
        self.threads, self._facts, self._pool = threads, facts, Pool(provider)
        self._columns = min(MAX_BATCH_COLUMNS, provider.budget // BUDGET_PER_COLUMN)

    @property
    def facts(self) -> Facts:
        costs, budget = self._pool.costs, self._pool.provider.budget
        memory = {"sessions": len(costs), "memory_mib": sum(costs) >> 20, "memory_budget_mib": budget >> 20}
        return replace(self._facts, more={**self._facts.more, **memory})

    def batch_size(self, shape: Shape) -> int:
        return max(1, self._columns // max(shape[1], 320))

    def load(self, model: bytes, shapes: Sequence[Shape], home: Path | None = None) -> "CudaNetwork":
        return CudaNetwork(self._pool, in_half_precision(model), {shape: self.batch_size(shape) for shape in shapes})


class CudaNetwork:
    """A page is detected at its own size, since padding would change the map."""

    def __init__(self, pool: Pool, model: bytes, batch_sizes: dict[Shape, int]) -> None:
        self.shapes = list(batch_sizes)
        self._pool, self._model, self._batch_sizes = pool, model, batch_sizes
        self._slots: dict[Shape, list[Slot]] = {}

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        shape = batch.shape[1], batch.shape[2]
        size = self._batch_sizes[shape] if self.shapes else 1
        slot = self._slot(shape, size)
        parts = [slot.run(batch[start : start + size]) for start in range(0, len(batch), size)]
        outputs = parts[0] if len(parts) == 1 else [np.concatenate(output) for output in zip(*parts, strict=True)]
        require_finite(outputs)
        return outputs

    def _slot(self, shape: Shape, size: int) -> Slot:
        """A second session opens only once the first is found busy."""
        if shape not in self._slots:
            self._slots.setdefault(
                shape, [Slot(self._pool, self._model, (size, *shape)) for _ in range(SESSIONS_PER_SHAPE)]
            )
        slots = self._slots[shape]
        return next((slot for slot in slots if not slot.turn.locked()), min(slots, key=lambda slot: slot.last_used))

    def warm_ups(self) -> Sequence[Callable[[], object]]:
        return [partial(self.run, np.zeros((1, *shape, 3), np.uint8)) for shape in self.shapes or USUAL_PAGES]
